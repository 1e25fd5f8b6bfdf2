// A secret is shown only in the first answer, which a browser drops at a second click.

addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form button")) event.preventDefault();
});
