// Shows the runs that were written into the page.
"use strict";

const { groups, csv } = JSON.parse(byId("data").textContent);
const runs = groups.flatMap((group, at) =>
  group.runs.map((run) => ({ ...run, ink: `c${at % 8}`, label: `${group.label}, seed ${run.seed}` })));
const monitored = runs.filter((run) => run.rounds.length);
const axis = axisChooser(byId("axis"), drawCharts);

function drawCharts() {
  const lines = (y) => runs.map(({ label, ink, curve }) =>
    ({ label, ink, points: pointsOf(curve, axis.key, y), borderWidth: 1.5 }));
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
  plot("accuracy", lines("accuracy"), { ...scales, ...accuracyAxis });
  plot("loss", lines("loss"), { ...scales, y: format.number });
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
  ["Accuracy", "number", spread("accuracy", format.percent)],
  ["Loss", "number", spread("loss", format.number)],
], groups);

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
byId("title").textContent = `${counted(runs.length, "run")} of ${counted(groups.length, "job")}`;
byId("csv").href = `data:text/csv;charset=utf-8,${encodeURIComponent(csv)}`;
byId("variance-card").hidden = !monitored.length;
byId("run").append(...monitored.map((run) => html("option", {}, run.label)));
byId("run").onchange = drawCharts;
fillLegend("variance-legend", [["H", 0], ["Θ", 1], ["sync", 2]]);
onThemeChange(drawCharts);
drawCharts();
