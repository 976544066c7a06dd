// A picture to look into: wheel, two fingers or the buttons zoom, and each layer can be taken off.

import { t } from "../common/language.js";
import { html, useLayoutEffect, useRef, useState } from "../common/view.js";
import { Choice, IconButton } from "../common/widgets.js";
import { ALL_LAYERS, Mount } from "./photo.js";
import { SIZES_PX, tellingView, useShot } from "./shots.js";

const MOST_ZOOM = 32;

/** Give it the part's id as `key`, so that each part starts whole and on its telling view. */
export function PartPictures({ part }) {
  const [view, setView] = useState(tellingView(part));
  const shot = useShot(part, view, SIZES_PX.zoom);
  return html`
    <${Zoomable} key=${view?.name} shot=${view ? shot : null}>
      <${Views} views=${part.views} view=${view} onChoose=${setView} />
    <//>
  `;
}

export function Views({ views, view, onChoose }) {
  const options = views.map((own) => [own, own.name]);
  return views.length > 1 && html`<${Choice} options=${options} value=${view} onChoose=${onChoose} />`;
}

/** `overlay` lies on the picture and zooms with it. What it marks as `.drawing` takes the pointer for itself. */
export function Zoomable({ shot, overlay, excuse, children }) {
  const [layers, setLayers] = useState(ALL_LAYERS);
  const [stage, zoom] = useZoom();
  const present = { boxes: shot?.defects.length, zones: shot?.zones.length, heat: shot?.view.heat };
  const toggle = (name) => html`
    <label class="check">
      <input
        type="checkbox"
        checked=${layers[name]}
        onChange=${() => setLayers({ ...layers, [name]: !layers[name] })}
      />
      ${t(`picture.${name}`)}
    </label>
  `;
  return html`
    <div class="zoomable">
      <div class="window">
        <div class="stage" ref=${stage}><${Mount} shot=${shot} layers=${layers} excuse=${excuse}>${overlay}<//></div>
      </div>
      <div class="tools">
        ${children}
        ${
          shot?.image &&
          Object.keys(layers)
            .filter((name) => present[name])
            .map(toggle)
        }
        <div class="tools zooming">
          <${IconButton}
            icon="minus"
            title=${t("picture.out")}
            disabled=${!shot?.image}
            onClick=${() => zoom.current.zoomOut({ animate: false })}
          />
          <${IconButton}
            icon="plus"
            title=${t("picture.in")}
            disabled=${!shot?.image}
            onClick=${() => zoomIn(zoom.current, stage.current)}
          />
          <${IconButton}
            icon="fit"
            title=${t("picture.fit")}
            disabled=${!shot?.image}
            onClick=${() => zoom.current.reset({ animate: false })}
          />
        </div>
      </div>
    </div>
  `;
}

/** Towards a defect, if one is in sight: the middle of a picture is rarely what someone wants to see. */
function zoomIn(zoom, stage) {
  const frame = stage.parentElement.getBoundingClientRect();
  const offsetOf = (box) => {
    const { x, y, width, height } = box.getBoundingClientRect();
    return [x + width / 2 - frame.x - frame.width / 2, y + height / 2 - frame.y - frame.height / 2];
  };
  const offsets = [...stage.querySelectorAll(".box")].map(offsetOf);
  const [right, down] = offsets.find(([x, y]) => 2 * Math.abs(x) < frame.width && 2 * Math.abs(y) < frame.height) ?? [
    0, 0,
  ];
  const [{ x, y }, scale] = [zoom.getPan(), zoom.getScale()];
  zoom.zoomIn({ animate: false });
  // Panzoom measures the page to keep the picture in its frame, so the new size must be drawn first.
  requestAnimationFrame(() => zoom.pan(x - right / scale, y - down / scale));
}

function useZoom() {
  const [stage, zoom] = [useRef(), useRef()];
  useLayoutEffect(() => {
    const node = stage.current;
    const options = { minScale: 1, maxScale: MOST_ZOOM, step: 0.6, contain: "outside", excludeClass: "drawing" };
    zoom.current = Panzoom(node, { ...options, cursor: "", animate: false });
    node.parentElement.addEventListener("wheel", zoom.current.zoomWithWheel);
    // Lines and labels keep their size on the screen.
    node.addEventListener("panzoomchange", ({ detail }) => node.style.setProperty("--zoom", detail.scale));
    return zoom.current.destroy;
  }, []);
  return [stage, zoom];
}
