// Lines, shapes and solids in the world, as the camera sees them.

function shade(colour, light) {
  const parts = [1, 3, 5].map((at) => Math.round(parseInt(colour.slice(at, at + 2), 16) * light));
  return `rgb(${parts.join()})`;
}

class Brush {
  constructor(canvas, camera) {
    Object.assign(this, { canvas, camera });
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

  /** An outline that faces the eye. */
  sign({ pixel, size, kind, colour }) {
    const { context } = this;
    Object.assign(context, { fillStyle: colour, strokeStyle: "#0a0e14", globalAlpha: 1, lineWidth: 2.5 });
    context.setLineDash([]);
    context.beginPath();
    this.trace(kind.outline.map(([right, down]) => ({ x: pixel.x + right * size, y: pixel.y + down * size })));
    context.closePath();
    context.stroke();
    context.fill();
  }

  /** The upright sides between two outlines, the furthest first. */
  sides(roof, base, colour, alpha = 1) {
    const { sin, cos } = this.camera;
    const walls = roof.map((corner, index) => {
      const next = (index + 1) % roof.length;
      const [dx, dy] = [roof[next].x - corner.x, roof[next].y - corner.y];
      const nearness = (corner.x + dx / 2) * sin + (corner.y + dy / 2) * cos;
      return { corners: [corner, roof[next], base[next], base[index]], nearness, light: Math.abs(dx) / Math.hypot(dx, dy) };
    });
    walls.sort((a, b) => a.nearness - b.nearness);
    for (const { corners, light } of walls) this.fill(corners, shade(colour, 0.42 + 0.25 * light), alpha);
  }
}
