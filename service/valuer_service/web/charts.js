// Charts, drawn by Chart.js. Each has a label that says in words what it shows.
import { library } from "./api.js";
import { el, fill, quiet } from "./dom.js";

// Okabe and Ito's colours, which readers with colour blindness can tell apart.
export const LINE_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"];

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function chart(label, configure) {
  const canvas = el("canvas", { role: "img", "aria-label": label });
  const box = el("div.chart", {}, canvas);
  library("chart.js").then(
    () => {
      for (const old of Object.values(Chart.instances)) if (!old.canvas.isConnected) old.destroy();
      Object.assign(Chart.defaults, {
        color: colour("quiet"),
        borderColor: colour("line"),
        animation: false,
        maintainAspectRatio: false,
        locale: "en",
      });
      Chart.defaults.font.family = "system-ui, sans-serif";
      Chart.defaults.plugins.legend.display = false;
      if (canvas.isConnected) new Chart(canvas, configure());
    },
    (error) => fill(box, quiet(error.message)),
  );
  return box;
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
  return chart(label, () => ({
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
  return chart(label, () => ({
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
