// The rules of a whole view or of one zone, a row for each class.

import { t } from "../common/language.js";
import { html } from "../common/view.js";
import { LIMITS, replaced } from "./draft.js";

/** In a zone, a class answers to the general rule unless its row is ticked. */
export function RuleTable({ rows, view, general, onChange }) {
  const row = (own, index) => html`
    <${Row}
      row=${own}
      isInZone=${Boolean(general)}
      hasScale=${Boolean(view.mm_per_px)}
      usualScore=${general?.[index].score || view.thresholds[own.label]?.toFixed(2)}
      onChange=${(changes) => onChange(replaced(rows, index, changes))}
    />
  `;
  return html`
    <table class="rules">
      <thead>
        <tr>${["class", ...LIMITS, "unit"].map((name) => html`<th>${t(`rule.${name}`)}</th>`)}</tr>
      </thead>
      <tbody>${rows.map(row)}</tbody>
    </table>
    <p class="note">${t(general ? "rule.zoneHelp" : "rule.help")}</p>
  `;
}

function Row({ row, isInZone, hasScale, usualScore, onChange }) {
  const isOff = isInZone && !row.isOwn;
  const toleratesSome = row.count || row.longest || row.area;
  const hints = {
    score: usualScore,
    count: toleratesSome ? "∞" : "0",
    ...(toleratesSome && { longest: "∞", area: "∞" }),
  };
  // Not type=number, with which some browsers silently take 1,5 for 15.
  const field = (limit) => html`
    <td>
      <input
        inputmode="decimal"
        aria-label="${row.label}: ${t(`rule.${limit}`)}"
        value=${row[limit]}
        placeholder=${isOff ? "" : hints[limit]}
        disabled=${isOff}
        onInput=${({ target }) => onChange({ [limit]: target.value, isOwn: true })}
      />
    </td>
  `;
  const tick = html`<input type="checkbox" checked=${row.isOwn} onChange=${() => onChange({ isOwn: !row.isOwn })} />`;
  return html`
    <tr>
      <th title=${row.label}>${isInZone ? html`<label class="check">${tick}${row.label}</label>` : row.label}</th>
      ${LIMITS.map(field)}
      <td>
        <select
          aria-label="${row.label}: ${t("rule.unit")}"
          value=${row.unit}
          disabled=${isOff || !hasScale}
          onChange=${({ target }) => onChange({ unit: target.value })}
        >
          <option>mm</option>
          <option>px</option>
        </select>
      </td>
    </tr>
  `;
}
