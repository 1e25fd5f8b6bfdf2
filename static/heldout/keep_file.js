// A browser forgets a chosen file with each new page. So a preview is fetched into this page,
// and the file is still there when the form is confirmed.
const FORM = "form.confirm";

document.addEventListener("input", ({ target }) => {
  const form = target.closest(FORM);
  const shown = form?.elements.shown;
  if (shown && form.querySelector("[data-chosen]")) {
    shown.remove();
    form.querySelector("[type=submit]").textContent = "Show the effect";
  }
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const chosen = [...form.querySelectorAll("[type=file]")].filter((input) => input.files.length);
  if (!form.matches(FORM) || !chosen.length || form.elements.shown) return;
  event.preventDefault();
  const button = form.querySelector("[type=submit]");
  button.disabled = true;
  button.textContent = "Reading the file…";
  const answer = await fetch(form.action, { method: "POST", body: new FormData(form) }).catch(() => null);
  const page = new DOMParser().parseFromString(answer ? await answer.text() : "", "text/html");
  const sheet = page.querySelector(FORM)?.closest(".sheet");
  // Anything else, such as the page to sign in, is shown the ordinary way.
  if (!sheet) return form.submit();
  // A small manifest comes back as text, and must not be sent twice.
  for (const input of sheet.querySelector("[name=text]")?.value ? [] : chosen) {
    const blank = sheet.querySelector(`#${input.id}`);
    blank.files = input.files;
    blank.dataset.chosen = "";
    sheet.querySelector(".choose-again")?.remove();
  }
  form.closest(".sheet").replaceWith(sheet);
  document.title = page.title;
  sheet.tabIndex = -1;
  sheet.focus();
  window.scrollTo(0, 0);
});
