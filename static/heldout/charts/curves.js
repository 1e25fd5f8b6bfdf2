// pass^k or pass@k against k. leaderboard/pictures/curves.py chooses the shapes, and parts the ties.

{
  // From one of the marks that would overlap to the next, in pixels.
  const PITCH = 12;

  const curves = ({ curves, x, y, widestTie }, { axis, token, width, height }) => {
    const margin = { t: 14, r: 12, b: 44, l: 44 };
    const perK = (width - margin.l - margin.r) / (x.high - x.low);
    const perRate = (height - margin.t - margin.b) / (y.high - y.low);
    // A mark stays nearer to its own k than to the next.
    const pitch = Math.min(PITCH, (0.8 * perK) / widestTie);
    const across = (curve) => curve.aside.map((steps, index) => index + 1 + (steps * pitch) / perK);
    const lines = curves.map((curve) => ({
      mode: "lines",
      x: across(curve),
      y: curve.rates.map((rate, index) => rate + curve.lift[index] / perRate),
      line: { color: token(`c${curve.colour}`), width: 1.75 },
    }));
    const shapes = curves.map((curve) => ({
      mode: "markers",
      x: across(curve),
      y: curve.rates,
      marker: {
        symbol: curve.shape,
        size: (perK < 20 ? 5 : 8) * (/triangle|star/.test(curve.shape) ? 1.2 : 1),
        color: token(curve.hollow ? "paper" : `c${curve.colour}`),
        line: { width: 1.25, color: token(`c${curve.colour}`) },
      },
      cliponaxis: false,
    }));
    const marks = curves.flatMap(({ name, colour, rates, details }, place) =>
      rates.map((rate, index) => ({
        name,
        colour,
        details: details[index],
        x: margin.l + (shapes[place].x[index] - x.low) * perK,
        y: margin.t + (y.high - rate) * perRate,
      })),
    );
    const layout = {
      margin,
      xaxis: { ...axis(x.title), range: [x.low, x.high], tickvals: x.ticks.map(([k]) => k), showgrid: false },
      yaxis: { ...axis(), range: [y.low, y.high], tickvals: y.ticks.map(([rate]) => rate), tickformat: ".0%" },
    };
    return { data: [...lines, ...shapes], layout, marks };
  };

  window.heldoutCharts = { ...window.heldoutCharts, curves };
}
