// Asks the job for its state every second, and shows it.
"use strict";

let state = null;
const axis = axisChooser(byId("axis"), drawCharts);
const figureAxis = axisChooser(byId("figure-axis"), drawCharts, ["step", "seconds"]);

function scoreTiles({ curve, figures, job }) {
  if (job.script) {
    return figures.filter(({ name }) => name === "accuracy" || name === "loss").map((figure) =>
      [figure.name === "loss" ? "Loss" : "Accuracy", format.figure(lastMean(figure)), "the mean, as logged"]);
  }
  const score = curve.at(-1) ?? {};
  return [job.task === "regression" ? ["Loss", format.number(score.loss), "on the test set"]
    : ["Accuracy", format.percent(score.accuracy), `loss ${format.number(score.loss)}`]];
}

function privacyTiles(privacy) {
  if (!privacy) return [];
  if (privacy.epsilon === null) return privacy.secure ? [["Privacy", "Masked", "only sums are seen"]] : [];
  const budget = privacy.budget ? `of ${format.number(privacy.budget)}, ` : "";
  return [["Privacy spent", `ε ${format.number(privacy.epsilon)}`, `${budget}at δ ${privacy.delta}`]];
}

function trainingTiles({ progress = {}, cluster, job }) {
  const { up, down, monitor, wire } = cluster.bytes;
  const saving = job.bytes_per_step * progress.step / (up + down + monitor);
  return [
    ...scoreTiles(state),
    ["Step", format.count(progress.step), progress.total_steps ? `of ${format.count(progress.total_steps)}` : ""],
    ["Synchronisations", format.count(progress.syncs), progress.syncs ? `every ${format.number(progress.step / progress.syncs)} steps` : ""],
    ["Sent", format.bytes(wire), saving >= 1.5 && progress.syncs ? `${format.number(saving)} times less than sync` : "on the wire"],
    ["Time", format.time(progress.seconds), progress.seconds_left ? `at most ${format.time(progress.seconds_left)} left` : ""],
    ...privacyTiles(progress.privacy),
  ];
}

function pipelineTiles({ progress = {}, cluster, plan }) {
  return [
    [`${state.job?.unit ?? "Items"} a second`, format.number(progress.throughput), `${format.number(plan?.predicted_throughput)} predicted`],
    [state.job?.unit ?? "Items", format.count(progress.items), progress.total_items ? `of ${format.count(progress.total_items)}` : ""],
    ["Latency", format.ms(progress.latency_ms), "median"],
    ["Sent", format.bytes(cluster.bytes.wire), "on the wire"],
    ["Time", format.time(progress.seconds), progress.failed ? `${format.count(progress.failed)} items failed` : ""],
  ];
}

const eventTexts = {
  joined: ({ node }) => `${node} joined`,
  left: ({ node, reason }) => `${node} was lost: ${reason}`,
  pause: ({ workers, quorum }) => `Paused with ${workers} workers, below the quorum of ${quorum}`,
  resume: ({ step }) => `Resumed from step ${format.count(step)}`,
  plan: ({ worker, forward, backward }) => `${worker} plans transfers: ${forward} down, ${backward} up`,
  placement: ({ bottleneck, predicted_throughput: rate }) => `New placement for ${format.number(rate)} a second, limited by ${bottleneck}`,
};

function drawEvents(events) {
  // With many workers, their plans would push a lost node out of sight.
  const plans = events.filter(({ event }) => event === "plan").slice(-5);
  const ordered = [...events.filter(({ event }) => event !== "plan"), ...plans].sort((a, b) => a.seconds - b.seconds).reverse();
  if (!ordered.length) return;
  byId("events").replaceChildren(...ordered.map((event) => html("li", {},
    html("time", {}, format.time(event.seconds)),
    html("span", { class: event.event }, "●"),
    html("span", {}, eventTexts[event.event](event)))));
}

function drawChoices(choices) {
  const text = (value) => typeof value === "boolean" ? (value ? "on" : "off") : format.number(value);
  fillTable(byId("choices"), [
    ["Setting", "", ([setting]) => setting],
    ["Value", "number", ([, { value }]) => text(value)],
    ["Since step", "number", ([, { step }]) => format.count(step)],
    ["Because", "label", ([, { reason }]) => reason],
  ], Object.entries(choices));
}

function drawFigures({ figures, cluster }) {
  const lineOf = (line) => ({
    points: loggedPoints(line, figureAxis.key),
    ...(line.node === null ? { label: "Mean", ink: "text" } : { label: line.node, ink: nodeInk(cluster, line.node), borderWidth: 1 }),
  });
  const charts = figures.filter(({ charted }) => charted).map((figure) =>
    ({ name: figure.name, caption: `mean ${format.figure(lastMean(figure))}`, lines: figure.lines.map(lineOf) }));
  plotFigures(charts, figures.length - charts.length, { x: axes[figureAxis.key].text });
  fillLegend("figure-legend", [...new Map(charts.flatMap(({ lines }) => lines.map(({ label, ink }) => [label, ink])))]);
}

function drawCharts() {
  if (!state?.job) return;
  const line = (label, ink, x, y) => ({ label, ink, points: pointsOf(state.curve, x, y) });
  if (state.job.kind === "pipeline") {
    const measured = line("Measured", "c0", "seconds", "throughput");
    const points = measured.points.map(({ x }) => ({ x, y: state.plan?.predicted_throughput }));
    plot("throughput", [measured, { label: "Predicted", ink: "c1", points, borderDash: [5, 4], borderWidth: 1.5 }],
      { x: format.time, y: format.number, yScale: { min: 0 } });
    return;
  }
  plotVariance("variance", state.rounds);
  if (state.job.script) return drawFigures(state);
  const x = axes[axis.key].text;
  plot("accuracy", [line("Accuracy", "c0", axis.key, "accuracy")], { x, ...accuracyAxis });
  plot("loss", [line("Test", "c0", axis.key, "loss"), line("Training", "c1", axis.key, "train_loss")], { x, y: format.number });
}

function showStatus(text, style) {
  byId("status").textContent = text;
  byId("status").className = `pill ${style}`;
}

/// Shows the cards that this job fills, in widths that leave no hole in a row.
function arrangeCards({ job, figures, timelines, scores }) {
  const filled = { [job.kind]: true, scored: Boolean(scores), native: job.kind === "training" && !job.script, script: figures.length > 0 };
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = !filled[part.dataset.for];
  const auto = job.strategy === "auto";
  const fda = auto || job.strategy === "fda";
  const timed = !auto && (!job.script || timelines.length > 0 || knownTimelines.size > 0);
  byId("variance-card").hidden ||= !fda;
  byId("choices-card").hidden ||= !auto;
  byId("timeline-card").hidden ||= !timed;
  byId("variance-card").className = job.script ? "most" : "third";
  byId("choices-card").className = job.script ? "wide" : "most";
  byId("timeline-card").className = fda === Boolean(job.script) ? "wide" : "most";
  byId("events-card").className = fda || timed ? "third" : "wide";
}

function draw() {
  const { job, cluster, progress = {}, plan } = state;
  if (!job || !cluster.nodes.length) return;
  const training = job.kind === "training";
  byId("title").textContent = job.title + (job.emulated ? " · emulated" : "");
  const phase = mainActor(cluster.nodes[0])?.state ?? "starting";
  showStatus(phase, { training: "up", flowing: "up", paused: "silent" }[phase] ?? "awaited");
  byId("bar").firstElementChild.style.width = `${100 * (progress.share ?? 0)}%`;
  arrangeCards(state);

  const present = cluster.nodes.slice(1).filter((node) => statusOf(node) === "up").length;
  const tiles = [...(training ? trainingTiles : pipelineTiles)(state), ["Nodes", `${present} of ${cluster.nodes.length - 1}`, "are up"]];
  byId("tiles").replaceChildren(...tiles.map(([label, value, note]) =>
    html("div", { class: "tile" }, html("span", {}, label), html("b", {}, value), html("small", {}, note))));
  drawCharts();
  drawTopology(cluster, plan?.limiting ?? []);
  drawNodes(cluster);
  drawTimelines(state.timelines, cluster);
  if (plan) drawLayers(plan, cluster);
  if (state.scores) drawScores(byId("scores"), state.scores);
  drawChoices(state.choices);
  drawEvents(state.events);
}

function askForToken(complaint) {
  byId("login").hidden = false;
  byId("content").hidden = true;
  showStatus(complaint, "silent");
}

async function refresh() {
  const token = sessionStorage.getItem("token");
  try {
    if (!document.hidden) {
      const reply = await fetch("api/state", { headers: token ? { Authorization: `Bearer ${token}` } : {} });
      if (reply.status === 401) return askForToken("wrong token");
      state = await reply.json();
    }
  } catch {
    showStatus("ended, or out of reach", "awaited");
    return setTimeout(refresh, 5000);
  }
  setTimeout(refresh, 1000);
  if (state) draw();
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("login").hidden = true;
  byId("content").hidden = false;
  refresh();
};

fillLegend("loss-legend", [["test", "c0"], ["training", "c1"]]);
fillLegend("variance-legend", [["H", "c0"], ["Θ", "c1"], ["sync", "c2"]]);
fillLegend("throughput-legend", [["measured", "c0"], ["predicted", "c1"]]);
fillLegend("timeline-legend", [["pull", "c2"], ["forward", "c0"], ["backward", "c3"], ["push", "c1"]]);
onThemeChange(drawCharts);
fetch("api/access").then((reply) => reply.json()).then((access) =>
  (access.needs_token && !sessionStorage.getItem("token") ? askForToken("locked") : refresh()));
