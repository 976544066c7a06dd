// The newest verdict, to be read from three metres: by its colour, its sign and its word.

import { ago } from "../common/format.js";
import { Icon } from "../common/icons.js";
import { t, translated } from "../common/language.js";
import { html } from "../common/view.js";
import { PartId } from "../common/widgets.js";
import { recent } from "./feed.js";

const REASON_LINES = 2;

export function Verdict({ isReady }) {
  const part = recent.use().parts.at(-1);
  // A station that cannot inspect must not look green.
  if (!part || (!isReady && part.verdict === "pass")) {
    return html`
      <section class="panel verdict idle" data-well=${isReady}>
        ${t(isReady ? "line.waiting" : "shell.notReady")}
      </section>
    `;
  }
  const reasons = part.verdict === "pass" ? [t("line.allClear")] : part.reasons.map(translated);
  const more = reasons.length - REASON_LINES;
  return html`
    <section class="panel verdict" data-verdict=${part.verdict}>
      <strong>
        <${Icon} name=${part.verdict} />
        ${t(`verdict.${part.verdict}`)}
      </strong>
      <div class="part">
        <${PartId} part=${part} />
        <span>${ago(performance.now() - part.receivedAt)}</span>
      </div>
      <ul>${reasons.slice(0, REASON_LINES).map((reason) => html`<li>${reason}</li>`)}</ul>
      ${more > 0 && html`<span class="more">${t("line.more", { count: more })}</span>`}
    </section>
  `;
}
