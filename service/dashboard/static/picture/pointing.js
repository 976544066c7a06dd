// From the pointer to the picture's pixels.

export const within = (value, least, most) => Math.min(Math.max(value, least), most);

export function pixelAt({ clientX, clientY, target }, { width, height }, photo = target.closest(".photo")) {
  const frame = photo.getBoundingClientRect();
  const along = (offset, length, pixels) => Math.round(pixels * within(offset / length, 0, 1));
  return [along(clientX - frame.left, frame.width, width), along(clientY - frame.top, frame.height, height)];
}

/** From a `pointerdown` until the pointer lets go, calls `onMove(here, start)`. */
export function drag(event, view, onMove) {
  const photo = event.target.closest(".photo");
  const start = pixelAt(event, view, photo);
  const held = new AbortController();
  const options = { signal: held.signal };
  event.stopPropagation();
  addEventListener("pointermove", (move) => onMove(pixelAt(move, view, photo), start), options);
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => held.abort(), options);
}
