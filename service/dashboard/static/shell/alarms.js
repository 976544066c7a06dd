// Active alarms, loud until someone has acknowledged them.

import { address, call } from "../common/api.js";
import { timeOfDay } from "../common/format.js";
import { Icon } from "../common/icons.js";
import { t, translated } from "../common/language.js";
import { may } from "../common/session.js";
import { html } from "../common/view.js";
import { Action } from "../common/widgets.js";
import { station } from "./station.js";

/** The alarms of a state, and those of its problems that have none yet. */
export const troublesOf = ({ alarms = [], problems }) => [
  ...alarms,
  ...problems.filter((problem) => !alarms.some(({ message }) => message === problem)).map((message) => ({ message })),
];

export function Alarms() {
  const { state, isLost } = station.use();
  const troubles = state && !isLost ? troublesOf(state) : [];
  if (!troubles.length) return null;
  const isNew = ({ acknowledged_at }) => !acknowledged_at;
  const line = ({ message, raised_at }) => html`
    <li>
      ${translated(message)}${raised_at && html`<time>${t("shell.since", { time: timeOfDay(raised_at) })}</time>`}
    </li>
  `;
  return html`
    <section class="alarms" role="alert" data-acknowledged=${state.alarms?.length > 0 && !state.alarms.some(isNew)}>
      <${Icon} name="error" />
      <ul>${troubles.reverse().map(line)}</ul>
      ${
        state.alarms?.some(isNew) &&
        may("PUT alarms/acknowledgement") &&
        html`<${Action} run=${() => call("PUT", address(["alarms", "acknowledgement"]))}>${t("shell.acknowledge")}<//>`
      }
    </section>
  `;
}
