// Small comforts on a board's pages. Each works without this, too.

{
  // In a static copy, a task that was reached from its category keeps to that category.
  const inCategory = location.hash === "#in-category" && document.getElementById("in-category");
  for (const nav of inCategory ? [...inCategory.content.children] : []) {
    document.querySelector(`nav[aria-label="${nav.getAttribute("aria-label")}"]`).replaceWith(nav);
  }

  // Hands a link to the device's share sheet, or else copies it. With neither, it stays a link.
  for (const link of navigator.share || navigator.clipboard ? document.querySelectorAll("[data-shares]") : []) {
    const label = link.textContent;
    link.addEventListener("click", async (event) => {
      event.preventDefault();
      try {
        if (navigator.share) return await navigator.share({ title: document.title, url: link.href });
        await navigator.clipboard.writeText(link.href);
        link.textContent = "Link copied";
        setTimeout(() => (link.textContent = label), 2000);
      } catch (error) {
        // Closing the share sheet is not a failure.
        if (error.name !== "AbortError") location.assign(link.href);
      }
    });
  }

  const closeMenus = (except) => {
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
  };
  document.addEventListener("click", (event) => closeMenus(event.target));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.target.closest(".menu")?.firstElementChild.focus();
    closeMenus(null);
  });

  // After Back, a form must show what the address says, and not what was last picked.
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    closeMenus(null);
    for (const form of document.forms) form.reset();
  });

  for (const strip of document.querySelectorAll(".tabs")) {
    const tab = strip.querySelector("[aria-current]");
    if (tab) strip.scrollLeft = tab.offsetLeft - strip.offsetLeft - (strip.clientWidth - tab.clientWidth) / 2;
  }
}
