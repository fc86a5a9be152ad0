// Mouse and touch on the field: tap to select, drag to pan or orbit, and wheel or pinch to zoom.

const TAP_PIXELS = 6;

function listenForGestures(scene, { onTap, onChange }) {
  const { canvas, camera } = scene;
  const pointers = new Map();
  const where = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };
  const gap = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  let dragged = false;

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, where(event));
    dragged = pointers.size > 1 || event.button !== 0;
  });

  canvas.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), where(event)];
    if (!from) {
      canvas.style.cursor = scene.unitAt(to.x, to.y) === null ? "" : "pointer";
      return;
    }
    dragged ||= gap(from, to) > TAP_PIXELS;
    if (!dragged) return;
    pointers.set(event.pointerId, to);
    const [right, down] = [to.x - from.x, to.y - from.y];
    const other = [...pointers.values()].find((pointer) => pointer !== to);
    if (other) {
      camera.pan(right / 2, down / 2);
      camera.zoom((gap(to, other) || 1) / (gap(from, other) || 1), (to.x + other.x) / 2, (to.y + other.y) / 2);
    } else if (camera.orbiting && event.buttons === 1 && !event.shiftKey) {
      camera.orbit(right, down);
    } else {
      camera.pan(right, down);
    }
    onChange();
  });

  canvas.addEventListener("pointerup", (event) => {
    const { x, y } = where(event);
    if (pointers.delete(event.pointerId) && !dragged) onTap(scene.unitAt(x, y));
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { x, y } = where(event);
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    camera.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.0015)), x, y); // a trackpad's pinch holds Ctrl
    onChange();
  }, { passive: false });
}
