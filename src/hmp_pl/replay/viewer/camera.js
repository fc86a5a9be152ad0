// One camera for both views: `tilt` runs from 0, straight down with no perspective, to 1, in orbit.
// As in Unreal, +x points right and +y down when seen from above.

const NEAREST = 0.15; // nothing is drawn closer to the eye than this share of its distance from the centre
const GLIDE_SECONDS = 0.12;

class Camera {
  x = 0;
  y = 0;
  lift = 0; // of the centre, above the floor
  scale = 1; // pixels per unit of length, at the centre
  tilt = 0;
  orbiting = false;
  following = true;
  heading = 0.45;
  pitch = 0.62;

  /** Takes the view that a recording recommends. */
  start(recording) {
    if (recording.view === "side") Object.assign(this, { orbiting: true, heading: 0, pitch: 0.25 });
  }

  /** Moves towards the wanted view, and says whether it has yet to arrive. */
  update(recording, time, canvas, seconds, selected) {
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    this.arena = recording.arena;
    this.smallest = Math.min(...recording.kinds.map(({ radius }) => radius));
    const share = 1 - Math.exp(-seconds / GLIDE_SECONDS);
    let moving = false;
    const glide = (name, goal, tolerance) => {
      const near = Math.abs(goal - this[name]) < tolerance;
      this[name] = near ? goal : mix(this[name], goal, share);
      moving ||= !near;
    };
    glide("tilt", this.orbiting ? 1 : 0, 0.002);
    const [heading, pitch] = [this.heading * this.tilt, mix(Math.PI / 2, this.pitch, this.tilt)];
    [this.cos, this.sin, this.rise, this.lean] = [Math.cos(heading), Math.sin(heading), Math.sin(pitch), Math.cos(pitch)];
    if (this.following) {
      const [x, y, halfWidth, halfHeight, tall] = recording.framingAt(time, selected);
      const [cos, sin] = [Math.abs(this.cos), Math.abs(this.sin)];
      const across = (halfWidth * cos + halfHeight * sin) * mix(1, 1.15, this.tilt); // what is near looks wider
      const down = (halfWidth * sin + halfHeight * cos) * mix(this.rise, 1, 0.45) + 0.55 * tall * this.lean;
      const scale = Math.max(1e-6, Math.min(this.width / across, (this.height - 40) / down) / 2);
      glide("scale", scale, scale / 1000);
      glide("x", x, 0.2 / scale);
      glide("y", y, 0.2 / scale);
      glide("lift", tall / 2, 0.2 / scale);
    }
    this.closeness = (this.tilt * this.scale) / (1.5 * Math.max(this.width, this.height));
    this.middle = this.height * (0.5 + 0.04 * this.lean);
    return moving;
  }

  /** Gives the pixel, the pixels per unit of length there, and the distance from the eye, which is 1 at the centre. */
  project(x, y, z) {
    const [dx, dy, height] = [x - this.x, y - this.y, z - this.arena.floor - this.lift];
    const [right, near] = [dx * this.cos - dy * this.sin, dx * this.sin + dy * this.cos];
    const toward = near * this.lean + height * this.rise;
    const distance = 1 - toward * this.closeness;
    const scale = this.scale / Math.max(distance, NEAREST);
    const down = near * this.rise - height * this.lean;
    return { x: this.width / 2 + right * scale, y: this.middle + down * scale, scale, distance, toward };
  }

  /** The pixels of a line or a closed outline of {x, y, z} points, less what lies behind the eye. */
  projectPath(points) {
    const pixels = [];
    const projected = points.map(({ x, y, z }) => this.project(x, y, z));
    projected.forEach((pixel, index) => {
      const previous = projected[index - 1];
      if (previous && previous.distance > NEAREST !== pixel.distance > NEAREST) {
        const share = (NEAREST - previous.distance) / (pixel.distance - previous.distance);
        pixels.push(this.project(...["x", "y", "z"].map((axis) => mix(points[index - 1][axis], points[index][axis], share))));
      }
      if (pixel.distance > NEAREST) pixels.push(pixel);
    });
    return pixels;
  }

  pan(right, down) {
    const [across, near] = [right / this.scale, down / this.scale / this.rise];
    this.x -= across * this.cos + near * this.sin;
    this.y -= near * this.cos - across * this.sin;
    this.following = false;
  }

  /** Keeps the pixel (x, y) over the same ground. */
  zoom(factor, x, y) {
    const [left, , right] = this.arena.bounds;
    const wholeArena = Math.min(this.width, this.height) / (right - left);
    const [fromCentreX, fromCentreY] = [x - this.width / 2, y - this.middle];
    this.pan(-fromCentreX, -fromCentreY);
    this.scale = clamp(this.scale * factor, wholeArena / 2, Math.max(wholeArena * 60, 40 / this.smallest));
    this.pan(fromCentreX, fromCentreY);
  }

  orbit(right, down) {
    const heading = this.heading - right * 0.006;
    this.heading = Math.atan2(Math.sin(heading), Math.cos(heading)); // so that the way back to the top is short
    this.pitch = clamp(this.pitch + down * 0.005, 0.2, 1.5);
  }
}
