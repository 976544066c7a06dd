// A part's verdict with its reasons and defects.

import { percent, whole } from "../common/format.js";
import { Icon } from "../common/icons.js";
import { t, translated } from "../common/language.js";
import { html } from "../common/view.js";

export const Ruling = ({ part }) => html`
  <section class="ruling" data-verdict=${part.verdict}>
    <strong>
      <${Icon} name=${part.verdict} />
      ${t(`verdict.${part.verdict}`)}
    </strong>
    <ul>${part.reasons.map((reason) => html`<li>${translated(reason)}</li>`)}</ul>
  </section>
`;

export function Defects({ part: { defects } }) {
  const row = ({ label, score, view, box: [x1, y1, x2, y2] }) => html`
    <tr>
      <td>${label}</td>
      <td>${view}</td>
      <td>${percent(score, 0)}</td>
      <td>${whole(x2 - x1)} × ${whole(y2 - y1)} px</td>
    </tr>
  `;
  return (
    defects.length > 0 &&
    html`
      <table class="plain">
        <thead>
          <tr>${["defect", "view", "score", "size"].map((name) => html`<th>${t(`part.${name}`)}</th>`)}</tr>
        </thead>
        <tbody>${defects.map(row)}</tbody>
      </table>
    `
  );
}
