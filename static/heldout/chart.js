// Replaces each [data-chart]'s picture with a Plotly chart, once it comes into view.
//
// The attribute names a function in `heldoutCharts`. It returns Plotly's `data` and `layout`, the
// `marks` that can be pointed at, and a `key` to any that have a letter for a label.
// Public pages use no modules, which do not load from a disk.

{
  const plotlyAddress = document.currentScript.dataset.plotly;
  // The stylesheet reserves a chart's height with the same breakpoint.
  const narrow = matchMedia("(max-width: 640px)");
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const ruler = document.createElement("canvas").getContext("2d");
  let plotly;

  const loadPlotly = () =>
    (plotly ??= new Promise((onload, onerror) => {
      document.head.append(Object.assign(document.createElement("script"), { src: plotlyAddress, onload, onerror }));
    }));

  const lookOf = (holder) => {
    const style = getComputedStyle(holder);
    const token = (name) => style.getPropertyValue(`--${name}`).trim();
    return {
      width: holder.clientWidth,
      height: holder.clientHeight,
      narrow: narrow.matches,
      token,
      font: { family: style.fontFamily, size: 13, color: token("muted") },
      axis: (text) => ({ title: { text, font: { size: 13 } }, gridcolor: token("line"), zeroline: false, ticklabelstandoff: 3 }),
      textWidth(label, font) {
        ruler.font = `${font} ${style.fontFamily}`;
        return ruler.measureText(label).width;
      },
    };
  };

  const figureOf = (holder, content) => {
    const look = lookOf(holder);
    const { width, height, font } = look;
    const figure = window.heldoutCharts[holder.dataset.chart](content, look);
    const plain = { paper_bgcolor: "transparent", plot_bgcolor: "transparent", showlegend: false };
    return { key: [], ...figure, layout: { width, height, font, ...plain, ...figure.layout } };
  };

  const keyEntry = ({ letter, label, colour }) => {
    const entry = document.createElement("li");
    entry.append(
      Object.assign(document.createElement("b"), { textContent: letter }),
      Object.assign(document.createElement("bdi"), { textContent: label, className: `dotted c${colour}` }),
    );
    return entry;
  };

  // Short names get more columns. The few that are longer than this wrap.
  const usualWidth = (entries, { textWidth }) => {
    const widths = entries.map(({ label }) => textWidth(label, "12px")).sort((a, b) => a - b);
    return Math.ceil(widths[Math.floor(widths.length * 0.75)] ?? 0);
  };

  const prepare = (holder) => {
    const content = JSON.parse(document.getElementById(`${holder.id}-data`).textContent);
    const key = Object.assign(document.createElement("ul"), { className: "letters" });
    let showMarks;
    holder.parentElement.append(key);

    // The key does not wait for Plotly, so that the page does not move under the reader.
    const redraw = () => {
      const figure = figureOf(holder, content);
      key.replaceChildren(...figure.key.map(keyEntry));
      key.style.setProperty("--names", `${usualWidth(figure.key, lookOf(holder))}px`);
      if (!showMarks) return;
      holder.querySelector(".stand-in")?.remove();
      window.Plotly.react(holder, figure.data, figure.layout, { staticPlot: true });
      showMarks(figure.marks);
    };
    // After the frame, since a longer key may bring a scroll bar and so resize the chart again.
    new ResizeObserver(() => requestAnimationFrame(redraw)).observe(holder);
    dark.addEventListener("change", redraw);

    const watcher = new IntersectionObserver(async (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      watcher.disconnect();
      // If it cannot be loaded, the picture stays.
      if (!(await loadPlotly().catch(() => null))) return;
      showMarks = window.heldoutCharts.pointing(holder);
      redraw();
    });
    watcher.observe(holder);
  };

  document.querySelectorAll("[data-chart]").forEach(prepare);
}
