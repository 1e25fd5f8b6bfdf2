// Keys on an attempt's page: each control names its own in aria-keyshortcuts.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, select, textarea")) return;
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (each) => each.getAttribute("aria-keyshortcuts") === event.key,
  );
  if (!control) return;
  event.preventDefault();
  if (control.href) control.click();
  else {
    control.closest("details")?.setAttribute("open", "");
    control.focus();
  }
});
