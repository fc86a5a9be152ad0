// Connects the controls that every viewer has.

const player = new Player();
window.player = player; // for scripts that drive the page, such as one that takes screenshots

const clicks = {
  play: () => player.togglePlay(),
  back: () => player.step(-1),
  forward: () => player.step(1),
  loop: () => player.set({ looping: !player.looping }),
  follow: () => player.aim({ following: !player.camera.following }),
};
const keys = {
  " ": clicks.play,
  ArrowLeft: clicks.back,
  ArrowRight: clicks.forward,
  Home: () => player.seek(0),
  End: () => player.seek(Infinity),
  Escape: () => player.set({ selected: null }),
  l: clicks.loop,
  f: clicks.follow,
};

for (const [id, act] of Object.entries(clicks)) byId(id).addEventListener("click", act);
byId("scrub").addEventListener("input", (event) => player.seek(Number(event.target.value)));

document.addEventListener("keydown", (event) => {
  const act = keys[event.key];
  const taken = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select");
  if (!act || taken || !player.recording) return;
  event.preventDefault();
  act();
});

document.querySelector("aside").addEventListener("click", (event) => {
  const id = event.target.closest("[data-unit]")?.dataset.unit;
  if (id !== undefined) player.set({ selected: id === "" ? null : Number(id) });
});

listenForGestures(player.scene, { onTap: (selected) => player.set({ selected }), onChange: () => player.refresh() });
new ResizeObserver(() => player.resize()).observe(byId("scene"));
