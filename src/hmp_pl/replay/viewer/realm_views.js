// The realm viewer's own controls: the overlay, and the population that it is about.

function showOverlay(changes) {
  Object.assign(player.scene, changes);
  player.refresh();
}

for (const overlay of OVERLAYS) byId(`overlay-${overlay}`).addEventListener("click", () => showOverlay({ overlay }));
keys.v = () => showOverlay({ overlay: OVERLAYS[(OVERLAYS.indexOf(player.scene.overlay) + 1) % OVERLAYS.length] });
keys.Escape = () => (player.selected === null ? showOverlay({ focus: null }) : player.set({ selected: null }));

byId("roster").addEventListener("click", (event) => {
  const chosen = event.target.closest("[data-population]")?.dataset.population;
  if (chosen !== undefined) showOverlay({ focus: player.scene.focus === Number(chosen) ? null : Number(chosen) });
});

function showViews({ scene, recording }) {
  for (const overlay of OVERLAYS) setPressed(`overlay-${overlay}`, overlay === scene.overlay);
  recording.populations.forEach((_, index) => setPressed(`population-${index}`, index === scene.focus));
  showOverlayKey(recording, scene);
}
