// Zones on a picture: a click for each corner draws one, and the chosen one's corners can be dragged.

import { t } from "../common/language.js";
import { html, useKeys, useState } from "../common/view.js";
import { Zone, placed } from "../picture/photo.js";
import { drag, pixelAt } from "../picture/pointing.js";

export function ZoneShapes({ zones, chosen, view, onChoose, onReshape }) {
  const polygon = zones[chosen]?.polygon ?? [];
  const move = (index) => (event) =>
    drag(event, view, (here) => onReshape(polygon.map((old, own) => (own === index ? here : old))));
  const shape = (zone, index) => html`
    <${Zone} zone=${zone} view=${view} data-chosen=${index === chosen} onClick=${() => onChoose(index)} />
  `;
  return html`
    ${zones.map(shape)}
    ${polygon.map(
      (corner, index) => html`<i class="handle drawing" style=${placed(corner, view)} onPointerDown=${move(index)} />`,
    )}
  `;
}

/** Ends with `onEnd(polygon)`, or with `onEnd(null)` when it is given up. */
export function Sketch({ view, onEnd }) {
  const [corners, setCorners] = useState([]);
  const [pointer, setPointer] = useState(null);
  const close = () => corners.length >= 3 && onEnd(corners);
  const keys = { Enter: close, Escape: () => onEnd(null), Backspace: () => setCorners(corners.slice(0, -1)) };
  useKeys(({ key }) => key in keys && (keys[key](), true));
  const handle = (corner, index) => html`
    <i
      class="handle drawing"
      title=${index ? null : t("changeover.closeZone")}
      style=${placed(corner, view)}
      onClick=${index ? null : close}
    />
  `;
  return html`
    ${
      corners.length > 0 &&
      html`<${Zone} zone=${{ polygon: [...corners, pointer ?? corners.at(-1)] }} view=${view} data-chosen />`
    }
    <div
      class="sheet drawing"
      onClick=${(event) => setCorners([...corners, pixelAt(event, view)])}
      onPointerMove=${(event) => setPointer(pixelAt(event, view))}
    />
    ${corners.map(handle)}
  `;
}
