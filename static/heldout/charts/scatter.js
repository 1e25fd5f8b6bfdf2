// Rate against usage or release date. A dot has its name beside it where there is room, and else a letter.
//
// The server decides where those go, in leaderboard/pictures/scatter_labels.py, which knows these margins.

{
  const LABEL_SIZE = 11;
  // Plotly reads tags.
  const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

  // The widest of the server's layouts that fits. It is stretched to the plot.
  const layoutFor = (layouts, area, { narrow }) => {
    const [narrowest, ...wider] = layouts.filter((layout) => layout.narrow === narrow);
    return wider.findLast(({ width }) => width <= area.width) ?? narrowest;
  };

  const labels = (layout, dots, area, { token, textWidth }) =>
    layout.labels.map(([index, right, down, side, room, letter]) => {
      const { label, value, rate, onFrontier } = dots[index];
      const text = letter || label;
      // The visitor's font may be wider than the server allowed for.
      const fit = Math.min(1, room / textWidth(text, `${onFrontier ? "bold " : ""}${LABEL_SIZE}px`));
      return {
        text: onFrontier ? `<b>${escaped(text)}</b>` : escaped(text),
        x: value,
        y: rate,
        ax: (right * area.width) / layout.width,
        ay: down,
        xanchor: ["right", "center", "left"][side + 1],
        font: { size: LABEL_SIZE * fit, color: token(onFrontier || letter ? "ink" : "muted") },
        // Translucent, so that a whisker behind a name does not seem to end there.
        bgcolor: `${token("paper")}d0`,
        borderpad: 0,
        borderwidth: 0,
        arrowhead: 0,
        arrowwidth: 1,
        arrowcolor: token("rule"),
        standoff: 5,
      };
    });

  const keyOf = (layout, dots) =>
    layout.labels
      .map(([index, , , , , letter]) => ({ ...dots[index], letter }))
      .filter(({ letter }) => letter)
      .sort((a, b) => a.letter.length - b.letter.length || a.letter.localeCompare(b.letter, "en"));

  const traces = (dots, look) => {
    const crowded = dots.length > 50;
    const colour = (dot) => look.token(`c${dot.colour}`);
    const frontier = dots.filter((dot) => dot.onFrontier).sort((a, b) => a.value - b.value);
    const at = (some) => ({ x: some.map((dot) => dot.value), y: some.map((dot) => dot.rate) });
    const whiskers = [...new Set(dots.map(colour))].map((color) => {
      const own = dots.filter((dot) => colour(dot) === color);
      return {
        mode: "lines",
        x: own.flatMap(({ value }) => [value, value, null]),
        y: own.flatMap(({ interval }) => [...interval, null]),
        line: { color, width: 1.5 },
        opacity: crowded ? 0.12 : 0.3,
      };
    });
    // In steps, since nothing was measured between two dots.
    const steps = { ...at(frontier), mode: "lines", line: { color: look.token("muted"), width: 1.25, shape: "hv" } };
    const marks = {
      ...at(dots),
      mode: "markers",
      marker: {
        size: crowded ? 7 : look.narrow ? 9 : 11,
        opacity: 0.9,
        color: dots.map((dot) => (dot.doubtful ? look.token("paper") : colour(dot))),
        line: { width: 1.25, color: dots.map((dot) => (dot.doubtful ? colour(dot) : look.token("paper"))) },
      },
      cliponaxis: false,
    };
    return [...whiskers, steps, marks];
  };

  const scatter = ({ x, y, points, layouts }, look) => {
    const margin = { t: 12, r: 16, b: 48, l: look.narrow ? 42 : 64 };
    const area = { width: look.width - margin.l - margin.r, height: look.height - margin.t - margin.b };
    const along = (value, { low, high }) => (value - low) / (high - low);
    const dots = points.map((point) => ({
      ...point,
      value: point.x,
      x: margin.l + along(point.x, x) * area.width,
      y: margin.t + (1 - along(point.rate, y)) * area.height,
    }));
    const axis = ({ low, high, ticks }, title, every) => {
      const kept = ticks.filter((_, place) => place % every === 0);
      const [tickvals, ticktext] = [0, 1].map((part) => kept.map((tick) => tick[part]));
      return { ...look.axis(title), range: [low, high], tickvals, ticktext, tickangle: 0 };
    };
    const placed = layoutFor(layouts, area, look);
    const layout = {
      margin,
      xaxis: axis(x, x.title, look.narrow && x.ticks.length > 4 ? 2 : 1),
      yaxis: axis(y, look.narrow ? "" : y.title, 1),
      annotations: labels(placed, dots, area, look),
    };
    return { data: traces(dots, look), layout, marks: dots, key: keyOf(placed, dots) };
  };

  window.heldoutCharts = { ...window.heldoutCharts, scatter };
}
