// Adds dropping, a size check and a progress bar to a form that also works without them.

const form = document.getElementById("upload-form");
const input = form.elements.file;
const zone = form.querySelector(".drop");
const error = document.getElementById("upload-error");
const signedOut = document.getElementById("signed-out");
const sending = document.getElementById("sending");
const send = document.getElementById("send");
let request = null;

function showError(message) {
  error.textContent = message;
  error.hidden = !message;
}

function faultOf(file) {
  if (file?.size > Number(form.dataset.limit)) {
    return `${file.name} is larger than the limit of ${form.dataset.limitText}. Split it into several uploads.`;
  }
  return file?.size === 0 ? `${file.name} is empty.` : "";
}

function showProgress(fraction) {
  sending.querySelector("progress").value = fraction;
  sending.querySelector("span").textContent = fraction < 1 ? `${Math.floor(fraction * 100)}%` : "Storing…";
}

function setBusy(busy) {
  sending.hidden = !busy;
  send.disabled = busy;
  (busy ? sending.querySelector("button") : send).focus();
}

function fail(message) {
  setBusy(false);
  showError(message);
}

// The server answers with a page. Only its reasons are taken, so that the file stays chosen.
function refusalIn({ response, status }) {
  const reasons = [...(response?.querySelectorAll(".notice.error, .errorlist li, [data-refusal]") ?? [])];
  const text = reasons.map((reason) => reason.textContent).join(" ").trim();
  const fallback = status === 413 ? "The file is too large for this site." : `The upload failed with error ${status}. Try again.`;
  return text || response?.querySelector(".lede")?.textContent || fallback;
}

function ask(method, body, then) {
  request = new XMLHttpRequest();
  request.open(method, form.action);
  request.responseType = "document";
  request.upload.onprogress = ({ loaded, total }) => showProgress(total ? loaded / total : 0);
  request.onload = () => {
    if (request.status !== 200) return fail(refusalIn(request));
    if (request.response.querySelector("nav.account")) return then(request);
    fail("");
    signedOut.hidden = false;
  };
  request.onerror = () => fail("The file could not be sent. Check your connection, choose the file afresh and try again.");
  request.onabort = () => setBusy(false);
  request.send(body);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signedOut.hidden = true;
  showError(faultOf(input.files[0]));
  if (!error.hidden) return;
  showProgress(0);
  setBusy(true);
  // The page is asked for first: the sign-in may have expired, and a new one changes the token.
  ask("GET", null, ({ response }) => {
    const data = new FormData(form);
    data.set("csrfmiddlewaretoken", response.querySelector("[name=csrfmiddlewaretoken]").value);
    ask("POST", data, ({ responseURL }) => location.assign(responseURL));
  });
});

sending.querySelector("button").addEventListener("click", () => request.abort());
input.addEventListener("change", () => showError(faultOf(input.files[0])));
// The Back button can restore the page as it was left, in mid-upload.
addEventListener("pageshow", (event) => event.persisted && setBusy(false));

// The whole page takes a drop, since a near miss would make the browser open the file.
const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  zone.classList.add("over");
});
addEventListener("dragleave", () => zone.classList.remove("over"));
addEventListener("drop", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  zone.classList.remove("over");
  const { files, items } = event.dataTransfer;
  if (files.length !== 1 || items[0].webkitGetAsEntry()?.isDirectory) {
    showError("Drop a single file, and not a folder.");
    return;
  }
  input.files = files;
  showError(faultOf(files[0]));
});
