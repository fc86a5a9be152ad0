// The battle viewer's own controls.

byId("view-top").addEventListener("click", () => player.aim({ orbiting: false }));
byId("view-orbit").addEventListener("click", () => player.aim({ orbiting: true }));
keys.v = () => player.aim({ orbiting: !player.camera.orbiting });

function showViews({ camera }) {
  setPressed("view-top", !camera.orbiting);
  setPressed("view-orbit", camera.orbiting);
}
