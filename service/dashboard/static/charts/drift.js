// What the drift alarms watch, against what the station has learnt as normal.

import { address, call, useFetched } from "../common/api.js";
import { percent, precise } from "../common/format.js";
import { t } from "../common/language.js";
import { may } from "../common/session.js";
import { html } from "../common/view.js";
import { Action, Empty, Lamp, Pending } from "../common/widgets.js";

const EVERY_MS = 5000;

export function Drift() {
  const drift = useFetched(address(["drift"]), EVERY_MS);
  const relearn = () => call("PUT", address(["drift", "baseline"])).then(drift.reload);
  return html`
    <section class="panel drift">
      <header>
        <h2>${t("drift.title")}</h2>
        ${
          drift.value?.has_baseline &&
          may("PUT drift/baseline") &&
          html`<${Action} run=${relearn}>${t("drift.relearn")}<//>`
        }
      </header>
      ${drift.value ? html`<${Measures} ...${drift.value} />` : html`<${Pending} of=${drift} />`}
    </section>
  `;
}

function Measures({ has_baseline, measures }) {
  if (!measures.length) return html`<${Empty}>${t(has_baseline ? "drift.waiting" : "drift.learning")}<//>`;
  function row({ kind, subject, baseline, recent, tolerance, drifting }) {
    const shown = kind === "reject_rate" ? percent : precise;
    return html`
      <tr>
        <td><${Lamp} well=${!drifting}>${t(`drift.${kind}`, { subject })}<//></td>
        <td class="note">${shown(baseline)} ± ${shown(tolerance)}</td>
        <td class="number">${shown(recent)}</td>
      </tr>
    `;
  }
  return html`
    <div class="scrolling">
      <table class="plain">
        <thead>
          <tr>
            <th />
            <th>${t("drift.normal")}</th>
            <th>${t("drift.now")}</th>
          </tr>
        </thead>
        <tbody>${measures.map(row)}</tbody>
      </table>
    </div>
  `;
}
