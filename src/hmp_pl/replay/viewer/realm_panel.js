// Everything in words: the totals, the populations, the keys and the selected life. And the timeline.

const VITALS = { health: "#ff7b72", food: "#7ed98a", water: "#6cb6ff" };
const CAUSES = { starved: "starved", killed: "killed", lava: "fell in lava" };
const DEATHS_LISTED = 12;

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const span = (text, style = "") => element("span", { class: style }, String(text));
const deadBy = ({ dying }, frame) => dying.slice(0, frame + 1).flat();

function aliveByPopulation({ populations, living }, frame) {
  const counts = populations.map(() => 0);
  for (const { population } of living[frame]) counts[population]++;
  return counts;
}

function drawTimeline(canvas, recording) {
  const context = freshContext(canvas);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const peak = Math.max(...recording.living.map((lives) => lives.length));
  const counts = Array.from({ length: recording.num_steps + 1 }, (_, frame) => aliveByPopulation(recording, frame));
  let floor = counts.map(() => 0);
  recording.populations.forEach((_, population) => {
    const roof = floor.map((below, frame) => below + counts[frame][population]);
    const point = (total, frame) => [(width * frame) / recording.num_steps, mix(height, 3, total / peak)];
    context.beginPath();
    for (const corner of [...roof.map(point), ...floor.map(point).reverse()]) context.lineTo(...corner);
    context.fillStyle = `${teamColour(population)}b0`;
    context.fill();
    floor = roof;
  });
}

function keyPicture(paint) {
  const canvas = element("canvas", { class: "swatch", width: 32, height: 32 });
  paint(Object.assign(canvas.getContext("2d"), { lineCap: "round" }));
  return canvas;
}

function mapKey({ styles }) {
  const tiles = Object.entries(TERRAIN).map(([material, { name }]) => [name, (context) => paintTile(context, material, 0, 0, 32, 0.9)]);
  const attacks = styles.map((name, style) => [
    name,
    (context) => {
      const { colour, width, dash } = styleLook(style);
      Object.assign(context, { strokeStyle: colour, lineWidth: 30 * width }).setLineDash(dash.map((length) => 30 * length));
      context.stroke(new Path2D("M4 16H30"));
    },
  ]);
  const mark = (path, strokeStyle, lineWidth) => (context) => Object.assign(context, { strokeStyle, lineWidth }).stroke(new Path2D(path));
  const circle = (radius) => `M16 ${16 - radius}a${radius} ${radius} 0 1 0 0.01 0`;
  const marks = [["immune", mark(circle(8), NEUTRAL, 6)], ["frozen", mark(circle(13), FROZEN, 3)], ["died", mark("M8 8L24 24M24 8L8 24", NEUTRAL, 4)]];
  return element("div", { class: "key three" }, [...tiles, ...attacks, ...marks].map(([name, paint]) => element("span", {}, keyPicture(paint), name)));
}

function buildRoster(recording) {
  const rows = recording.populations.map(({ name }, index) =>
    element(
      "button",
      { id: `population-${index}`, class: "population", "data-population": index, style: teamStyle(index), title: `Show only ${name}` },
      element("i"),
      span(mixesPlayers(recording) ? `${index} · ${recording.populations[index].controller}` : name, "name"),
      [0, 1, 2].map(() => span("", "count")),
    ),
  );
  const heading = element("div", { class: "population" }, element("h3", {}, "Populations"), ["alive", "died", "oldest"].map((name) => span(name, "count")));
  const deaths = section("Latest deaths", element("div", { id: "deaths" }));
  byId("roster").replaceChildren(element("section", { id: "overlay-key" }), element("section", {}, heading, rows), section("Key", mapKey(recording)), deaths);
}

/** A cross soon fades from the map, so the dead can also be selected here. */
function showDeaths(dead) {
  const [list, latest] = [byId("deaths"), dead.slice(-DEATHS_LISTED).reverse()];
  list.parentNode.hidden = !latest.length;
  if (list.firstChild?.dataset.unit === String(latest[0]?.id)) return; // so that a click during play is not lost
  const button = ({ id, population, death }) => element("button", { "data-unit": id, style: teamStyle(population) }, `${id} · ${CAUSES[death.cause]}`);
  list.replaceChildren(...latest.map(button));
}

const mixesPlayers = ({ populations }) => populations.some(({ controller }) => controller !== populations[0].controller);

function showOverlayKey(recording, scene) {
  const { overlay, focus } = scene;
  const [key, overlays] = [byId("overlay-key"), scene.overlaysOf(recording)];
  const scale = (colours, low, high) => [
    element("div", { class: "scale", style: `background: linear-gradient(to right, ${colours.map((colour) => `rgb(${colour})`)})` }),
    element("p", { class: "ends" }, span(low), span(high)),
  ];
  const note = (text) => element("p", { class: "muted" }, text);
  const heading = element("h3", {}, `${overlay} · ${recording.populations[focus]?.name ?? "all populations"}`);
  key.hidden = overlay === "map";
  if (overlay === "visits") {
    const { peak } = overlays.visits(Math.floor(player.time), focus);
    const colours = [UNVISITED, parts(focus === null ? NEUTRAL : teamColour(focus))];
    const owner = focus === null ? ", in the colour of the population that spent most" : "";
    key.replaceChildren(heading, ...scale(colours, 0, counted(peak, "tick")), note(`Time spent on each tile so far, on a log scale${owner}.`));
  } else if (overlay === "value") {
    const values = overlays.values(focus);
    const about = note("What the critic expects of a lone agent on each tile, with half its food and water and all forest grown.");
    const body = values ? [...scale(VALUE_COLOURS, values.low.toFixed(1), values.high.toFixed(1)), about] : [note("Scripts have no critic.")];
    key.replaceChildren(heading, ...body);
  }
}

function showScores(recording, frame) {
  const dead = deadBy(recording, frame);
  const totals = Object.entries(CAUSES).map(([cause, label]) => [label, dead.filter(({ death }) => death.cause === cause).length]);
  const tally = ([label, count]) => element("p", { class: "tally" }, element("b", {}, count.toLocaleString("en")), label);
  byId("scores").replaceChildren(...[["alive", recording.living[frame].length], ...totals].map(tally));
}

/** A realm has none. */
function showResult() {}

function showPanel(recording, frame, selected) {
  const [alive, dead] = [aliveByPopulation(recording, frame), deadBy(recording, frame)];
  alive.forEach((count, index) => {
    const isOurs = ({ population }) => population === index;
    const oldest = recording.living[frame].find(isOurs); // lives are in the order of their birth
    const cells = byId(`population-${index}`).querySelectorAll(".count");
    [count, dead.filter(isOurs).length, oldest ? frame - oldest.born : "–"].forEach((text, cell) => (cells[cell].textContent = text));
  });
  showDeaths(dead);
  const inspector = byId("inspector");
  inspector.hidden = selected === null;
  if (selected === null) return;
  const life = recording.lives[selected];
  if (inspector.firstChild?.dataset.life !== String(selected)) {
    // Kept from frame to frame, so that a click on it during play is not lost.
    const close = element("button", { "data-unit": "", "aria-label": "Clear the selection" }, "×");
    inspector.style = teamStyle(life.population);
    inspector.replaceChildren(element("div", { class: "title", "data-life": selected }, element("h2", {}, `Agent ${selected}`), close), element("section"));
  }
  inspector.lastChild.replaceChildren(...describeLife(recording, life, frame));
}

/** A file that names no killer tells only who hit in the fatal tick, and not which of them was last. */
function byWhom({ death, lastAttackers }) {
  const suspects = death.killer === null ? lastAttackers : [death.killer];
  return death.cause === "killed" && suspects.length ? ` by agent ${suspects.join(" or ")}` : "";
}

function describeLife(recording, life, frame) {
  const age = clamp(frame - life.born, 0, life.x.length - 1);
  const { name, controller } = recording.populations[life.population];
  const attacks = life.attacks.filter(({ tick }) => tick <= frame);
  const isDead = frame > life.last && life.death;
  const state = () => {
    if (frame < life.born) return `born at step ${life.born}`;
    if (isDead) return `${CAUSES[life.death.cause]}${byWhom(life)}, aged ${life.x.length}`;
    return [`aged ${age}`, age < recording.limits.immune_ticks && "immune", life.frozen[age] && "frozen"].filter(Boolean).join(", ");
  };
  const facts = [
    ["Population", name],
    ["Controller", controller],
    ["State", state()],
    ["Dealt", `${attacks.reduce((sum, { damage }) => sum + damage, 0)} damage in ${counted(attacks.length, "hit")}`],
    ...(age < life.value.length && !isDead ? [["Value", life.value[age].toFixed(1)]] : []),
  ];
  const amount = (vital) => (isDead && vital === "health" ? 0 : life[vital][age]);
  const vitals = Object.entries(VITALS).map(([vital, colour]) =>
    element("p", { class: "vital", style: `--team: ${colour}` }, span(vital, "muted"), meter(amount(vital) / recording.limits[vital]), span(amount(vital), "count")),
  );
  const list = element("dl", {}, facts.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));
  return [...vitals, list, ...(life.value.length > 1 ? [valueLine(life.value, age)] : [])];
}

function valueLine(values, age) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const line = values.map((value, index) => `${index} ${(high - value) / (high - low || 1)}`).join("L");
  const frame = { class: "sparkline", viewBox: `0 0 ${values.length - 1} 1`, preserveAspectRatio: "none" };
  return svg(frame, { d: `M${line}`, stroke: "var(--team)", "stroke-width": 1.5 }, { d: `M${Math.min(age, values.length - 1)} 0v1`, stroke: "#fff" });
}
