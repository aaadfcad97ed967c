// Elements and figures. Names come from users and from other machines, so text is only ever
// added as text, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);

function fillElement(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fillElement(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const colour = (index) => `var(--c${index % 8})`;
const swatch = (background) => html("i", { class: "swatch", style: { background } });

const threeDigits = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 6 });

function scaled(value, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; ++unit) value /= 1000;
  return threeDigits(unit === 0 ? Math.round(value) : value) + units[unit];
}

const format = Object.fromEntries(Object.entries({
  number: threeDigits,
  figure: (value) => value !== 0 && (Math.abs(value) < 1e-3 || Math.abs(value) >= 1e7)
    ? Number(value.toPrecision(4)).toExponential() : value.toLocaleString("en", { maximumSignificantDigits: 4 }),
  count: (value) => Math.round(value).toLocaleString("en"),
  percent: (value) => `${(100 * value).toFixed(2)}%`,
  bytes: (value) => scaled(value, [" B", " kB", " MB", " GB", " TB"]),
  rate: (value) => scaled(value, [" B/s", " kB/s", " MB/s", " GB/s"]),
  bits: (value) => scaled(8 * value, [" bit", " kbit", " Mbit", " Gbit"]),
  ms: (value) => `${threeDigits(value)} ms`,
  time: (value) => value < 120 ? `${threeDigits(Number(value.toFixed(value < 1 ? 2 : 1)))} s`
    : value < 7200 ? `${threeDigits(value / 60)} min` : `${threeDigits(value / 3600)} h`,
}).map(([name, text]) => [name, (value) => Number.isFinite(value) ? text(value) : "–"]));

/// Fills a table from [heading, class, cell] triples.
function fillTable(table, columns, rows) {
  table.replaceChildren(
    html("tr", {}, columns.map(([heading, style]) => html("th", { class: style }, heading))),
    ...rows.map((row, at) =>
      html("tr", {}, columns.map(([, style, cell]) => html("td", { class: style }, cell(row, at))))));
}
