// The dashboard's views of the nodes: topology, table, timelines and layers.
"use strict";

/// A slow link delays every answer, so a node counts as silent only after 2.5 seconds.
const statusOf = (node) => (node.status === "silent" && node.age_seconds < 2.5 ? "up" : node.status);
const mainActor = (node) =>
  node.actors.find(({ role }) => ["coordinator", "pipeline", "worker", "stage"].includes(role)) ??
  node.actors.find(({ role }) => role === "shard") ?? node.actors.find(({ role }) => role === "node");
const nodeInk = (cluster, name) => {
  const index = cluster.nodes.findIndex((node) => node.name === name);
  return index > 0 ? `c${(index - 1) % 8}` : "faint";
};
const nodeColour = (cluster, name) => `var(--${nodeInk(cluster, name)})`;
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/// Both ends report a link. This uses the report of the earlier node.
function pairsOf({ nodes, links }) {
  const index = new Map(nodes.map((node, at) => [node.name, at]));
  const pairs = new Map(nodes.slice(1).map((_, at) => [`0 ${at + 1}`, { a: 0, b: at + 1, rate: null }]));
  for (const link of links) {
    const [a, b] = [index.get(link.from), index.get(link.to)];
    if (!(a < b)) continue;
    const rate = link.send_bytes_per_second + link.receive_bytes_per_second;
    pairs.set(`${a} ${b}`, { a, b, rate: (pairs.get(`${a} ${b}`)?.rate ?? 0) + rate });
  }
  // Stations keep a link to each other whether or not it carries more than heartbeats.
  return [...pairs.values()].filter(({ a, rate }) => a === 0 || rate > 1000);
}

function drawTopology(cluster, limiting) {
  const { nodes } = cluster;
  const crowded = nodes.length > 11;
  const places = nodes.map((_, at) => {
    const turn = (at - 1) / (nodes.length - 1) + (nodes.length % 2 ? 0.75 + 0.5 / (nodes.length - 1) : 0.75);
    return at === 0 ? { x: 200, y: 140 }
      : { x: 200 + 155 * Math.cos(2 * Math.PI * turn), y: 140 + 106 * Math.sin(2 * Math.PI * turn) };
  });
  const pairs = pairsOf(cluster);
  const fastest = Math.max(1e4, ...pairs.map(({ rate }) => rate ?? 0));
  const limits = (...ends) => ends.length === limiting.length && ends.every((at) => limiting.includes(nodes[at].name));
  const lines = pairs.map(({ a, b, rate }) => svg("line", {
    x1: places[a].x, y1: places[a].y, x2: places[b].x, y2: places[b].y,
    class: rate === null ? "quiet" : limits(a, b) ? "limit" : "",
    "stroke-width": 1 + (crowded ? 1.5 : 4) * Math.sqrt((rate ?? 0) / fastest),
  }, svg("title", {}, `${nodes[a].name} and ${nodes[b].name}: ${format.rate(rate)}`)));
  const rates = crowded ? [] : pairs.filter(({ rate }) => rate !== null).map(({ a, b, rate }) => svg("text", {
    class: "rate", x: 0.45 * places[a].x + 0.55 * places[b].x, y: 0.45 * places[a].y + 0.55 * places[b].y + 4,
  }, format.rate(rate)));
  const dots = nodes.flatMap((node, at) => {
    const { x, y } = places[at];
    const status = statusOf(node);
    const radius = at === 0 ? 15 : crowded ? 7 : 13;
    const label = clipped(node.name, 14) + (status === "up" ? "" : ` (${status})`);
    return [
      svg("circle", {
        cx: x, cy: y, r: radius, class: limits(at) && status === "up" ? "limit" : status,
        style: { fill: nodeColour(cluster, node.name) },
      }, svg("title", {}, `${node.name}: ${status}`)),
      ...(crowded && at > 0 && status === "up" ? []
        : [svg("text", { x, y: y < 139 ? y - radius - 6 : y + radius + 15, class: status }, label)]),
    ];
  });
  byId("topology").replaceChildren(...lines, ...rates, ...dots);
}

/// The share of the last few seconds in which each node's main actor worked.
const busyShares = (() => {
  const past = [];
  return ({ nodes }) => {
    const busy = new Map(nodes.map((node) => [node.name, mainActor(node)?.busy_seconds]));
    past.push({ time: performance.now() / 1000, busy });
    if (past.length > 6) past.shift();
    const elapsed = past.at(-1).time - past[0].time;
    const share = (name, total) => Math.min(1, Math.max(0, (total - past[0].busy.get(name)) / elapsed));
    return new Map([...busy].map(([name, total]) => [name, share(name, total)]));
  };
})();

function drawNodes(cluster) {
  const shares = busyShares(cluster);
  const uplink = (node) => cluster.links.find(({ from, to }) => from === node.name && to === "coordinator") ?? {};
  const activity = (node) => {
    const actor = mainActor(node);
    if (!actor) return "";
    return actor.waits_for ? `waits for ${clipped(actor.waits_for, 26)}` : actor.state;
  };
  const trouble = (node) => (statusOf(node) === "up" ? 1 : 0);
  fillTable(byId("nodes"), [
    ["Node", "", (node) => [swatch(nodeColour(cluster, node.name)), node.name]],
    ["Status", "", (node) => html("span", { class: statusOf(node) }, statusOf(node))],
    ["Now", "", activity],
    ["Busy", "number", ({ name }) => (Number.isFinite(shares.get(name)) ? `${Math.round(100 * shares.get(name))}%` : "–")],
    ["Sent", "number", (node) => format.bytes(uplink(node).sent_bytes)],
    ["Bandwidth", "number", (node) => format.bits(uplink(node).bandwidth)],
    ["Round trip", "number", (node) => format.ms(uplink(node).round_trip_ms)],
  ], [...cluster.nodes].sort((a, b) => trouble(a) - trouble(b)));
}

/// A worker that sat out the last round keeps its earlier bars.
const knownTimelines = new Map();

function drawTimelines(timelines, cluster) {
  for (const { worker, planned, measured } of timelines) {
    knownTimelines.set(worker, { planned, measured: measured.length ? measured : knownTimelines.get(worker)?.measured ?? [] });
  }
  const shown = cluster.nodes.filter((node) => node.status !== "lost" && knownTimelines.has(node.name));
  if (!shown.length) return;
  const endOf = (bars) => Math.max(...bars.map(([, , end]) => end));
  const longest = Math.max(...shown.flatMap(({ name }) => Object.values(knownTimelines.get(name)).map(endOf)));
  const row = (label, bars) => [
    html("span", {}, label),
    html("div", { class: `lanes ${label}` }, bars.map(([kind, begin, end, first, last]) => html("i", {
      class: kind,
      title: `${kind}${label === "planned" || kind.endsWith("ward") ? ` of layers ${first} to ${last}` : ""}: ${format.ms(end - begin)}`,
      style: { left: `${100 * begin / longest}%`, width: `${100 * (end - begin) / longest}%` },
    }))),
    html("span", { class: "number" }, format.ms(endOf(bars))),
  ];
  byId("timelines").replaceChildren(...shown.map(({ name }) => {
    const { planned, measured } = knownTimelines.get(name);
    return html("div", { class: "exchange" }, html("b", { title: name }, name), row("planned", planned), row("measured", measured));
  }));
}

/// A layer's width is half its share of the layers, and half its share of the arithmetic.
function drawLayers(plan, cluster) {
  const total = plan.layers.reduce((sum, [, flops]) => sum + flops, 0) || 1;
  const widths = plan.layers.map(([, flops]) => 100 / plan.layers.length + 100 * flops / total);
  byId("layers").replaceChildren(...plan.stages.map(({ node, first, last, predicted_ms: time }) => {
    const own = widths.slice(first, last + 1);
    const limits = plan.limiting.includes(node);
    const caption = `layers ${first} to ${last}, ${format.ms(time)}`;
    return html("div", { class: `stage ${limits ? "limit" : ""}`, style: { flexGrow: 20 + own.reduce((a, b) => a + b) } },
      html("div", { class: "strip", style: { background: nodeColour(cluster, node) } },
        own.map((flexGrow, at) => html("i", { title: plan.layers[first + at][0], style: { flexGrow } }))),
      html("p", { title: node }, node, limits ? html("span", { class: "lost" }, " · bottleneck") : ""),
      html("p", { title: caption }, caption));
  }));
  byId("reasons").textContent = plan.reasons.join(" ");
}
