// Two ways to see what a version would do before it goes live: on stored images, and in the shadow of the live one.

import { address, call, useFetched } from "../common/api.js";
import { whole } from "../common/format.js";
import { Icon } from "../common/icons.js";
import { t, translated } from "../common/language.js";
import { may } from "../common/session.js";
import { html, useState } from "../common/view.js";
import { Action, Chip, Choice, Empty, Figure, Pending } from "../common/widgets.js";
import { PartDialog } from "../history/dialog.js";

const TRIAL_SIZES = [100, 500, 1000];
const SHADOW_EVERY_MS = 2000;

export function Trial({ version: { version }, result, onResult }) {
  const [limit, setLimit] = useState(TRIAL_SIZES[0]);
  const run = async () => onResult(await call("POST", address(["trials"]), { version, limit }));
  return html`
    <div class="tools">
      <${Action} class="primary" disabled=${!may("POST trials")} run=${run}>${t("trial.run")}<//>
      <span class="note">${t("trial.newest")}</span>
      <${Choice} options=${TRIAL_SIZES.map((size) => [size, whole(size)])} value=${limit} onChoose=${setLimit} />
    </div>
    ${
      result
        ? html`<${Comparison} ...${result} gap="missing" />`
        : html`<${Empty} title=${t("trial.title")}>${t("trial.help")}<//>`
    }
  `;
}

export function Shadow({ version: { version, live }, onSwitched }) {
  const shadow = useFetched(address(["shadow"]), SHADOW_EVERY_MS);
  if (!shadow.value) return html`<${Pending} of=${shadow} />`;
  const isOn = shadow.value.version === version;
  async function flip() {
    await call("PUT", address(["shadow"]), { version: isOn ? null : version });
    shadow.reload();
    onSwitched();
  }
  return html`
    <div class="tools">
      <${Action} class=${isOn ? "" : "primary"} disabled=${!may("PUT shadow") || (live && !isOn)} run=${flip}>
        ${t(isOn ? "shadow.stop" : "shadow.start")}
      <//>
      ${live && !isOn && html`<span class="note">${t("shadow.isLive")}</span>`}
    </div>
    ${
      isOn
        ? html`<${Comparison} ...${shadow.value} gap="skipped" />`
        : html`<${Empty} title=${t("shadow.title")}>${t("shadow.help")}<//>`
    }
  `;
}

/** `gap` names why parts are `missing`. */
function Comparison({ inspected, missing, changed, changes, gap }) {
  const [opened, open] = useState(null);
  const passing = changes.filter((change) => change.would_be === "pass").length;
  const stopped = changes.filter((change) => change.was === "pass").length;
  const row = ({ id, part_id, was, would_be, reasons }) => html`
    <tr key=${id} onClick=${() => open(id)}>
      <td><button class="link">${part_id}</button></td>
      <td class="change">
        <${Chip} verdict=${was} />
        <${Icon} name="right" />
        <${Chip} verdict=${would_be} />
      </td>
      <td>${reasons.map(translated).join("; ")}</td>
    </tr>
  `;
  return html`
    <dl class="figures">
      <${Figure} label=${t("trial.inspected")}>${whole(inspected)}<//>
      <${Figure} label=${t("trial.passing")} data-verdict=${passing ? "error" : null}>${whole(passing)}<//>
      <${Figure} label=${t("trial.stopped")} data-verdict=${stopped ? "reject" : null}>${whole(stopped)}<//>
      <${Figure} label=${t(`trial.${gap}`)}>${whole(missing)}<//>
    </dl>
    ${
      changed > changes.length &&
      html`<p class="hint">${t("trial.cut", { count: whole(changed), shown: whole(changes.length) })}</p>`
    }
    ${
      changes.length
        ? html`
            <div class="scrolling">
              <table class="list changes">
                <thead>
                  <tr>
                    <th>${t("part.id")}</th>
                    <th>${t("trial.change")}</th>
                    <th>${t("trial.reasons")}</th>
                  </tr>
                </thead>
                <tbody>${changes.map(row)}</tbody>
              </table>
            </div>
          `
        : html`<${Empty} title=${t(inspected ? "trial.same" : "trial.nothing")} />`
    }
    ${opened && html`<${PartDialog} id=${opened} onClose=${() => open(null)} />`}
  `;
}
