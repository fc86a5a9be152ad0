// Everything in words: the scores, the result, the roster and the selected unit.

const ACTIONS_SHOWN = 6;
const NUMBERED_UNITS = 20; // a larger team's roster shows shapes alone
const CERTAIN = 1000;

const signed = (number) => number.toFixed(2).replace("-", "−");

const BURST = "M11 1v4M11 11v4M4 8h4M14 8h4M6 3l3 3M13 10l3 3M16 3l-3 3M9 10l-3 3";

function icon({ outline }, { colour, scale = 1, hollow } = {}) {
  const spans = [0, 1].map((axis) => outline.map((corner) => corner[axis])).map((all) => [Math.min(...all), Math.max(...all)]);
  const side = Math.max(2.7, ...spans.map(([low, high]) => high - low)) / scale;
  const viewBox = [...spans.map(([low, high]) => (low + high - side) / 2), side, side].join(" ");
  const look = hollow ? { fill: "none", stroke: "currentColor", "stroke-width": 0.25 } : { fill: colour ?? "currentColor" };
  return svg({ class: "icon", viewBox }, { d: `M${outline.join("L")}z`, ...look });
}

function keyEntry(label, path, ...extra) {
  return element("span", {}, svg({ class: "stroke", viewBox: "0 0 22 16" }, path), label, ...extra);
}

function showScores(recording, frame) {
  const scores = recording.playingTeams.map((team, index) => {
    const living = recording.units.filter((unit) => unit.team === index && recording.isAlive(unit, frame));
    return element(
      "div",
      { class: "score", style: teamStyle(index) },
      element("span", { class: "name" }, team.name),
      meter(team.gauge[frame] / recording.peakGauge),
      element("p", {}, element("span", {}, `${living.length} alive`), element("span", {}, `return ${signed(team.returns[frame])}`)),
    );
  });
  byId("scores").replaceChildren(...scores);
}

function showResult({ result, playingTeams: teams, num_steps }, frame) {
  const banner = byId("result");
  banner.hidden = !result;
  byId("heading").classList.toggle("over", Boolean(result) && frame >= num_steps);
  if (!result) return;
  const names = result.winners.map((team) => teams[team].name).join(" and ");
  banner.style = names ? teamStyle(result.winners[0]) : "";
  const verdict = element("strong", {}, names ? `Won by ${names}` : teams.length > 1 ? "Draw" : "Ended");
  banner.replaceChildren(verdict, ` · ${result.reason}`, result.decided_by ? ` (${result.decided_by})` : "");
}

function buildRoster(recording) {
  const teams = recording.teams.map((team, index) => {
    const members = recording.units.filter((unit) => unit.team === index);
    const buttons = members.map(({ id, name, kind }) =>
      element("button", { "data-unit": id, title: name, "aria-label": name }, icon(recording.kinds[kind]), `${id}`, meter(1)),
    );
    return element(
      "section",
      { style: recording.styleOf(index) },
      element("h2", {}, team.name),
      [...new Set(members.map((unit) => unit.controller))].map((name) => element("p", { class: "muted name" }, name)),
      element("div", { class: members.length > NUMBERED_UNITS ? "units crowded" : "units" }, buttons),
    );
  });
  const shown = new Set(recording.effects.map((effect) => effect.kind));
  const entry = (picture, name) => element("span", {}, picture, element("span", { class: "name" }, name));
  const kindWith = (status) => recording.kinds[recording.units.find((unit) => unit.status.includes(status))?.kind ?? 0];
  const key = element(
    "div",
    { class: "key" },
    recording.kinds.map((kind) => entry(icon(kind), kind.name)),
    recording.statuses.map((status, index) => entry(icon(kindWith(index), status), status.name)),
    recording.units.some(({ death }) => death !== null) && keyEntry("lost unit", { d: "M7 4l8 8M15 4l-8 8", opacity: 0.6 }),
    shown.has("missile") && keyEntry("shot", { d: "M3 8h11a2 2 0 1 1 4 0a2 2 0 1 1-4 0" }),
    shown.has("beam") && keyEntry("beam", { d: "M3 8h16", "stroke-width": 3 }),
    shown.has("heal") && keyEntry("healing", { d: "M3 8h16", stroke: HEALING, "stroke-dasharray": "2 3" }),
    ["catch", "impact", "collision"].map((kind) => shown.has(kind) && keyEntry(kind, { d: BURST })),
  );
  const hint = element("p", { class: "muted" }, "Select a unit, here or on the field, to see what it sees and decides.");
  byId("roster").replaceChildren(...teams, section("Key", key, obstacleKey(recording)), hint);
}

/** A unit without hit points is whole while it lives. */
function healthOf(recording, unit, frame) {
  if (!recording.isAlive(unit, frame)) return 0;
  return unit.max_hp ? unit.hp[frame - unit.born] / unit.max_hp : 1;
}

function updateRoster(recording, frame) {
  for (const button of byId("roster").querySelectorAll("button")) {
    const unit = recording.units[button.dataset.unit];
    button.classList.toggle("gone", !recording.isAlive(unit, frame));
    button.classList.toggle("idle", Boolean(recording.stateOf(unit, frame).status?.hollow));
    button.querySelector("i").style.width = `${100 * healthOf(recording, unit, frame)}%`;
  }
}

/** The likeliest actions, less those at zero, which may be illegal. A sampled one is always among those shown. */
function actionRows(names, probabilities, chosen) {
  const possible = [...names.keys()].filter((action) => probabilities[action] > 0);
  const ranked = possible.sort((a, b) => probabilities[b] - probabilities[a]).slice(0, ACTIONS_SHOWN);
  if (!ranked.includes(chosen)) ranked.splice(ACTIONS_SHOWN - 1, 1, chosen);
  return ranked.map((action) => {
    const percent = (100 * probabilities[action]) / CERTAIN;
    return element(
      "div",
      { class: action === chosen ? "action chosen" : "action" },
      element("i", { style: `width: ${percent}%` }),
      element("span", { class: "name" }, names[action]),
      element("span", {}, `${percent.toFixed(1)}%`),
    );
  });
}

function sparkline(values, index) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const y = (value) => (high - value) / (high - low || 1);
  const last = Math.max(1, values.length - 1);
  return svg(
    { class: "sparkline", viewBox: `0 0 ${last} 1`, preserveAspectRatio: "none" },
    { d: `M0 ${y(0)}H${last}`, stroke: "var(--line)" },
    { d: `M${values.map((value, at) => [at, y(value)]).join("L")}`, stroke: "var(--team)", "stroke-width": 1.5 },
    { d: `M${index} 0V1`, stroke: "#fff" },
  );
}

function describeUnit(recording, unit, frame) {
  const [age, alive] = [frame - unit.born, recording.isAlive(unit, frame)];
  const [kind, team] = [recording.kinds[unit.kind], recording.teams[unit.team]];
  const absence = age < 0 ? `appears at step ${unit.born}` : `${unit.death === null ? "left" : "lost"} at step ${unit.last}`;
  const held = recording.objects.map((object) => recording.objectAt(object, frame)).filter(({ holder }) => holder === unit);
  const fact = (id, label, text) => (text ? [element("dt", {}, label), element("dd", { id }, text)] : []);
  const facts = element(
    "dl",
    {},
    fact("team", "Team", team.is_neutral ? "none" : team.name),
    fact("controller", "Controller", unit.controller),
    fact("hp", "Hit points", alive && unit.max_hp && `${Math.ceil(unit.hp[age])} of ${unit.max_hp}`),
    fact("status", "Status", alive ? recording.statuses[unit.status[age]]?.name : absence),
    fact("holds", "Holds", held.map(({ kind }) => kind.name).join(", ")),
    fact("position", "Position", alive && [unit.x, unit.y, unit.z].map((track) => track[age]).join(", ")),
    fact("order", "Last order", alive && recording.orders[unit.order[age]]),
  );
  const heads = unit.choices.map(({ chosen, probabilities }, head) =>
    age in chosen && section("Action probabilities", element("div", { class: "actions" }, actionRows(team.heads[head], probabilities[age], chosen[age]))),
  );
  const ranges = Object.entries(kind.ranges).map(([name, range], index) => {
    const dashes = RANGE_DASHES[index % RANGE_DASHES.length].join(" ");
    const length = element("b", {}, `${range.toLocaleString("en")} ${recording.arena.length_unit}`);
    return keyEntry(name, { d: "M0 8h22", stroke: "var(--team)", "stroke-dasharray": dashes }, length);
  });
  return [
    element("section", {}, meter(healthOf(recording, unit, frame)), facts),
    ...heads,
    age in unit.value && section(["Value ", element("span", { id: "value" }, signed(unit.value[age]))], sparkline(unit.value, age)),
    ranges.length > 0 && section("Ranges", element("div", { class: "key ranges", id: "ranges" }, ranges)),
  ];
}

/** Buttons are replaced only when the list changes, or a click during play would be lost. */
function showSeen(recording, seen) {
  const list = byId("sees");
  list.parentNode.hidden = !seen;
  if (!seen || list.dataset.shows === seen.join()) return;
  list.dataset.shows = seen.join();
  const units = seen.map((id) => recording.units[id]);
  const buttons = units.map(({ id, team, name }) => element("button", { "data-unit": id, style: recording.styleOf(team) }, name));
  list.replaceChildren(...(buttons.length ? buttons : ["nobody"]));
}

function showPanel(recording, frame, selected) {
  const [unit, inspector] = [recording.units[selected], byId("inspector")];
  byId("roster").hidden = Boolean(unit);
  inspector.hidden = !unit;
  if (!unit) {
    inspector.replaceChildren();
    updateRoster(recording, frame);
    return;
  }
  // The heading outlasts a frame, so that its button can be pressed during play.
  if (inspector.firstChild?.dataset.shows !== `${selected}`) {
    const close = element("button", { "data-unit": "", "aria-label": "Close", title: "Close (Esc)" }, "✕");
    const heading = [icon(recording.kinds[unit.kind]), element("h2", {}, unit.name), close];
    inspector.replaceChildren(
      element("div", { class: "title", "data-shows": selected }, heading),
      element("div", { id: "details" }),
      section("In its observation", element("div", { id: "sees" })),
    );
    inspector.style = recording.styleOf(unit.team);
  }
  byId("details").replaceChildren(...describeUnit(recording, unit, frame).filter(Boolean));
  showSeen(recording, unit.sees[frame - unit.born]);
}
