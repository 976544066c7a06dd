// One view of a version: its picture with the zones, and the rules of whichever is chosen.

import { Icon } from "../common/icons.js";
import { t } from "../common/language.js";
import { html, useState } from "../common/view.js";
import { Choice } from "../common/widgets.js";
import { Zoomable } from "../picture/zoom.js";
import { useBackdrop } from "./backdrop.js";
import { MODELS, newZone, replaced } from "./draft.js";
import { Sketch, ZoneShapes } from "./drawing.js";
import { RuleTable } from "./rules.js";

const WHOLE = -1;

export function Editor({ name, view, kin, draft, isLocked, onChange, children }) {
  const [chosen, choose] = useState(WHOLE);
  const [isSketching, setSketching] = useState(false);
  const { shot, another } = useBackdrop(name, kin);
  const { zones } = draft;
  const changeZone = (changes) => onChange({ zones: replaced(zones, chosen, changes) });

  function endSketch(polygon) {
    setSketching(false);
    if (!polygon) return;
    onChange({ zones: [...zones, newZone(polygon, view, zones)] });
    choose(zones.length);
  }

  function removeZone() {
    onChange({ zones: zones.filter((_, index) => index !== chosen) });
    choose(WHOLE);
  }

  const overlay =
    shot?.image &&
    html`
      <${ZoneShapes}
        zones=${zones}
        chosen=${isSketching ? WHOLE : chosen}
        view=${shot.view}
        onChoose=${choose}
        onReshape=${(polygon) => isLocked || changeZone({ polygon })}
      />
      ${isSketching && html`<${Sketch} view=${shot.view} onEnd=${endSketch} />`}
    `;
  const places = [[WHOLE, t("changeover.whole")], ...zones.map((zone, index) => [index, zone.name])];
  return html`
    <div class="editor">
      <${Zoomable} shot=${shot} overlay=${overlay} excuse=${t("changeover.noPicture")}>
        ${children}
        <button disabled=${!another} onClick=${another}>${t("changeover.another")}</button>
      <//>
      <div class="settings">
        <div class="tools">
          <${Choice} options=${places} value=${zones[chosen] ? chosen : WHOLE} onChoose=${choose} />
          <button
            disabled=${isLocked || !shot?.image}
            aria-pressed=${isSketching}
            onClick=${() => setSketching(!isSketching)}
          >
            <${Icon} name="plus" />
            ${t("changeover.draw")}
          </button>
        </div>
        ${isSketching && html`<p class="hint">${t("changeover.drawHelp")}</p>`}
        <fieldset disabled=${isLocked}>
          ${
            zones[chosen]
              ? html`
                  <${ZoneSettings}
                    zone=${zones[chosen]}
                    view=${view}
                    general=${draft.rules}
                    onChange=${changeZone}
                    onRemove=${removeZone}
                  />
                `
              : html`<${ViewSettings} view=${view} draft=${draft} onChange=${onChange} />`
          }
        </fieldset>
      </div>
    </div>
  `;
}

const ViewSettings = ({ view, draft, onChange }) => html`
  <${RuleTable} rows=${draft.rules} view=${view} onChange=${(rules) => onChange({ rules })} />
  <div class="models">
    ${MODELS.map(
      (name) => html`
        <label>
          ${t(`changeover.${name}`)}
          <input
            value=${draft[name]}
            placeholder=${name === "model" ? view.model : t("changeover.noModel")}
            onInput=${({ target }) => onChange({ [name]: target.value })}
          />
        </label>
      `,
    )}
  </div>
  <p class="note">${t("changeover.modelHelp")}</p>
`;

const ZoneSettings = ({ zone, view, general, onChange, onRemove }) => html`
  <div class="tools">
    <input
      aria-label=${t("changeover.name")}
      value=${zone.name}
      onInput=${({ target }) => onChange({ name: target.value })}
    />
    <label class="check">
      <input type="checkbox" checked=${zone.ignore} onChange=${() => onChange({ ignore: !zone.ignore })} />
      ${t("changeover.ignore")}
    </label>
    <button class="danger" onClick=${onRemove}>${t("changeover.remove")}</button>
  </div>
  ${
    zone.ignore
      ? html`<p class="note">${t("changeover.ignoreHelp")}</p>`
      : html`
          <${RuleTable} rows=${zone.rules} view=${view} general=${general} onChange=${(rules) => onChange({ rules })} />
        `
  }
`;
