// No browser keeps a private page, so Back to one that answered a form would show an error.
// This puts the page's plain address in the history instead.
const address = document.querySelector("[data-plain-address]").dataset.plainAddress;
history.replaceState(null, "", address + location.hash);
