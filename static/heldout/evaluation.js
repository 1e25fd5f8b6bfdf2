// Keeps an evaluation's progress current, and reloads the page when its state changes.

const panel = document.getElementById("progress");
const { source, state } = panel.dataset;
const pause = state === "requested" ? 10000 : 2000;
let shown = "";

async function update() {
  const response = await fetch(source);
  // A redirect means that the session has ended, and reloading leads to the sign-in page.
  const now = response.redirected ? {} : await response.json();
  if (response.ok && now.state !== state) location.reload();
  else if (response.ok && now.html !== shown) panel.innerHTML = shown = now.html;
}

async function watch() {
  if (!document.hidden) await update().catch(() => {});
  setTimeout(watch, pause);
}

setTimeout(watch, pause);
