// The land as a picture, in which only the tiles that change are painted again.

const TERRAIN = {
  [LAVA]: { name: "lava", ground: [84, 26, 20], detail: "#c2481f" },
  [WATER]: { name: "water", ground: [22, 58, 96], detail: "#2f6799" },
  [STONE]: { name: "stone", ground: [66, 70, 79], detail: "#858b97" },
  [FOREST]: { name: "forest", ground: [30, 58, 38], detail: "#3f8f4f" },
  [SCRUB]: { name: "scrub", ground: [58, 54, 36], detail: "#857546" },
  [GRASS]: { name: "grass", ground: [37, 52, 40], detail: "#47613f" },
};
const TERRAIN_PIXELS = 2000; // across the whole picture, at most

/** In a square of `size` pixels. `grain`, from 0 to 1, makes tiles of one material differ a little. */
function paintTile(context, material, left, top, size, grain) {
  const { ground, detail } = TERRAIN[material];
  const path = (...points) => {
    context.beginPath();
    for (const [x, y] of points) context.lineTo(left + x * size, top + y * size);
  };
  context.fillStyle = `rgb(${ground.map((part) => part * (0.94 + 0.12 * grain))})`;
  context.fillRect(left, top, size, size);
  Object.assign(context, { fillStyle: detail, strokeStyle: detail, lineWidth: size / 14, lineCap: "round" });
  const shift = ((grain * 37) % 1) * 0.16 - 0.08;
  if (material === FOREST) {
    path([0.5 + shift, 0.12], [0.8 + shift, 0.82], [0.2 + shift, 0.82]);
    context.fill();
  } else if (material === SCRUB) {
    path([0.35 + shift, 0.55], [0.5 + shift, 0.78], [0.65 + shift, 0.55]);
    context.stroke();
  } else if (material === STONE && grain > 0.45) {
    path([0.2, 0.68 + shift], [0.45, 0.34 + shift], [0.6, 0.54 + shift], [0.68, 0.46 + shift], [0.82, 0.68 + shift]);
    context.stroke();
  } else if ((material === WATER || material === LAVA) && grain > 0.6) {
    path([0.2, 0.55 + shift], [0.4, 0.43 + shift], [0.6, 0.55 + shift], [0.8, 0.43 + shift]);
    context.stroke();
  } else if (material === GRASS && grain > 0.8) {
    path([0.45 + shift, 0.62], [0.5 + shift, 0.42]);
    context.stroke();
  }
}

class TerrainPicture {
  #painted = [];

  constructor(recording) {
    this.recording = recording;
    this.size = clamp(Math.floor(TERRAIN_PIXELS / recording.width), 4, 32);
    this.canvas = element("canvas", { width: recording.width * this.size, height: recording.width * this.size });
  }

  at(frame) {
    const [context, { width }] = [this.canvas.getContext("2d"), this.recording];
    this.recording.tilesAt(frame).forEach((material, tile) => {
      if (this.#painted[tile] === material) return;
      this.#painted[tile] = material;
      const grain = Math.abs(Math.sin(tile * 12.9898) * 43758.5453) % 1;
      paintTile(context, material, (tile % width) * this.size, Math.floor(tile / width) * this.size, this.size, grain);
    });
    return this.canvas;
  }
}
