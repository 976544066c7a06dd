// What going live would change, setting by setting.

import { NOTHING } from "../common/format.js";
import { t } from "../common/language.js";
import { html } from "../common/view.js";
import { LIMITS, MODELS, draftOf } from "./draft.js";

const UNITS = { shortest: "", longest: "", area: "²" };

export function Differences({ from, to }) {
  const [before, after] = [from, to].map((version) => new Map(settingsOf(version)));
  const names = [...new Set([...after.keys(), ...before.keys()])].filter(
    (name) => (before.get(name) ?? null) !== (after.get(name) ?? null),
  );
  const row = (name) => html`
    <tr>
      <td>${name}</td>
      <td>${before.get(name) ?? NOTHING}</td>
      <td>${after.get(name) ?? NOTHING}</td>
    </tr>
  `;
  if (!names.length) return html`<p class="note">${t("changeover.same")}</p>`;
  return html`
    <table class="differences">
      <thead>
        <tr>${["setting", "before", "after"].map((name) => html`<th>${t(`changeover.${name}`)}</th>`)}</tr>
      </thead>
      <tbody>${names.map(row)}</tbody>
    </table>
  `;
}

function* settingsOf(version) {
  if (version.deadline_ms) yield [t("line.deadline"), `${version.deadline_ms} ms`];
  for (const [view, { rules, zones }] of Object.entries(draftOf(version))) {
    yield* MODELS.map((name) => [`${view} › ${t(`changeover.${name}`)}`, version.views[view][name]]);
    yield* limitsOf(view, rules);
    for (const zone of zones) {
      const place = `${view} › ${zone.name}`;
      const heeded = zone.rules.filter((row) => row.isOwn).map((row) => row.label);
      yield [place, zone.ignore ? t("changeover.ignore") : heeded.join(", ")];
      const corners = zone.polygon.map((corner) => `(${corner.join(", ")})`);
      yield [`${place} › ${t("changeover.corners")}`, corners.join(" ")];
      yield* limitsOf(place, zone.rules);
    }
  }
}

function* limitsOf(place, rows) {
  for (const row of rows) {
    for (const limit of LIMITS.filter((own) => row[own])) {
      const unit = limit in UNITS ? ` ${row.unit}${UNITS[limit]}` : "";
      yield [`${place} › ${row.label} › ${t(`rule.${limit}`)}`, row[limit] + unit];
    }
  }
}
