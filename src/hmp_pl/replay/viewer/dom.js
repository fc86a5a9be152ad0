// Small helpers. Text from a replay only ever enters the page as a text node.

// Okabe and Ito's colour-blind-safe palette, less the green that marks healing, and two more light tones.
const TEAM_COLOURS = ["#56b4e9", "#e69f00", "#cc79a7", "#f0e442", "#e8703a", "#8c8cf5", "#d9d9d9", "#a8885f"];
const HEALING = "#2fd6a3";
const NEUTRAL = "#c9d3e0"; // what belongs to no team
const RANGE_DASHES = [[], [7, 4], [1.5, 4], [10, 3, 2, 3]];

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const mix = (from, to, share) => from + (to - from) * share;
const teamColour = (team) => TEAM_COLOURS[team % TEAM_COLOURS.length];
const teamStyle = (team) => `--team: ${teamColour(team)}`;
const setPressed = (id, pressed) => byId(id).setAttribute("aria-pressed", pressed);

function populate(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function element(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

function svg(attributes, ...paths) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  return populate(create("svg"), attributes, paths.map((path) => populate(create("path"), path, [])));
}

const section = (heading, ...children) => element("section", {}, element("h3", {}, heading), ...children);

function meter(share) {
  return element("span", { class: "meter" }, element("i", { style: `width: ${100 * clamp(share, 0, 1)}%` }));
}

function inflate(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Clears a canvas at its present size and returns a context that draws in CSS pixels. */
function freshContext(canvas) {
  const ratio = Math.min(devicePixelRatio, 2);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * ratio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  context.lineCap = context.lineJoin = "round";
  return context;
}
