// Charts, drawn by Chart.js. Each has a label that says in words what it shows.
import { library } from "./api.js";
import { el, fill, laidOut, quiet } from "./dom.js";

// Okabe and Ito's colours, which readers with colour blindness can tell apart.
export const LINE_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"];

const drawers = new WeakMap(); // By canvas, the function that draws it.

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const canvas of document.querySelectorAll(".chart canvas:not(.paper)"))
    drawers.get(canvas)?.();
});

/**
 * `configure` gets a function that gives a colour of the page by name. A browser runs no script
 * while it lays out for print, so a copy for paper is drawn beforehand, at its size.
 */
function chart(label, configure) {
  const about = { role: "img", "aria-label": label };
  const screen = el("canvas", about);
  const paper = el("canvas.paper", { ...about, width: 330, height: 170 });
  const box = el("div.chart", {}, el("div", {}, screen), el("span", {}, paper));
  Promise.all([library("chart.js"), laidOut(box)]).then(
    () => {
      for (const old of Object.values(Chart.instances)) if (!old.canvas.isConnected) old.destroy();
      Chart.defaults.font.family = "system-ui, sans-serif";
      Chart.defaults.plugins.legend.display = false;
      drawers.set(screen, () => draw(screen, configure, 12));
      draw(screen, configure, 12);
      draw(paper, configure, 10, { responsive: false, devicePixelRatio: 3, events: [] });
    },
    (error) => fill(box, quiet(error.message)),
  );
  return box;
}

function draw(canvas, configure, size, options) {
  const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  const [config, color] = [configure(colour), colour("quiet")];
  for (const scale of Object.values(config.options.scales)) {
    scale.ticks = { ...scale.ticks, color, font: { size } };
    scale.grid = { ...scale.grid, color: colour("line") };
    scale.border = { color: colour("line") };
  }
  Object.assign(
    config.options,
    { color, animation: false, maintainAspectRatio: false, locale: "en" },
    options,
  );
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, config);
}

const tooltip = (format) => ({ tooltip: { callbacks: { label: (item) => format(item.raw) } } });
const shortened = (name) => (name.length > 24 ? `${name.slice(0, 23)}…` : name);
const lineStyle = (values) => ({
  borderWidth: 2,
  pointRadius: values.length > 12 ? 0 : 3,
  pointHitRadius: 8,
});
const lineScales = (format) => ({
  x: { grid: { display: false }, ticks: { maxTicksLimit: 4, maxRotation: 0 } },
  y: { ticks: { callback: format, maxTicksLimit: 6 } },
});

/** Horizontal bars from pairs of a name and a value. Negative ones have their own colour. */
export function barChart(label, pairs, format) {
  const values = pairs.map(([, value]) => value);
  return chart(label, (colour) => ({
    type: "bar",
    data: {
      labels: pairs.map(([name]) => shortened(name)),
      datasets: [
        {
          data: values,
          backgroundColor: values.map((value) => colour(value < 0 ? "bad" : "accent")),
          borderRadius: 3,
          maxBarThickness: 22,
        },
      ],
    },
    options: {
      indexAxis: "y",
      plugins: tooltip(format),
      scales: {
        x: { ticks: { callback: format, maxTicksLimit: 4, maxRotation: 0 } },
        y: { grid: { display: false }, ticks: { autoSkip: false } },
      },
    },
  }));
}

/** Lines over `labels`, from pairs of a name and its values, with a legend. */
export function linesChart(label, labels, series, format) {
  return chart(label, () => ({
    type: "line",
    data: {
      labels,
      datasets: series.map(([name, values], place) => ({
        label: shortened(name),
        data: values,
        borderColor: LINE_COLOURS[place],
        backgroundColor: LINE_COLOURS[place],
        ...lineStyle(values),
      })),
    },
    options: {
      plugins: { ...tooltip(format), legend: { display: true, labels: { boxHeight: 2 } } },
      scales: lineScales(format),
    },
  }));
}

/** A line over `labels`. `marks` holds a value to mark, or null, for each label. */
export function lineChart(label, labels, values, format, marks = []) {
  return chart(label, (colour) => ({
    type: "line",
    data: {
      labels,
      datasets: [
        { data: marks, showLine: false, pointRadius: 5, backgroundColor: colour("bad") },
        { data: values, borderColor: colour("accent"), ...lineStyle(values) },
      ],
    },
    options: { plugins: tooltip(format), scales: lineScales(format) },
  }));
}
