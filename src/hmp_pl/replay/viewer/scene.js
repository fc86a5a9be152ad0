// Draws the field at one moment.

const DEATH_FRAMES = 2;
const TRAIL_FRAMES = 0.35;
const EXTRA_PIXELS = 3; // distant bodies at their true size are hard to tell apart

function shade(colour, light) {
  const parts = [1, 3, 5].map((at) => Math.round(parseInt(colour.slice(at, at + 2), 16) * light));
  return `rgb(${parts.join()})`;
}

class Scene {
  marks = []; // where each living unit was last drawn

  constructor(canvas, camera) {
    Object.assign(this, { canvas, camera });
  }

  draw(recording, time, selected) {
    Object.assign(this, { recording, time, floor: recording.arena.floor, context: freshContext(this.canvas) });
    const states = recording.units.map((unit) => this.place(recording.stateOf(unit, time)));
    const visible = states.filter(({ pixel }) => pixel.distance > NEAREST);
    const effects = recording.effectsAt(time);
    const chosen = states[selected]?.alive ? states[selected] : null;
    this.marks = visible.filter(({ alive }) => alive).sort((a, b) => a.pixel.toward - b.pixel.toward);

    this.drawFloor();
    for (const state of visible) if (time >= (state.unit.death ?? Infinity)) this.drawWreck(state);
    if (chosen) this.drawRanges(chosen);
    if (this.camera.tilt > 0) for (const state of this.marks) this.drawShadow(state);
    for (const effect of effects) if (effect.kind !== "missile" && time < effect.end) this.drawLink(effect, states);
    if (chosen) this.drawAttention(chosen, states);
    for (const state of this.marks) this.drawBody(state);
    for (const effect of effects) if (effect.kind === "missile") this.drawMissile(effect, states[effect.source]);
    for (const state of this.marks) this.drawHealth(state);
    this.drawCompass();
  }

  /** The unit drawn nearest to a pixel, if any is within a fingertip. */
  unitAt(x, y) {
    const gap = ({ pixel }) => Math.hypot(pixel.x - x, pixel.y - y);
    const near = this.marks.filter((state) => gap(state) < state.size + 14);
    return near.sort((a, b) => gap(a) - gap(b))[0]?.unit.id ?? null;
  }

  place(state) {
    const kind = this.recording.kinds[state.unit.kind];
    const pixel = this.camera.project(state.x, state.y, state.z);
    const size = EXTRA_PIXELS + kind.radius * pixel.scale;
    return Object.assign(state, { kind, pixel, size, radius: size / pixel.scale, colour: teamColour(state.unit.team) });
  }

  trace(pixels) {
    pixels.forEach(({ x, y }, index) => (index ? this.context.lineTo(x, y) : this.context.moveTo(x, y)));
  }

  stroke(paths, colour, width, alpha = 1, dashes = []) {
    const { context } = this;
    Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: alpha });
    context.setLineDash(dashes);
    context.beginPath();
    for (const points of paths) this.trace(this.camera.projectPath(points));
    context.stroke();
  }

  fill(points, colour, alpha = 1) {
    Object.assign(this.context, { fillStyle: colour, globalAlpha: alpha });
    this.context.beginPath();
    this.trace(this.camera.projectPath([...points, points[0]]));
    this.context.fill();
  }

  /** A circle that faces the eye. It is filled unless given a line width. */
  spot({ x, y }, radius, colour, alpha, lineWidth = 0) {
    const { context } = this;
    Object.assign(context, { fillStyle: colour, strokeStyle: colour, globalAlpha: alpha, lineWidth });
    context.setLineDash([]);
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    if (lineWidth) context.stroke();
    else context.fill();
  }

  circle({ x, y }, radius, sides = 72) {
    return Array.from({ length: sides + 1 }, (_, index) => {
      const angle = (2 * Math.PI * index) / sides;
      return { x: x + radius * Math.cos(angle), y: y + radius * Math.sin(angle), z: this.floor };
    });
  }

  outline({ x, y, yaw, radius, kind }, z) {
    const [cos, sin] = [radius * Math.cos(yaw), radius * Math.sin(yaw)];
    return kind.outline.map(([ahead, aside]) => ({ x: x + ahead * cos - aside * sin, y: y + ahead * sin + aside * cos, z }));
  }

  drawFloor() {
    const { bounds, grid } = this.recording.arena;
    const [left, top, right, bottom] = bounds;
    const at = (x, y) => ({ x, y, z: this.floor });
    const edge = [at(left, top), at(right, top), at(right, bottom), at(left, bottom), at(left, top)];
    const gap = Math.max(grid, (right - left) / 256, (bottom - top) / 256);
    const lines = [];
    for (let x = left + gap; x < right; x += gap) lines.push([at(x, top), at(x, bottom)]);
    for (let y = top + gap; y < bottom; y += gap) lines.push([at(left, y), at(right, y)]);
    this.fill(edge, "#111822");
    for (const line of lines) this.stroke([line], "#1f2a39", 1); // one path of them all is slower to draw
    this.stroke([edge], "#66768c", 1.5);
  }

  drawWreck(state) {
    const { x, y, radius, colour } = state;
    const arm = 0.42 * radius;
    const cross = [-arm, arm].map((slope) => [-1, 1].map((end) => ({ x: x + end * arm, y: y + end * slope, z: this.floor })));
    this.stroke(cross, colour, 2, 0.38);
    const age = (this.time - state.unit.death) / DEATH_FRAMES;
    if (age >= 1) return;
    this.spot(state.pixel, state.size * (1 + age), colour, 0.6 * (1 - age) ** 3);
    this.spot(state.pixel, state.size * (1.2 + 2.6 * Math.sqrt(age)), colour, 1 - age, 2);
  }

  drawRanges(state) {
    Object.values(state.kind.ranges).forEach((range, index) => {
      const ring = this.circle(state, range);
      if (index === 0) this.fill(ring, state.colour, 0.07);
      this.stroke([ring], state.colour, 1.25, 0.7, RANGE_DASHES[index % RANGE_DASHES.length]);
    });
  }

  /** Marks the selected unit, those it sees and its target. */
  drawAttention(state, states) {
    const { unit } = state;
    const age = Math.floor(this.time) - unit.born;
    for (const seen of (unit.sees[age] ?? []).map((id) => states[id])) {
      if (seen.pixel.distance > NEAREST) this.spot(seen.pixel, 1.4 * seen.size + 2, "#fff", 0.45, 1);
    }
    const target = states[unit.target[age]];
    if (target?.alive) this.stroke([[state, target]], "#fff", 1.25, 0.85, [4, 5]);
    if (state.pixel.distance <= NEAREST) return;
    this.spot(state.pixel, 1.4 * state.size + 4, "#fff", 0.16);
    this.spot(state.pixel, 1.4 * state.size + 4, "#fff", 1, 2);
  }

  drawShadow(state) {
    const { tilt } = this.camera;
    const aloft = state.z - this.floor > 3 * state.kind.radius;
    if (aloft) this.stroke([[state, { x: state.x, y: state.y, z: this.floor }]], state.colour, 1, 0.28 * tilt);
    this.fill(this.circle(state, (aloft ? 0.6 : 1.3) * state.radius, 14), aloft ? state.colour : "#000", 0.3 * tilt);
  }

  drawBody(state) {
    const bottom = state.z - state.kind.radius;
    const roof = this.outline(state, bottom + 0.65 * state.radius);
    if (this.camera.tilt > 0) {
      const base = this.outline(state, bottom);
      const { sin, cos } = this.camera;
      const walls = roof.map((corner, index) => {
        const next = (index + 1) % roof.length;
        const [dx, dy] = [roof[next].x - corner.x, roof[next].y - corner.y];
        const nearness = (corner.x + dx / 2) * sin + (corner.y + dy / 2) * cos;
        return { corners: [corner, roof[next], base[next], base[index]], nearness, light: Math.abs(dx) / Math.hypot(dx, dy) };
      });
      walls.sort((a, b) => a.nearness - b.nearness);
      for (const { corners, light } of walls) this.fill(corners, shade(state.colour, 0.42 + 0.25 * light));
    } else {
      this.stroke([[...roof, roof[0]]], "#0a0e14", 2.5);
    }
    this.fill(roof, state.colour);
  }

  drawHealth({ pixel, size, hp, unit, colour }) {
    const { context } = this;
    const [left, top, height] = [pixel.x - size, pixel.y - 1.4 * size - 5, clamp(size / 4, 2, 4)];
    Object.assign(context, { globalAlpha: 0.9, fillStyle: "#3a4657" });
    context.fillRect(left, top, 2 * size, height);
    context.fillStyle = colour;
    context.fillRect(left, top, 2 * size * clamp(hp / unit.max_hp, 0, 1), height);
  }

  drawLink(effect, states) {
    const [source, target] = [states[effect.source], states[effect.target]];
    if (effect.kind === "heal") {
      if (!source.alive || !target.alive) return;
      this.context.lineDashOffset = -this.time * 8;
      this.stroke([[source, target]], HEALING, 1.25, 0.5, [1, 6]);
      this.context.lineDashOffset = 0;
      return;
    }
    const width = clamp(source.size / 2, 3, 7);
    this.stroke([[source, target]], source.colour, width, 0.4);
    this.stroke([[source, target]], "#fff", width / 4, 0.9);
  }

  drawMissile(effect, { colour, size }) {
    const head = this.recording.missileAt(effect, this.time);
    const pixel = this.camera.project(head.x, head.y, head.z);
    const age = (this.time - effect.end) / BLAST_FRAMES;
    if (pixel.distance <= NEAREST || age >= 1) return;
    if (age >= 0) {
      this.spot(pixel, size * (0.8 + 1.1 * age), colour, 0.5 * (1 - age));
      return;
    }
    const radius = clamp(size / 4.5, 1.5, 4);
    for (const share of [1, 0.5]) {
      const tail = this.recording.missileAt(effect, this.time - share * TRAIL_FRAMES);
      this.stroke([[tail, head]], colour, radius * (1.6 - share), 0.45);
    }
    this.spot(pixel, radius, "#fff", 0.95);
  }

  /** The axes that orders such as "Move +X" refer to, and the size of the grid. */
  drawCompass() {
    const { context, camera } = this;
    const [x, y] = [38, camera.height - 38];
    const { grid, length_unit } = this.recording.arena;
    Object.assign(context, { globalAlpha: 1, strokeStyle: "#66768c", fillStyle: "#94a1b3", lineWidth: 1.25 });
    Object.assign(context, { font: "11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    context.setLineDash([]);
    for (const [name, right, near] of [["X", camera.cos, camera.sin], ["Y", -camera.sin, camera.cos]]) {
      context.beginPath();
      this.trace([{ x, y }, { x: x + 17 * right, y: y + 17 * near * camera.rise }]);
      context.stroke();
      context.fillText(name, x + 26 * right, y + (17 * camera.rise + 9) * near);
    }
    context.textAlign = "right";
    context.fillText(`grid ${grid.toLocaleString("en")} ${length_unit}`, camera.width - 14, camera.height - 14);
  }
}
