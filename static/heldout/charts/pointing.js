// Names a chart's marks by pointer, touch and keyboard.
//
// Plotly's own hover names one of several marks at a place, and cuts a long name at the chart's edge.
// A mark has `x` and `y` in pixels, a `name`, `details` and a `colour`.

{
  const REACH = 24;
  // Marks this many pixels apart hide each other, so pointing at one names them all.
  const CLOSE = 6;
  // With more than this at a place, the others have their names only.
  const MOST_DETAILED = 5;
  const GAP = 14;

  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };

  const describe = (mark, others) => {
    const whole = ({ name, details, colour }) =>
      element("p", {}, element("bdi", { className: `dotted c${colour}` }, name), element("small", {}, details));
    if (others.length < MOST_DETAILED) return [mark, ...others].map(whole);
    const names = others.flatMap(({ name }) => ["; ", element("bdi", {}, name)]).slice(1);
    return [whole(mark), element("p", {}, element("small", {}, `${others.length} more here: `, ...names))];
  };

  // Returns the function to call with the marks, whenever the chart is drawn.
  const pointing = (holder) => {
    const ring = element("i", { className: "ring", hidden: true });
    const tip = element("div", { className: "callout", hidden: true, ariaHidden: "true" });
    const spoken = element("p", { className: "unseen", role: "status" });
    let marks = [];
    let at = -1;
    holder.tabIndex = 0;
    holder.after(ring, tip, spoken);

    const show = (place) => {
      const mark = marks[place];
      at = place;
      ring.hidden = tip.hidden = !mark;
      if (!mark) return;
      tip.replaceChildren(...describe(mark, marks.filter((other) => other !== mark && distance(mark, other) < CLOSE)));
      Object.assign(ring.style, { left: `${mark.x}px`, top: `${mark.y}px` });
      const left = Math.max(0, Math.min(mark.x - tip.offsetWidth / 2, holder.clientWidth - tip.offsetWidth));
      // Above if it fits, where a finger does not cover it.
      const above = mark.y - GAP - tip.offsetHeight;
      Object.assign(tip.style, { left: `${left}px`, top: `${above < -2 * GAP ? mark.y + GAP : above}px` });
    };

    const point = ({ clientX, clientY }) => {
      const { left, top } = holder.getBoundingClientRect();
      const distances = marks.map((mark) => distance(mark, { x: clientX - left, y: clientY - top }));
      const least = Math.min(...distances);
      show(least <= REACH ? distances.indexOf(least) : -1);
    };

    holder.addEventListener("pointermove", point);
    holder.addEventListener("pointerdown", point);
    // A finger leaves as soon as it is lifted.
    holder.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && show(-1));
    document.addEventListener("pointerdown", ({ target }) => holder.contains(target) || show(-1));
    document.addEventListener("keydown", ({ key }) => key === "Escape" && show(-1));
    holder.addEventListener("blur", () => show(-1));
    holder.addEventListener("keydown", (event) => {
      const to = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: marks.length - 1 }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      show(Math.min(Math.max(to, 0), marks.length - 1));
      spoken.textContent = `${marks[at].name}: ${marks[at].details}`;
    });

    return (drawn) => {
      marks = drawn;
      show(at);
    };
  };

  window.heldoutCharts = { ...window.heldoutCharts, pointing };
}
