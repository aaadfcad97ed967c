// Shows the runs that were written into the page.
"use strict";

const { groups, csv } = JSON.parse(byId("data").textContent);
const runs = groups.flatMap((group, at) =>
  group.runs.map((run) => ({ ...run, ink: `c${at % 8}`, label: `${group.label}, seed ${run.seed}` })));
const monitored = runs.filter((run) => run.rounds.length);
const axis = axisChooser(byId("axis"), drawCharts);
const scores = ["accuracy", "loss"];
const namesOf = (figures) => [...new Set(figures.map(({ name }) => name))].sort();
const logged = runs.flatMap((run) => run.figures);
const charted = namesOf(logged.filter((figure) => figure.charted && !scores.includes(figure.name)));
const uncharted = namesOf(logged).filter((name) => !charted.includes(name) && !scores.includes(name));

function pointsOfRun({ curve, figures, bytes }, name) {
  const figure = figures.find((each) => each.name === name);
  if (!figure) return scores.includes(name) ? pointsOf(curve, axis.key, name) : [];
  return axis.key === "bytes" ? [{ x: bytes, y: lastMean(figure) }] : loggedPoints(meanOf(figure), axis.key);
}

const lines = (name) => runs.map((run) => ({ label: run.label, ink: run.ink, points: pointsOfRun(run, name), borderWidth: 1.5 }));
const scored = scores.filter((name) => lines(name).some(({ points }) => points.length));
// A script may log its accuracy on any scale.
const inFractions = lines("accuracy").every(({ points }) => points.every(({ y }) => y >= 0 && y <= 1));

function drawCharts() {
  // Strategies differ in traffic by orders of magnitude.
  const logarithmic = axis.key === "bytes";
  const { text } = axes[axis.key];
  const scales = {
    x: text,
    xScale: logarithmic ? {
      type: "logarithmic",
      afterBuildTicks: (scale) => {
        const decades = scale.ticks.filter(({ value }) => Number.isInteger(Math.log10(value)));
        if (decades.length > 1) scale.ticks = decades;
      },
    } : {},
  };
  plot("accuracy", lines("accuracy"), { ...scales, ...(inFractions ? accuracyAxis : { y: format.figure }) });
  plot("loss", lines("loss"), { ...scales, y: format.number });
  plotFigures(charted.map((name) => ({ name, lines: lines(name) })), uncharted.length, scales);
  if (monitored.length) plotVariance("variance", monitored[byId("run").selectedIndex].rounds);
}

const spread = (name, text) => (group) => {
  const { median, least, most } = group[name] ?? {};
  return [text(median), least < most ? html("small", {}, `${text(least)} to ${text(most)}`) : ""];
};

fillTable(byId("groups"), [
  ["Job", "label", (group, at) => [swatch(colour(at)), group.label, html("small", {},
    (group.emulated ? "emulated; " : "") + group.runs.map((run) => run.folder).join(", "))]],
  ["Target", "", (group) => group.target || "none"],
  ["Runs", "number", (group) => format.count(group.runs.length)],
  ["Missed", "number", (group) => html("span", { class: group.missed ? "lost" : "" }, group.target ? format.count(group.missed) : "–")],
  ["Steps", "number", spread("steps", format.count)],
  ["Bytes", "number", spread("bytes", format.bytes)],
  ["Time", "number", spread("seconds", format.time)],
  ["Accuracy", "number", spread("accuracy", inFractions ? format.percent : format.figure)],
  ["Loss", "number", spread("loss", format.number)],
  ...["auc", "f1", "rmse", "r2"].filter((name) => groups.some((group) => group[name]))
    .map((name) => [metricLabels[name], "number", spread(name, format.figure)]),
], groups);

const detailed = runs.filter((run) => run.scores);
byId("scores-card").hidden = !detailed.length;
byId("scored-run").append(...detailed.map((run) => html("option", {}, run.label)));
byId("scored-run").onchange = () => drawScores(byId("scores"), detailed[byId("scored-run").selectedIndex].scores);
if (detailed.length) byId("scored-run").onchange();

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
byId("title").textContent = `${counted(runs.length, "run")} of ${counted(groups.length, "job")}`;
byId("csv").href = `data:text/csv;charset=utf-8,${encodeURIComponent(csv)}`;
for (const name of scores) {
  Object.assign(byId(`${name}-card`), { hidden: !scored.includes(name), className: scored.length === 1 ? "wide" : "" });
}
if (logged.some(({ name }) => name === "loss")) byId("loss-title").textContent = "Loss";
byId("axis-row").hidden = !scored.length && !logged.length;
byId("figures-row").hidden = !logged.length;
byId("variance-card").hidden = !monitored.length;
byId("run").append(...monitored.map((run) => html("option", {}, run.label)));
byId("run").onchange = drawCharts;
fillLegend("variance-legend", [["H", "c0"], ["Θ", "c1"], ["sync", "c2"]]);
onThemeChange(drawCharts);
drawCharts();
