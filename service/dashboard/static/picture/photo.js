// A picture with its heat map, zones and boxes. All coordinates are the source image's pixels.

import { percent, share } from "../common/format.js";
import { t } from "../common/language.js";
import { html } from "../common/view.js";

export const ALL_LAYERS = { boxes: true, zones: true, heat: true };

/** Fits a photo into the room there is. `shot` is undefined while it loads. */
export function Mount({ shot, excuse = t("picture.notKept"), ...rest }) {
  return html`
    <div class="mount">
      ${shot?.image ? html`<${Photo} shot=${shot} ...${rest} />` : shot !== undefined && html`<span>${excuse}</span>`}
    </div>
  `;
}

function Photo({ shot: { image, view, zones, defects }, layers = ALL_LAYERS, children, ...rest }) {
  const { width, height, heat } = view;
  return html`
    <div class="photo" style=${{ "--aspect": String(width / height) }} ...${rest}>
      <div class="pixels" ref=${(node) => node && node.firstChild !== image && node.replaceChildren(image)} />
      ${layers.heat && heat && html`<img class="heat" alt="" src=${`data:image/png;base64,${heat}`} />`}
      ${layers.zones && zones.map((zone) => html`<${Zone} zone=${zone} view=${view} />`)}
      ${layers.boxes && defects.map((defect) => html`<${Box} defect=${defect} view=${view} />`)}
      ${children}
    </div>
  `;
}

export const placed = ([x, y], { width, height }) => ({ left: share(x / width), top: share(y / height) });

export function Zone({ zone: { name, polygon, ignore }, view, ...rest }) {
  const highest = polygon.reduce((best, corner) => (corner[1] < best[1] ? corner : best));
  return html`
    <div class="zone" data-ignore=${Boolean(ignore)} ...${rest}>
      <svg viewBox="0 0 ${view.width} ${view.height}" preserveAspectRatio="none">
        <polygon points=${polygon.join(" ")} />
      </svg>
      ${name && html`<span style=${placed(highest, view)}>${name}</span>`}
    </div>
  `;
}

export function Box({ defect: { label, score, box }, view, children, ...rest }) {
  const [x1, y1, x2, y2] = box;
  const style = { ...placed(box, view), width: share((x2 - x1) / view.width), height: share((y2 - y1) / view.height) };
  // These keep the label inside the picture.
  const edges = [
    y1 < 0.07 * view.height && "top",
    y2 > 0.93 * view.height && "bottom",
    x1 > 0.65 * view.width && "right",
  ];
  return html`
    <div class="box" style=${style} data-edges=${edges.filter(Boolean).join(" ")} ...${rest}>
      <span>${label}${score ? ` ${percent(score, 0)}` : ""}</span>
      ${children}
    </div>
  `;
}
