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
        <span class="spacer" />
        <${IconButton}
          icon="minus"
          title=${t("picture.out")}
          disabled=${!shot?.image}
          onClick=${() => zoom.current.zoomOut()}
        />
        <${IconButton}
          icon="plus"
          title=${t("picture.in")}
          disabled=${!shot?.image}
          onClick=${() => zoom.current.zoomIn()}
        />
        <${IconButton}
          icon="fit"
          title=${t("picture.fit")}
          disabled=${!shot?.image}
          onClick=${() => zoom.current.reset()}
        />
      </div>
    </div>
  `;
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
