// One part under review: its picture, the verdict that was given, and the keys.

import { address, call } from "../common/api.js";
import { moment } from "../common/format.js";
import { t } from "../common/language.js";
import { linkTo } from "../common/route.js";
import { html, useKeys, useRef, useState } from "../common/view.js";
import { Action, Choice, PartId } from "../common/widgets.js";
import { Ruling } from "../history/findings.js";
import { SIZES_PX, tellingView, useShot } from "../picture/shots.js";
import { Views, Zoomable } from "../picture/zoom.js";
import { BoxEditor, useBoxes } from "./boxes.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Give it the part's id as `key`. Only a part that `isSampled` counts in the estimates. */
export function Bench({ part, labels, isSampled, onReviewed, onSkip, onBack, children }) {
  const [view, setView] = useState(tellingView(part));
  const [tool, setTool] = useState("draw");
  const shot = useShot(part, view, SIZES_PX.zoom);
  const classes = shot?.classes ?? labels;
  const editing = useBoxes(part, view, classes[0]);
  const panel = useKeyButtons(editing);
  const seen = useRef(new Set()).current;
  if (shot?.image) seen.add(view.name);

  async function decide(defective) {
    const boxes = editing.isEdited ? editing.boxes.map(({ view, label, box }) => ({ view, label, box })) : null;
    await call("PUT", address(["inspections", part.id, "review"]), { defective, boxes, sampled: isSampled });
    onReviewed();
  }

  // Nobody can judge a picture that isn't on the screen yet, nor call a part good without having seen all of it.
  const mayDecide = (defective) => shot?.image && (defective || seen.size === part.views.length);
  const decision = (key, name, defective) => html`
    <${Action} data-key=${key} disabled=${!mayDecide(defective)} run=${() => decide(defective)}>
      <kbd>${key}</kbd>
      <b>${t(`review.${name}`)}</b>
      <span class="note">${t(defective ? "review.defective" : "review.good")}</span>
    <//>
  `;
  const nextView = () => setView(part.views[(part.views.indexOf(view) + 1) % part.views.length]);
  return html`
    <div class="inspection">
      <${Zoomable}
        key=${view.name}
        shot=${shot && { ...shot, defects: [] }}
        overlay=${html`<${BoxEditor} editing=${editing} view=${view} isDrawing=${tool === "draw"} />`}
      >
        <${Views} views=${part.views} view=${view} onChoose=${setView} />
        <${Choice}
          options=${[
            ["draw", t("review.draw")],
            ["pan", t("review.pan")],
          ]}
          value=${tool}
          onChoose=${setTool}
        />
      <//>
      <aside class="panel" ref=${panel}>
        <header>
          <a href=${linkTo("part", { id: part.id })}><${PartId} part=${part} /></a>
          <time class="note">${moment(part.created_at)}</time>
        </header>
        <${Ruling} part=${part} />
        <div class="decisions">${decision("C", "confirm", part.reject)}${decision("O", "overrule", !part.reject)}</div>
        <div class="tools">
          <${Key} name="U" onClick=${onBack}>${t("review.back")}<//>
          <${Key} name="S" onClick=${onSkip}>${t("review.skip")}<//>
          ${part.views.length > 1 && html`<${Key} name="V" onClick=${nextView}>${t("review.nextView")}<//>`}
        </div>
        ${part.views.length > 1 && html`<p class="note">${t("review.seen", { seen: seen.size, views: part.views.length })}</p>`}
        <${BoxKeys} editing=${editing} labels=${classes} />
        ${children}
      </aside>
    </div>
  `;
}

/** A key presses the button that shows it, so it too does nothing while that is disabled. */
function useKeyButtons(editing) {
  const panel = useRef();
  useKeys(({ key, shiftKey, repeat }) => {
    const name = key === "Delete" || key === "Backspace" ? "Del" : key.toUpperCase();
    const button = [...panel.current.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === name);
    if (key in ARROWS) editing.nudge(ARROWS[key], shiftKey);
    else if (!repeat) button?.click(); // A key that is held down must not judge parts unseen.
    return key in ARROWS || button;
  });
  return panel;
}

const Key = ({ name, children, onClick, ...rest }) => html`
  <button data-key=${name} disabled=${!onClick} onClick=${onClick} ...${rest}>
    ${name && html`<kbd>${name}</kbd>`}${children}
  </button>
`;

function BoxKeys({ editing: { boxes, chosen, change, addInMiddle, chooseNext, remove }, labels }) {
  const withBox = (press) => (chosen === undefined ? null : press);
  const classKey = (label, index) => html`
    <${Key}
      name=${index < 9 ? String(index + 1) : null}
      aria-pressed=${boxes[chosen]?.label === label}
      onClick=${withBox(() => change(chosen, { label }))}
    >
      ${label}
    <//>
  `;
  return html`
    <section class="box-keys">
      <h3>${t("picture.boxes")}</h3>
      <div class="tools">
        <${Key} name="N" onClick=${addInMiddle}>${t("review.newBox")}<//>
        <${Key} name="B" onClick=${withBox(chooseNext)}>${t("review.nextBox")}<//>
        <${Key} name="Del" onClick=${withBox(remove)}>${t("review.removeBox")}<//>
      </div>
      <div class="tools">${labels.map(classKey)}</div>
      <p class="note">${t("review.arrows")}</p>
    </section>
  `;
}
