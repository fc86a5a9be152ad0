// Where the populations have been, and what their critics expect, as pictures with a pixel for each tile.

const OVERLAYS = ["map", "visits", "value"];
// Stops of viridis (van der Walt and Smith), which reads the same with colour blindness and in grey.
const VALUE_COLOURS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const BARREN = { [LAVA]: [58, 24, 20], [WATER]: [17, 34, 56], [STONE]: [44, 47, 54] };
const UNVISITED = [16, 20, 26];
const TAIL_SHARE = 0.02; // of the tiles at each end of the scale, which a few outliers would otherwise stretch

const parts = (colour) => [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
const blend = (from, to, share) => from.map((part, index) => mix(part, to[index], share));

function valueColour(share) {
  const place = clamp(share, 0, 1) * (VALUE_COLOURS.length - 1);
  return blend(VALUE_COLOURS[Math.floor(place)], VALUE_COLOURS[Math.ceil(place)], place % 1);
}

class Overlays {
  #visits;
  #counted = -1; // the last frame that the visits include
  #drawn = null;
  #values = new Map();

  constructor(recording) {
    this.recording = recording;
    this.canvas = element("canvas", { width: recording.width, height: recording.width });
    this.#visits = recording.populations.map(() => new Int32Array(recording.width ** 2));
  }

  /** For each tile, the ticks spent on it up to `frame` and by whom most; all populations' unless `focus` names one. */
  visits(frame, focus) {
    const { living, width, start } = this.recording;
    while (this.#counted !== frame) {
      const [at, change] = this.#counted < frame ? [++this.#counted, 1] : [this.#counted--, -1];
      for (const { population, born, x, y } of living[at]) this.#visits[population][y[at - born] * width + x[at - born]] += change;
    }
    const [totals, owners, most] = [0, 1, 2].map(() => new Int32Array(start.length));
    this.#visits.forEach((counts, population) => {
      if (focus !== null && focus !== population) return;
      counts.forEach((count, tile) => {
        totals[tile] += count;
        if (count > most[tile]) [most[tile], owners[tile]] = [count, population];
      });
    });
    return { totals, owners, peak: totals.reduce((a, b) => Math.max(a, b), 1) };
  }

  /** The mean of the critics' maps, or that of `focus`, and the ends of its scale. Null if there is no critic. */
  values(focus) {
    if (!this.#values.has(focus)) {
      const chosen = this.recording.populations.filter((one, index) => one.value_map.length && (focus ?? index) === index);
      const total = (tile) => chosen.reduce((sum, { value_map }) => sum + value_map[tile], 0);
      const tiles = chosen[0]?.value_map.map((value, tile) => (value === null ? null : total(tile) / chosen.length));
      const sorted = tiles?.filter((value) => value !== null).sort((a, b) => a - b);
      const tail = Math.floor(sorted?.length * TAIL_SHARE);
      this.#values.set(focus, sorted?.length ? { tiles, low: sorted[tail], high: sorted.at(-1 - tail) } : null);
    }
    return this.#values.get(focus);
  }

  picture(overlay, frame, focus) {
    const wanted = [overlay, overlay === "visits" && frame, focus].join();
    if (wanted === this.#drawn) return this.canvas;
    this.#drawn = wanted;
    const colourOf = overlay === "visits" ? this.#visitColours(frame, focus) : this.#valueColours(focus);
    const image = new ImageData(this.recording.width, this.recording.width);
    this.recording.start.forEach((material, tile) => image.data.set([...(BARREN[material] ?? colourOf(tile)), 255], 4 * tile));
    this.canvas.getContext("2d").putImageData(image, 0, 0);
    return this.canvas;
  }

  #visitColours(frame, focus) {
    const { totals, owners, peak } = this.visits(frame, focus);
    const colours = this.recording.populations.map((_, index) => parts(teamColour(index)));
    return (tile) => blend(UNVISITED, colours[owners[tile]], Math.log1p(totals[tile]) / Math.log1p(peak));
  }

  #valueColours(focus) {
    const values = this.values(focus);
    return (tile) => (values ? valueColour((values.tiles[tile] - values.low) / (values.high - values.low || 1)) : UNVISITED);
  }
}
