// A browser sends a whole file before it shows the refusal, so the size is checked here first.
document.addEventListener("change", ({ target }) => {
  if (target.type !== "file" || !target.form?.dataset.limit) return;
  const { limit, limitText } = target.form.dataset;
  const inputs = [...target.form.querySelectorAll("[type=file]")];
  const files = inputs.flatMap((input) => [...input.files]);
  const isOver = files.reduce((sum, file) => sum + file.size, 0) > Number(limit);
  const subject = files.length > 1 ? "Together, the files are" : `${files[0]?.name} is`;
  for (const input of inputs) {
    const isAtFault = isOver && input.files.length;
    input.setCustomValidity(isAtFault ? `${subject} larger than the limit of ${limitText}.` : "");
  }
  if (isOver) target.reportValidity();
});
