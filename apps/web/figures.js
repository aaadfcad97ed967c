// A chart for each figure that scripts have logged, on the dashboard and in the report.
"use strict";

const meanOf = (figure) => figure?.lines.find(({ node }) => node === null);
const lastMean = (figure) => meanOf(figure)?.points.at(-1)[2];

/// A value that was not finite is null, and leaves a gap.
const loggedPoints = (line, axisKey) =>
  line?.points.map(([step, seconds, y]) => ({ x: axisKey === "step" ? step : seconds, y })) ?? [];

const figureCards = new Map();

/// Each chart has a `name`, its `lines` for `plot`, and perhaps a `caption`. `others` have no chart.
function plotFigures(charts, others, scales) {
  for (const { name } of charts.filter((chart) => !figureCards.has(chart.name))) {
    figureCards.set(name, html("section", {},
      html("div", { class: "head" }, html("h2", {}, name), html("span", { class: "legend" })),
      html("div", { class: "chart" }, html("canvas", { id: `figure-${figureCards.size}` }))));
  }
  const cards = charts.map(({ name }) => figureCards.get(name));
  const shown = byId("figures").children;
  if (cards.length !== shown.length || cards.some((card, at) => card !== shown[at])) byId("figures").replaceChildren(...cards);
  charts.forEach(({ lines, caption = "" }, at) => {
    cards[at].querySelector(".legend").textContent = caption;
    plot(cards[at].querySelector("canvas").id, lines, { ...scales, y: format.figure });
  });
  byId("uncharted").hidden = !others;
  byId("uncharted").textContent = `Figures without a chart: ${others}. TensorBoard and metrics.jsonl have them all.`;
}
