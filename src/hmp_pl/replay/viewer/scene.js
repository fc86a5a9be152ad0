// Draws the field at one moment.

const DEATH_FRAMES = 2;
const TRAIL_FRAMES = 0.35;
const EXTRA_PIXELS = 3; // distant bodies at their true size are hard to tell apart
const LEAST_PIXELS = 5.5;
const GRID_PIXELS = 8; // the least between two lines
const TRAIL_PIECES = 32; // at most

class Scene extends Brush {
  marks = []; // where each living unit was last drawn
  objects = []; // and each key object
  obstacles = [];

  draw(recording, time, selected) {
    Object.assign(this, { recording, time, floor: recording.arena.floor, context: freshContext(this.canvas) });
    const states = recording.units.map((unit) => this.place(recording.stateOf(unit, time), unit));
    const visible = states.filter(({ pixel }) => pixel.distance > NEAREST);
    const effects = recording.effectsAt(time);
    const chosen = states[selected]?.alive ? states[selected] : null;
    this.marks = visible.filter(({ alive }) => alive).sort((a, b) => b.kind.is_deck - a.kind.is_deck || a.pixel.toward - b.pixel.toward);
    this.objects = recording.objects.map((object) => recording.objectAt(object, time)).map((state) => this.place(state, state.holder));
    this.obstacles = recording.obstaclesAt(time);

    this.drawFloor();
    drawObstacles(this, this.obstacles, chosen?.unit.sees_obstacles[Math.floor(time) - chosen.unit.born] ?? []);
    for (const object of this.objects) this.drawZone(object);
    for (const state of this.marks) if (state.kind.trail) this.drawTrail(state);
    for (const state of visible) if (time >= (state.unit.death ?? Infinity)) this.drawWreck(state);
    if (chosen) this.drawRanges(chosen);
    if (this.camera.tilt > 0) for (const state of this.marks) this.drawShadow(state);
    for (const effect of effects) if (effect.kind !== "missile" && time < effect.end) this.drawLink(effect, states);
    if (chosen) this.drawAttention(chosen, states);
    for (const state of this.marks) this.drawBody(state);
    for (const effect of effects) if (effect.kind === "missile") this.drawMissile(effect, states[effect.source]);
    for (const state of this.marks) if (state.unit.max_hp && !(state.status?.scale < 1)) this.drawHealth(state);
    for (const object of this.objects) if (object.kind.faces_eye && object.pixel.distance > NEAREST) this.sign(object);
    this.drawCompass();
  }

  /** The unit drawn nearest to a pixel, if any is within a fingertip. */
  unitAt(x, y) {
    const gap = ({ pixel }) => Math.hypot(pixel.x - x, pixel.y - y);
    const near = this.marks.filter((state) => gap(state) < state.size + 14);
    return near.sort((a, b) => gap(a) - gap(b))[0]?.unit.id ?? null;
  }

  /** `owner` is the unit itself, or the holder of an object. */
  place(state, owner) {
    const kind = state.kind ?? this.recording.kinds[owner.kind];
    const pixel = this.camera.project(state.x, state.y, state.z);
    const size = Math.max(EXTRA_PIXELS + kind.radius * pixel.scale, LEAST_PIXELS) * (state.status?.scale ?? 1);
    const colour = state.status?.colour ?? (owner ? this.recording.teams[owner.team].colour : NEUTRAL);
    const bottom = state.z - (kind.height ? kind.height / 2 : kind.radius);
    return Object.assign(state, { kind, pixel, size, radius: size / pixel.scale, colour, bottom });
  }

  drawFloor() {
    const { bounds, grid, walls } = this.recording.arena;
    const [left, top, right, bottom] = bounds;
    const at = (x, y) => ({ x, y, z: this.floor });
    const edge = [at(left, top), at(right, top), at(right, bottom), at(left, bottom), at(left, top)];
    // Only the lines near the camera are drawn, and every tenth where they would crowd.
    const { x: centreX, y: centreY, scale } = this.camera;
    const gap = (this.gap = grid * 10 ** Math.max(0, Math.ceil(Math.log10(GRID_PIXELS / (grid * scale)))));
    const reach = (2 * Math.max(this.camera.width, this.camera.height)) / scale;
    const marks = (low, high, centre) => {
      const first = Math.ceil(Math.max(low, centre - reach) / gap);
      return Array.from({ length: Math.min(high, centre + reach) / gap - first + 1 }, (_, index) => (first + index) * gap);
    };
    const lines = [
      ...marks(left, right, centreX).map((x) => [at(x, top), at(x, bottom)]),
      ...marks(top, bottom, centreY).map((y) => [at(left, y), at(right, y)]),
    ];
    this.fill(edge, "#111822");
    for (const line of lines) this.stroke([line], "#1f2a39", 1); // one path of them all is slower to draw
    this.stroke(walls.map((wall) => wall.map(([x, y]) => at(x, y))), "#66768c", 1.5);
  }

  /** An object's ranges, and its body at its true size, through which units show. */
  drawZone(object) {
    const { kind, colour, bottom } = object;
    this.drawRanges(object);
    if (kind.faces_eye) return;
    const [base, roof] = [0, kind.height ?? 0].map((up) => this.outline({ ...object, radius: kind.radius }, bottom + up));
    if (this.camera.tilt > 0) this.sides(roof, base, colour, 0.25);
    this.fill(roof, colour, 0.16);
    this.stroke([[...roof, roof[0]]], colour, 1.25, 0.8);
  }

  drawTrail({ unit, kind, colour }) {
    const pieces = Math.min(2 * kind.trail, TRAIL_PIECES);
    const since = unit.jumps.findLast((jump) => jump <= this.time) ?? 0;
    const back = (_, piece) => this.recording.stateOf(unit, Math.max(since, this.time - (kind.trail * piece) / pieces));
    const points = Array.from({ length: pieces + 1 }, back);
    for (const share of [1, 0.5]) this.stroke([points.slice(0, share * pieces + 1)], colour, 1.25, 0.2);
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
    const aloft = state.bottom - this.floor > 2 * state.kind.radius;
    if (aloft && !state.kind.faces_eye) this.stroke([[state, { x: state.x, y: state.y, z: this.floor }]], state.colour, 1, 0.28 * tilt);
    this.fill(this.circle(state, (aloft ? 0.6 : 1.3) * state.radius, 14), aloft ? state.colour : "#000", 0.3 * tilt);
  }

  drawBody(state) {
    if (state.kind.faces_eye) return this.sign(state);
    const roof = this.outline(state, state.bottom + (state.kind.height ?? 0.65 * state.radius));
    if (state.status?.hollow) return this.stroke([[...roof, roof[0]]], state.colour, 1.5, 0.8);
    if (this.camera.tilt > 0) this.sides(roof, this.outline(state, state.bottom), state.colour);
    else this.stroke([[...roof, roof[0]]], "#0a0e14", 2.5);
    this.fill(roof, state.kind.is_deck ? shade(state.colour, 0.5) : state.colour);
  }

  drawHealth({ x, y, z, kind, size, hp, unit, colour }) {
    const { context } = this;
    const pixel = this.camera.project(x, y, z + (kind.height ?? 0) / 2);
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
    if (effect.kind !== "beam") return this.drawTouch(effect, source, target);
    const width = clamp(source.size / 2, 3, 7);
    this.stroke([[source, target]], source.colour, width, 0.4);
    this.stroke([[source, target]], "#fff", width / 4, 0.9);
  }

  drawTouch({ kind, start, end }, source, target) {
    const age = (this.time - start) / (end - start);
    const colour = kind === "collision" ? "#fff" : source.colour;
    const [inner, outer] = [1.3, 2.4].map((reach) => this.circle(target, target.radius * (reach + 1.5 * age), 8));
    const rays = inner.slice(1).map((point, ray) => [point, outer[ray + 1]].map(({ x, y }) => ({ x, y, z: target.z })));
    this.stroke(kind === "catch" ? [...rays, [source, target]] : rays, colour, 1.75, 1 - age);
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
    const { length_unit } = this.recording.arena;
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
    context.fillText(`grid ${this.gap.toLocaleString("en")} ${length_unit}`, camera.width - 14, camera.height - 14);
  }
}
