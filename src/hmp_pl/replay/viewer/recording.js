// A replay, read at any time. Times are in frames and may lie between two.

const BLAST_FRAMES = 0.7;
const OBSTACLE_TRACKS = ["x", "y", "yaw", "length", "width", "radius", "height"];

async function unpack(packed) {
  const { replay, framing } = await inflate(packed);
  return new Recording(replay, framing);
}

/** A Catmull-Rom spline: through every recorded value, with no corner at a step. It ignores those beyond its ends. */
function curve(values, index, first = 0, last = values.length - 1) {
  const at = Math.floor(index);
  const t = index - at;
  const [a, b, c, d] = [-1, 0, 1, 2].map((offset) => values[clamp(at + offset, first, last)]);
  if (b === c) return b; // a unit that stands must not sway
  return b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
}

/** In a list whose last value holds from then on. */
const heldAt = (values, frame) => values[Math.min(frame, values.length - 1)];
const heldAlong = (values, time) => mix(heldAt(values, Math.floor(time)), heldAt(values, Math.ceil(time)), time % 1);

class Recording {
  constructor(replay, framing) {
    Object.assign(this, replay);
    this.framing = framing;
    const perFrame = (make) => Array.from({ length: this.num_steps + 1 }, make);
    this.units.forEach((unit, id) => Object.assign(unit, { id, last: unit.born + unit.x.length - 1 }));
    this.teams.forEach((team, index) => (team.colour = team.is_neutral ? NEUTRAL : teamColour(index)));
    this.playingTeams = this.teams.filter(({ is_neutral }) => !is_neutral);
    this.peakGauge = Math.max(1, ...this.teams.map(({ gauge }) => Math.max(...gauge)));
    this.effectsByFrame = perFrame(() => []);
    for (const effect of this.effects) {
      const last = Math.min(effect.end + BLAST_FRAMES, this.num_steps);
      for (let frame = Math.floor(effect.start); frame <= last; frame++) this.effectsByFrame[frame].push(effect);
    }
  }

  get gaugeLabel() {
    return `Each team's ${this.gauge} · × unit lost`;
  }

  /** In the live view the roster is the same from one episode to the next, so the selection can stay. */
  carryOver(selected) {
    return this.units[selected]?.id ?? null;
  }

  styleOf(team) {
    return `--team: ${this.teams[team].colour}`;
  }

  isAlive(unit, time) {
    return unit.born <= time && time <= unit.last && time < (unit.death ?? Infinity);
  }

  /** The first and last entries of a unit's lists that no jump parts from this time. */
  stretchOf({ jumps, born, last }, time) {
    const [before, after] = [jumps.findLast((jump) => jump <= time), jumps.find((jump) => jump > time)];
    return [Math.ceil(before ?? born) - born, Math.ceil(after ?? last + 1) - 1 - born];
  }

  stateOf(unit, time) {
    // The last entry of a unit that dies holds the moment of its death, which comes before that frame.
    const dying = unit.death !== null && time > unit.last - 1;
    const at = dying ? unit.last - 1 + (time - unit.last + 1) / (unit.death - unit.last + 1) : time;
    const age = clamp(at, unit.born, unit.last) - unit.born;
    const [from, to, share] = [Math.floor(age), Math.ceil(age), age % 1];
    const turn = ((((unit.yaw[to] - unit.yaw[from]) % 360) + 540) % 360) - 180;
    const stretch = this.stretchOf(unit, time);
    return {
      unit,
      alive: this.isAlive(unit, time),
      x: curve(unit.x, age, ...stretch),
      y: curve(unit.y, age, ...stretch),
      z: mix(unit.z[from], unit.z[to], share),
      yaw: ((unit.yaw[from] + turn * Math.min(1, 2 * share)) * Math.PI) / 180,
      hp: mix(unit.hp[from], unit.hp[to], share),
      status: this.statuses[unit.status[Math.floor(time) - unit.born]],
    };
  }

  /** A held object is wherever its holder is. */
  objectAt(object, time) {
    const along = (values) => heldAlong(values, time);
    const holder = this.units[heldAt(object.holder, Math.floor(time))];
    const { x, y, z } = holder ? this.stateOf(holder, time) : { x: along(object.x), y: along(object.y), z: along(object.z) };
    return { x, y, z, yaw: 0, holder, kind: this.kinds[object.kind] };
  }

  /** Those that stand at this time. */
  obstaclesAt(time) {
    const states = this.obstacles.map((obstacle, id) => {
      const values = OBSTACLE_TRACKS.map((name) => [name, heldAlong(obstacle[name], time)]);
      return { id, kind: this.obstacle_kinds[obstacle.kind], ...Object.fromEntries(values) };
    });
    return states.filter(({ height }) => height > 0);
  }

  effectsAt(time) {
    return this.effectsByFrame[Math.floor(time)].filter((effect) => effect.start <= time);
  }

  missileAt({ path }, time) {
    const index = path.findIndex(([at]) => at > time);
    const next = index < 0 ? path.length - 1 : Math.max(index, 1);
    const [from, to] = [path[next - 1], path[next]];
    const share = clamp((time - from[0]) / (to[0] - from[0] || 1), 0, 1);
    return { x: mix(from[1], to[1], share), y: mix(from[2], to[2], share), z: mix(from[3], to[3], share) };
  }

  /** The centre, half size and height of a box around the action. */
  framingAt(time) {
    const [from, to] = [this.framing[Math.floor(time)], this.framing[Math.ceil(time)]];
    return from.map((value, index) => mix(value, to[index], time % 1));
  }
}
