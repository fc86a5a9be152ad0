// Starts playing.

const packed = byId("packed").textContent;
byId("notice").textContent = "";
if (packed) {
  try {
    player.load(await unpack(packed));
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) player.seek(0);
  } catch (error) {
    byId("notice").textContent = `This replay cannot be shown; the file is damaged or the browser too old (${error.message}).`;
  }
} else {
  playLive(player);
}
