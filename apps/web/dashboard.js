// Asks the job for its state every second, and shows it.
"use strict";

let state = null;
const axis = axisChooser(byId("axis"), drawCharts);

function trainingTiles({ progress = {}, curve, cluster, job }) {
  const score = curve.at(-1) ?? {};
  const { up, down, monitor, wire } = cluster.bytes;
  const saving = job.bytes_per_step * progress.step / (up + down + monitor);
  return [
    job.task === "regression" ? ["Loss", format.number(score.loss), "on the test set"]
      : ["Accuracy", format.percent(score.accuracy), `loss ${format.number(score.loss)}`],
    ["Step", format.count(progress.step), progress.total_steps ? `of ${format.count(progress.total_steps)}` : ""],
    ["Synchronisations", format.count(progress.syncs), progress.syncs ? `every ${format.number(progress.step / progress.syncs)} steps` : ""],
    ["Sent", format.bytes(wire), saving >= 1.5 && progress.syncs ? `${format.number(saving)} times less than sync` : "on the wire"],
    ["Time", format.time(progress.seconds), progress.seconds_left ? `at most ${format.time(progress.seconds_left)} left` : ""],
  ];
}

function pipelineTiles({ progress = {}, cluster, plan }) {
  return [
    ["Items a second", format.number(progress.throughput), `${format.number(plan?.predicted_throughput)} predicted`],
    ["Items", format.count(progress.items), progress.total_items ? `of ${format.count(progress.total_items)}` : ""],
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
  placement: ({ bottleneck, predicted_throughput: rate }) => `New placement for ${format.number(rate)} items a second, limited by ${bottleneck}`,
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
  const x = axes[axis.key].text;
  plot("accuracy", [line("Accuracy", "c0", axis.key, "accuracy")], { x, ...accuracyAxis });
  plot("loss", [line("Test", "c0", axis.key, "loss"), line("Training", "c1", axis.key, "train_loss")], { x, y: format.number });
  plotVariance("variance", state.rounds);
}

function showStatus(text, style) {
  byId("status").textContent = text;
  byId("status").className = `pill ${style}`;
}

function draw() {
  const { job, cluster, progress = {}, plan } = state;
  if (!job || !cluster.nodes.length) return;
  const training = job.kind === "training";
  byId("title").textContent = job.title + (job.emulated ? " · emulated" : "");
  const phase = mainActor(cluster.nodes[0])?.state ?? "starting";
  showStatus(phase, { training: "up", flowing: "up", paused: "silent" }[phase] ?? "awaited");
  byId("bar").firstElementChild.style.width = `${100 * (progress.share ?? 0)}%`;
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== job.kind;
  byId("variance-card").hidden ||= job.strategy !== "fda";
  byId("timeline-card").className = job.strategy === "fda" ? "most" : "wide";

  const present = cluster.nodes.slice(1).filter((node) => statusOf(node) === "up").length;
  const tiles = [...(training ? trainingTiles : pipelineTiles)(state), ["Nodes", `${present} of ${cluster.nodes.length - 1}`, "are up"]];
  byId("tiles").replaceChildren(...tiles.map(([label, value, note]) =>
    html("div", { class: "tile" }, html("span", {}, label), html("b", {}, value), html("small", {}, note))));
  drawCharts();
  drawTopology(cluster, plan?.limiting ?? []);
  drawNodes(cluster);
  drawTimelines(state.timelines, cluster);
  if (plan) drawLayers(plan, cluster);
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

fillLegend("loss-legend", [["test", 0], ["training", 1]]);
fillLegend("variance-legend", [["H", 0], ["Θ", 1], ["sync", 2]]);
fillLegend("throughput-legend", [["measured", 0], ["predicted", 1]]);
fillLegend("timeline-legend", [["pull", 2], ["forward", 0], ["backward", 3], ["push", 1]]);
onThemeChange(drawCharts);
fetch("api/access").then((reply) => reply.json()).then((access) =>
  (access.needs_token && !sessionStorage.getItem("token") ? askForToken("locked") : refresh()));
