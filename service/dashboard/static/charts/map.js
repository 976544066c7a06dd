// Where on the part defects fall: a grid of counts over a recent picture of each view.

import { whole } from "../common/format.js";
import { html } from "../common/view.js";
import { Mount } from "../picture/photo.js";
import { SIZES_PX, useShot } from "../picture/shots.js";

export function DefectMap({ chart: { grid, views } }) {
  const most = Math.max(...views.flatMap(({ cells }) => cells.map((cell) => cell.defects)));
  return html`
    <div class="maps">
      ${views.map((own) => html`<${ViewMap} key=${own.view} grid=${grid} most=${most} ...${own} />`)}
    </div>
    <p class="scale note">1<i />${whole(most)}</p>
  `;
}

function ViewMap({ view: name, width, height, example, cells, grid, most }) {
  const view = { name, width: width ?? 1, height: height ?? 1 };
  const shot = useShot({ id: example, has_preview: Boolean(example), defects: [] }, view, SIZES_PX.screen);
  const cell = ({ column, row, defects }) => html`
    <rect x=${column} y=${row} width="1" height="1" style=${{ "--share": String(Math.sqrt(defects / most)) }}>
      <title>${defects}</title>
    </rect>
  `;
  return html`
    <figure>
      <${Mount} shot=${shot && { ...shot, image: shot.image ?? document.createElement("div") }}>
        <svg viewBox="0 0 ${grid} ${grid}" preserveAspectRatio="none" shape-rendering="crispEdges">
          ${cells.map(cell)}
        </svg>
        <span>${name}</span>
      <//>
    </figure>
  `;
}
