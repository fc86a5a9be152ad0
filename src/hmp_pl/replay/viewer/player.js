// Owns the clock and the selection, and redraws only while something changes.

const REST_SECONDS = 2; // the result stays up this long before a loop or the next episode
const PATIENCE_SECONDS = 120; // a replay starts at a speed that gets through it in this time

class Player {
  recording = null;
  time = 0;
  playing = false;
  looping = false;
  selected = null;
  onFinished = null; // the live view's cue for the next episode
  camera = new Camera();
  scene = new Scene(byId("scene"), this.camera);
  #lastPaint = null; // unset while no paint is due
  #rested = 0;
  #described = null;

  load(recording) {
    if (!this.recording) {
      const least = Math.max(2, (recording.num_steps * recording.step_seconds) / PATIENCE_SECONDS);
      const speeds = [...byId("speed").options].map(({ value }) => value);
      byId("speed").value = speeds.find((speed) => speed >= least) ?? speeds.at(-1);
      this.camera.start(recording);
    }
    Object.assign(this, { recording, time: 0, playing: true, selected: recording.carryOver(this.selected) });
    document.title = byId("title").textContent = recording.title;
    byId("caption").textContent = recording.caption;
    byId("gauge").textContent = recording.gaugeLabel;
    byId("scrub").max = recording.num_steps;
    byId("inspector").replaceChildren();
    document.body.classList.remove("empty");
    buildRoster(recording);
    this.#described = null;
    this.#describe();
    this.resize();
  }

  resize() {
    if (!this.recording) return;
    drawTimeline(byId("strength"), this.recording);
    this.camera.update(this.recording, this.time, this.scene.canvas, Infinity, this.selected);
    this.refresh();
  }

  /** Sets any of the public fields. */
  set(changes) {
    Object.assign(this, changes);
    this.refresh();
  }

  togglePlay() {
    const rewind = !this.playing && this.time === this.recording.num_steps;
    this.set({ playing: !this.playing, time: rewind ? 0 : this.time });
  }

  seek(frame) {
    this.set({ playing: false, time: clamp(frame, 0, this.recording.num_steps) });
  }

  step(frames) {
    this.seek(Math.floor(this.time) + frames);
  }

  aim(changes) {
    Object.assign(this.camera, changes);
    this.refresh();
  }

  refresh() {
    if (!this.recording) return;
    this.#describe();
    if (this.#lastPaint !== null) return;
    this.#lastPaint = performance.now();
    requestAnimationFrame((now) => this.#paint(now));
  }

  #paint(now) {
    const seconds = clamp((now - this.#lastPaint) / 1000, 0, 0.25); // a hidden tab must not skip the battle
    if (this.playing) this.#advance(seconds);
    const gliding = this.camera.update(this.recording, this.time, this.scene.canvas, seconds, this.selected);
    this.scene.draw(this.recording, this.time, this.selected);
    this.#describe();
    this.#lastPaint = this.playing || gliding ? now : null;
    if (this.#lastPaint !== null) requestAnimationFrame((next) => this.#paint(next));
  }

  #advance(seconds) {
    const { num_steps, step_seconds } = this.recording;
    this.time = Math.min(this.time + (seconds * byId("speed").value) / step_seconds, num_steps);
    this.#rested = this.time < num_steps ? 0 : this.#rested + seconds;
    if (this.time < num_steps || (this.#rested < REST_SECONDS && (this.looping || this.onFinished))) return;
    if (this.looping) {
      this.time = 0;
    } else {
      this.playing = false;
      this.onFinished?.();
    }
  }

  #describe() {
    const { recording, camera, selected } = this;
    const frame = Math.floor(this.time);
    byId("playhead").style.left = `${(100 * this.time) / recording.num_steps}%`;
    const state = [frame, selected, this.playing, this.looping, camera.orbiting, camera.following, this.scene.mode].join();
    if (state === this.#described) return;
    this.#described = state;
    setPressed("play", this.playing);
    setPressed("loop", this.looping);
    showViews(this);
    setPressed("follow", camera.following);
    byId("scrub").value = frame;
    byId("seconds").textContent = `${(frame * recording.step_seconds).toFixed(1)} s`;
    byId("clock").replaceChildren(element("span", {}, "step "), `${frame} / ${recording.num_steps}`);
    showScores(recording, frame);
    showResult(recording, frame);
    showPanel(recording, frame, selected);
  }
}
