// Draws the realm: the land or an overlay, then deaths, attacks and agents.

const STYLE_LOOKS = [
  { colour: "#ff6b5e", width: 0.24, dash: [] },
  { colour: "#ffe9a8", width: 0.12, dash: [] },
  { colour: "#9be7ff", width: 0.12, dash: [0.05, 0.25] },
];
const FROZEN = "#9be7ff";
const DEATH_FRAMES = 4;
const styleLook = (style) => STYLE_LOOKS[style % STYLE_LOOKS.length];

class Scene {
  overlay = "map";
  focus = null; // a population
  marks = []; // the agents as last drawn, and then the crosses of the dead
  #terrain = null;
  #overlays = null;

  constructor(canvas, camera) {
    Object.assign(this, { canvas, camera });
  }

  /** What the panel depends on besides the time and the selection. */
  get mode() {
    return [this.overlay, this.focus];
  }

  overlaysOf(recording) {
    if (this.#overlays?.recording !== recording) this.#overlays = new Overlays(recording);
    return this.#overlays;
  }

  draw(recording, time, selected) {
    const [context, frame, { scale }] = [freshContext(this.canvas), Math.floor(time), this.camera];
    const origin = this.camera.project(0, 0, 0);
    context.translate(origin.x, origin.y);
    context.scale(scale, scale); // from here on, in tiles
    this.#drawLand(context, recording, frame);
    if (selected !== null) this.#drawAttention(context, recording, recording.lives[selected], time);
    const crosses = this.#drawDeaths(context, recording, time, selected);
    if (this.overlay === "map") this.#drawAttacks(context, recording, time);
    const standing = new Map(); // so that agents on one tile fan out instead of hiding each other
    this.marks = recording.living[frame].map((life) => {
      const age = frame - life.born;
      const tile = life.y[age] * recording.width + life.x[age];
      const before = standing.get(tile) ?? 0;
      standing.set(tile, before + 1);
      const [{ x, y }, aside] = [recording.placeOf(life, time), before && 0.3];
      const place = { x: x + aside * Math.cos(2.4 * before), y: y + aside * Math.sin(2.4 * before) };
      this.#drawAgent(context, recording, life, age, place, life.id === selected);
      return { unit: life, pixel: this.camera.project(place.x, place.y, 0) };
    });
    this.marks.push(...crosses);
  }

  unitAt(x, y) {
    let [nearest, least] = [null, Math.max(12, 0.6 * this.camera.scale)];
    for (const { unit, pixel } of this.marks) {
      const gap = Math.hypot(pixel.x - x, pixel.y - y);
      if (gap < least) [nearest, least] = [unit.id, gap];
    }
    return nearest;
  }

  #drawLand(context, recording, frame) {
    if (this.#terrain?.recording !== recording) this.#terrain = new TerrainPicture(recording);
    const isMap = this.overlay === "map";
    const picture = isMap ? this.#terrain.at(frame) : this.overlaysOf(recording).picture(this.overlay, frame, this.focus);
    const [first, , last] = recording.arena.bounds;
    context.save();
    context.beginPath();
    context.roundRect(first, first, last - first, last - first, 1);
    context.clip();
    Object.assign(context, { imageSmoothingEnabled: isMap, imageSmoothingQuality: "medium" });
    context.drawImage(picture, 0, 0, recording.width, recording.width);
    context.restore();
  }

  /** The way that the selected agent has come, and a veil over what it cannot see. */
  #drawAttention(context, recording, life, time) {
    const [{ x, y }, reach] = [recording.placeOf(life, time), recording.limits.sight + 0.5];
    const view = [x - reach, y - reach, 2 * reach, 2 * reach];
    context.beginPath();
    context.rect(0, 0, recording.width, recording.width);
    context.rect(...view);
    context.fillStyle = "#0a0e1499";
    context.fill("evenodd");
    Object.assign(context, { strokeStyle: "#ffffff66", lineWidth: 1 / this.camera.scale });
    context.strokeRect(...view);
    context.beginPath();
    life.x.slice(0, Math.max(0, Math.floor(time) - life.born + 1)).forEach((column, age) => context.lineTo(column + 0.5, life.y[age] + 0.5));
    context.lineTo(x, y);
    Object.assign(context, { strokeStyle: `${teamColour(life.population)}99`, lineWidth: 0.12 });
    context.stroke();
  }

  /** A cross fades unless its agent is selected. Returns their marks. */
  #drawDeaths(context, recording, time, selected) {
    const first = Math.max(0, Math.floor(time - DEATH_FRAMES) + 1);
    const dead = new Set(this.overlay === "map" ? recording.dying.slice(first, Math.floor(time) + 1).flat() : []);
    const chosen = recording.lives[selected];
    if (chosen?.death && time >= chosen.last + 1) dead.add(chosen);
    context.save();
    const marks = [...dead].map((life) => {
      const { population, death, last } = life;
      Object.assign(context, { strokeStyle: teamColour(population), lineWidth: 0.16 });
      context.globalAlpha = life === chosen ? 1 : (1 - (time - last - 1) / DEATH_FRAMES) * this.#presence(population);
      context.beginPath();
      for (const [from, to] of [[0.2, 0.8], [0.8, 0.2]]) {
        context.moveTo(death.x + 0.2, death.y + from);
        context.lineTo(death.x + 0.8, death.y + to);
      }
      context.stroke();
      return { unit: life, pixel: this.camera.project(death.x + 0.5, death.y + 0.5, 0) };
    });
    context.restore();
    return marks;
  }

  /** Those made from this frame, fading as the tick goes on. */
  #drawAttacks(context, recording, time) {
    context.save();
    for (const { attacker, victim, style } of recording.attacksByTick[Math.floor(time) + 1]) {
      const [from, to] = [attacker, victim].map((life) => recording.placeOf(life, time));
      const { colour, width, dash } = styleLook(style);
      Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: 1 - 0.8 * (time % 1) });
      context.setLineDash(dash);
      context.beginPath();
      context.moveTo(from.x, from.y);
      context.lineTo(to.x, to.y);
      context.stroke();
      context.beginPath();
      context.arc(to.x, to.y, 0.68, 0, 2 * Math.PI);
      context.lineWidth = 0.1;
      context.stroke();
    }
    context.restore();
  }

  #presence(population) {
    return this.focus === null || this.focus === population ? 1 : 0.18;
  }

  #drawAgent(context, { limits }, life, age, { x, y }, isSelected) {
    const { scale } = this.camera;
    const radius = this.overlay === "map" ? Math.max(0.36, Math.min(4.2 / scale, 0.55)) : 0.26;
    const ring = (size, colour, width) => {
      Object.assign(context, { strokeStyle: colour, lineWidth: width });
      context.beginPath();
      context.arc(x, y, size, 0, 2 * Math.PI);
      context.stroke();
    };
    context.globalAlpha = this.#presence(life.population);
    ring(radius, "#0a0e14", 2.5 / scale);
    context.fillStyle = teamColour(life.population);
    context.fill();
    if (age < limits.immune_ticks) ring(radius / 4, "#0a0e14", radius / 2);
    if (life.frozen[age]) ring(radius + 0.12, FROZEN, 0.1);
    if (isSelected) ring(radius + 0.22, "#fff", 2 / scale);
    if (scale > 20 && this.overlay === "map") {
      Object.entries(VITALS).forEach(([vital, colour], row) => {
        const top = y - radius - 0.52 + 0.13 * row;
        context.fillStyle = "#0a0e14cc";
        context.fillRect(x - 0.44, top - 0.02, 0.88, 0.13);
        context.fillStyle = colour;
        context.fillRect(x - 0.42, top, 0.84 * Math.min(1, life[vital][age] / limits[vital]), 0.09);
      });
    }
    context.globalAlpha = 1;
  }
}
