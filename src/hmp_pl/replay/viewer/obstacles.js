// Obstacles, on the field and in the key. They are drawn before the units, so that they hide none.

const ARC_PIXELS = 7; // the length of a side of a round one
const OBSTACLE_DASHES = [6, 5];

/** An unbroken edge stops driving, and a strong fill stops sight. One that stops nothing only marks an area. */
function lookOf({ blocks }) {
  if (blocks.length === 0) return { colour: "#b79cff", fill: 0.06, edge: 2, dashes: OBSTACLE_DASHES };
  const fill = blocks.includes("sight") ? 0.45 : 0.12;
  if (blocks.includes("driving")) return { colour: "#9a948a", fill, edge: 1.25, dashes: [] };
  return { colour: "#7fa86b", fill: 0.75 * fill, edge: 1.25, dashes: OBSTACLE_DASHES };
}

/** A closed outline of all that is within a radius of a rectangle, with so many sides to each quarter of a circle. */
function footprint({ x, y, yaw, length, width, radius }, sides) {
  const [cos, sin] = [Math.cos, Math.sin].map((part) => part((yaw * Math.PI) / 180));
  const corners = [[1, 1], [-1, 1], [-1, -1], [1, -1]].flatMap(([ahead, aside], quarter) =>
    Array.from({ length: radius ? sides + 1 : 1 }, (_, side) => {
      const angle = ((quarter + side / sides) * Math.PI) / 2;
      const [along, across] = [(ahead * length) / 2 + radius * Math.cos(angle), (aside * width) / 2 + radius * Math.sin(angle)];
      return { x: x + along * cos - across * sin, y: y + along * sin + across * cos };
    }),
  );
  return [...corners, corners[0]];
}

/** Only the sides that face the eye, since the others would show through them. */
function drawNearSides(brush, base, roof, { colour, fill }) {
  const project = ({ x, y, z }) => brush.camera.project(x, y, z);
  for (let index = 1; index < base.length; index++) {
    const corners = [base[index - 1], base[index], roof[index], roof[index - 1]];
    const [from, to, above] = corners.slice(0, 3).map(project);
    if ((to.x - from.x) * (above.y - to.y) - (to.y - from.y) * (above.x - to.x) < 0.01) continue;
    const [dx, dy] = [corners[1].x - corners[0].x, corners[1].y - corners[0].y];
    brush.fill(corners, shade(colour, 0.55 + (0.22 * (dy - dx)) / Math.hypot(dx, dy)), Math.min(1.5 * fill, 1));
  }
}

/** `noticed` lists those that are in the selected unit's observation. */
function drawObstacles(brush, obstacles, noticed) {
  const { camera, floor } = brush;
  const nearness = ({ x, y }) => camera.project(x, y, floor).toward;
  const blocksAny = ({ kind }) => kind.blocks.length > 0;
  for (const obstacle of [...obstacles].sort((a, b) => blocksAny(a) - blocksAny(b) || nearness(a) - nearness(b))) {
    const look = lookOf(obstacle.kind);
    const outline = footprint(obstacle, clamp(Math.ceil((obstacle.radius * camera.scale) / ARC_PIXELS), 6, 32));
    const [base, roof] = [floor, floor + obstacle.height].map((z) => outline.map(({ x, y }) => ({ x, y, z })));
    if (camera.tilt > 0) {
      brush.stroke([base], look.colour, 1, 0.45 * camera.tilt, look.dashes);
      drawNearSides(brush, base, roof, look);
    }
    brush.fill(roof, look.colour, look.fill);
    brush.stroke([roof], noticed.includes(obstacle.id) ? "#fff" : look.colour, look.edge, 0.9, look.dashes);
  }
}

/** Each kind in the shape of its first obstacle, and what it blocks. */
function obstacleKey({ obstacles, obstacle_kinds }) {
  const entries = obstacle_kinds.map((kind, index) => {
    const { colour, fill, dashes } = lookOf(kind);
    const isBox = obstacles.find((obstacle) => obstacle.kind === index)?.length[0] > 0;
    const d = isBox ? "M2 4h18v8H2z" : "M4.5 8a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0";
    const path = { d, stroke: colour, fill: colour, "fill-opacity": fill, "stroke-dasharray": dashes.length ? "3 2" : "none" };
    const name = element("span", { class: "name", title: kind.name }, kind.name);
    return keyEntry(name, path, element("b", {}, `blocks ${kind.blocks.join(", ") || "nothing"}`));
  });
  return entries.length > 0 && element("div", { class: "key obstacles", id: "obstacles" }, entries);
}
