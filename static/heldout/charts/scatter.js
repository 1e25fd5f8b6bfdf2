// Rate against usage or release date. Every dot is named where there is room, and else on hover.
//
// The server decides where the names go, in leaderboard/pictures/scatter.py, which knows these margins.

{
  const LABEL_SIZE = 11;
  // Dots this many pixels apart hide each other, so pointing at one names them all.
  const CLOSE = 7;
  const MOST_TOGETHER = 6;

  // Takes the widest of the server's layouts that fits, and stretches it to the plot.
  const labels = (layouts, dots, area, { narrow, token, textWidth }) => {
    const [narrowest, ...wider] = layouts.filter((layout) => layout.narrow === narrow);
    const layout = wider.findLast(({ width }) => width <= area.width) ?? narrowest;
    return layout.labels.map(([index, right, down, side, room]) => {
      const { label, value, rate, onFrontier } = dots[index];
      // The visitor's font may be wider than the server allowed for.
      const fit = Math.min(1, room / textWidth(label, `${onFrontier ? "bold " : ""}${LABEL_SIZE}px`));
      return {
        text: onFrontier ? `<b>${label}</b>` : label,
        x: value,
        y: rate,
        ax: (right * area.width) / layout.width,
        ay: down,
        xanchor: ["right", "center", "left"][side + 1],
        font: { size: LABEL_SIZE * fit, color: token(onFrontier ? "ink" : "muted") },
        // Translucent, so that a whisker behind a name does not seem to end there.
        bgcolor: `${token("paper")}b0`,
        borderpad: 0,
        borderwidth: 0,
        arrowhead: 0,
        arrowwidth: 1,
        arrowcolor: token("rule"),
        standoff: 6,
      };
    });
  };

  const hoverText = (dot, dots, { narrow }) => {
    const close = dots.filter((other) => other !== dot && Math.hypot(other.x - dot.x, other.y - dot.y) < CLOSE);
    const describe = ({ label, name, details }) => `<b>${narrow ? label : name}</b><br>${details}`;
    const rest = close.length - MOST_TOGETHER;
    return [dot, ...close.slice(0, MOST_TOGETHER)].map(describe).join("<br>") + (rest > 0 ? `<br>and ${rest} more here` : "");
  };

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
        hoverinfo: "skip",
      };
    });
    // In steps, since nothing was measured between two dots.
    const steps = { ...at(frontier), mode: "lines", line: { color: look.token("muted"), width: 1.25, shape: "hv" }, hoverinfo: "skip" };
    // One trace and one size, or Plotly would take a larger neighbour for the nearest.
    const marks = {
      ...at(dots),
      mode: "markers",
      marker: {
        size: crowded ? 7 : 11,
        opacity: 0.9,
        color: dots.map((dot) => (dot.doubtful ? look.token("paper") : colour(dot))),
        line: { width: 1.25, color: dots.map((dot) => (dot.doubtful ? colour(dot) : look.token("paper"))) },
      },
      cliponaxis: false,
      hoverinfo: "text",
      hovertext: dots.map((dot) => hoverText(dot, dots, look)),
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
      x: along(point.x, x) * area.width,
      y: (1 - along(point.rate, y)) * area.height,
    }));
    const axis = ({ low, high, ticks }, title, every) => {
      const kept = ticks.filter((_, place) => place % every === 0);
      const [tickvals, ticktext] = [0, 1].map((part) => kept.map((tick) => tick[part]));
      return { ...look.axis(title), range: [low, high], tickvals, ticktext, tickangle: 0 };
    };
    const layout = {
      margin,
      hovermode: "closest",
      xaxis: axis(x, x.title, look.narrow && x.ticks.length > 4 ? 2 : 1),
      yaxis: axis(y, look.narrow ? "" : y.title, 1),
      annotations: labels(layouts, dots, area, look),
    };
    return { data: traces(dots, look), layout };
  };

  window.heldoutCharts = { ...window.heldoutCharts, scatter };
}
