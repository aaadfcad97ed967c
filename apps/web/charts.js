// The charts that the dashboard and the report share.
"use strict";

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const onThemeChange = (redraw) => matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

const axes = {
  step: { label: "Steps", text: format.count },
  seconds: { label: "Time", text: format.time },
  bytes: { label: "Bytes", text: format.bytes },
};

/// Each line has a `label`, an `ink` of the theme, `points`, and any further options of Chart.js.
function plot(id, lines, { x, y, xScale = {}, yScale = {} }) {
  const chart = Chart.getChart(id) ?? new Chart(id, { type: "scatter" });
  const scale = (text, more) => ({
    type: "linear",
    grid: { color: theme("line"), drawBorder: false, drawTicks: false },
    ticks: { color: theme("faint"), padding: 6, maxTicksLimit: 8, maxRotation: 0, autoSkipPadding: 12, callback: text },
    ...more,
  });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  chart.options = {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "nearest", intersect: false },
    scales: { x: scale(x, xScale), y: scale(y, yScale) },
    plugins: {
      legend: { display: false },
      tooltip: { callbacks: { label: (at) => `${at.dataset.label}: ${y(at.parsed.y)} at ${x(at.parsed.x)}` } },
    },
  };
  chart.data.datasets = lines.map(({ ink, points, ...more }) => ({
    data: points,
    showLine: true,
    borderColor: theme(ink),
    backgroundColor: theme(ink),
    borderWidth: 2,
    pointRadius: points.length === 1 ? 3 : 0,
    ...more,
  }));
  chart.update();
}

/// A flat line would otherwise get room far beyond 0 and 100%.
const accuracyAxis = {
  y: (value) => `${format.number(100 * value)}%`,
  yScale: { afterDataLimits: (scale) => Object.assign(scale, { min: Math.max(0, scale.min), max: Math.min(1, scale.max) }) },
};

const pointsOf = (curve, x, y) =>
  curve.filter((point) => Number.isFinite(point[y])).map((point) => ({ x: point[x], y: point[y] }));

/// Offers the axes, and calls `redraw` when another is chosen.
function axisChooser(holder, redraw, keys = Object.keys(axes)) {
  const choice = { key: "step" };
  const buttons = keys.map((key) => {
    const button = html("button", { "aria-pressed": key === choice.key }, axes[key].label);
    button.onclick = () => {
      choice.key = key;
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      redraw();
    };
    return button;
  });
  holder.append(...buttons);
  return choice;
}

/// H rises until it passes Θ, and a synchronisation takes it back to zero.
function plotVariance(id, rounds) {
  const variance = [];
  const theta = [];
  const synchronisations = [];
  for (const { readings, end } of rounds) {
    variance.push(...readings.map(([x, y]) => ({ x, y })));
    theta.push(...readings.map(([x, , y]) => ({ x, y })));
    if (end === null) continue;
    synchronisations.push({ x: end, y: variance.at(-1).y });
    variance.push(synchronisations.at(-1), { x: end, y: 0 });
  }
  plot(id, [
    { label: "Synchronisation", ink: "c2", points: synchronisations, showLine: false, pointRadius: 2.5 },
    { label: "Θ", ink: "c1", points: theta, borderDash: [5, 4], borderWidth: 1.5 },
    { label: "H", ink: "c0", points: variance, borderWidth: 1.5 },
  ], { x: format.count, y: format.number, yScale: { min: 0 } });
}

function fillLegend(id, entries) {
  byId(id).replaceChildren(...entries.map(([label, ink]) => html("span", {}, swatch(`var(--${ink})`), label)));
}
