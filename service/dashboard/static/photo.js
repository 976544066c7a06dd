// A picture and its boxes are built as one element, so they can never belong to different parts.

import { group, label } from "./dom.js";
import { percent } from "./format.js";
import { loadPreview } from "./previews.js";

/** Resolves to one view of a part with its defects boxed, or to null when there is no picture. */
export async function loadPhoto(part, view) {
  const image = view && part.has_preview ? await loadPreview(part.id, view.name) : null;
  if (!image) return null;
  image.alt = `Part ${part.part_id}, ${view.name}`;
  const boxes = part.defects.filter((defect) => defect.view === view.name).map((defect) => box(defect, view));
  const photo = group("div", "photo", image, ...boxes);
  photo.style.setProperty("--aspect", view.width / view.height);
  return photo;
}

/** Fits a photo into the room there is, or says why there is none. */
export function mount(photo, excuse = "No picture") {
  return group("div", "mount", photo ?? label("span", "", excuse));
}

function box(defect, { width, height }) {
  const [x1, y1, x2, y2] = defect.box;
  const node = group("div", "box", label("span", "", `${defect.label} ${Math.round(100 * defect.score)}%`));
  Object.assign(node.style, {
    left: percent(x1 / width),
    top: percent(y1 / height),
    width: percent((x2 - x1) / width),
    height: percent((y2 - y1) / height),
  });
  // These keep the label inside the picture.
  node.classList.toggle("at-top", y1 < 0.07 * height);
  node.classList.toggle("at-bottom", y2 > 0.93 * height);
  node.classList.toggle("at-right", x1 > 0.65 * width);
  return node;
}
