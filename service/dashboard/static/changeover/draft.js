// A version's views while they are being edited. Numbers stay as typed, and the station reads them.

import { t } from "../common/language.js";

/** A rule's keys in the config file, for each unit. */
const KEYS = {
  mm: {
    score: "min_score",
    shortest: "min_length_mm",
    count: "max_count",
    longest: "max_length_mm",
    area: "max_area_mm2",
  },
  px: {
    score: "min_score",
    shortest: "min_length_px",
    count: "max_count",
    longest: "max_length_px",
    area: "max_area_px2",
  },
};
export const MODELS = ["model", "anomaly_model"];
export const LIMITS = Object.keys(KEYS.mm);

const mapped = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

export const replaced = (list, index, changes) =>
  list.map((item, own) => (own === index ? { ...item, ...changes } : item));

/** For each view `{model, anomaly_model, rules, zones}`, where rules are a row for every class. */
export const draftOf = (version) =>
  mapped(version.views, (view) => ({
    model: view.model,
    anomaly_model: view.anomaly_model ?? "",
    rules: rowsOf(view.rules, view),
    zones: Object.entries(view.zones).map(([name, { polygon, ignore, rules }]) => ({
      name,
      polygon,
      ignore: Boolean(ignore),
      rules: rowsOf(rules ?? {}, view),
    })),
  }));

/** It tolerates nothing, until the engineer says otherwise. */
export function newZone(polygon, view, others) {
  const names = [...others, null].map((_, index) => t("changeover.zoneName", { number: index + 1 }));
  const name = names.find((free) => !others.some((zone) => zone.name === free));
  return { name, polygon, ignore: false, rules: rowsOf({}, view).map((row) => ({ ...row, isOwn: true })) };
}

function rowsOf(rules, { classes, mm_per_px }) {
  return classes.map((label) => {
    const isOwn = Object.hasOwn(rules, label);
    const rule = isOwn ? rules[label] : {};
    const statesPx = Object.entries(rule).some(([key, value]) => key.includes("_px") && value !== null);
    const unit = statesPx || !mm_per_px ? "px" : "mm";
    return { label, isOwn, unit, ...mapped(KEYS[unit], (key) => String(rule[key] ?? "")) };
  });
}

/** As the API takes it. */
export function viewsOf(draft) {
  return mapped(draft, ({ model, anomaly_model, rules, zones }) => {
    const twin = zones.find((zone, index) => zones.findIndex(({ name }) => name.trim() === zone.name.trim()) < index);
    if (twin) throw new Error(t("changeover.twinZones", twin));
    const zoneOf = ({ name, polygon, ignore, rules }) => [
      name.trim(),
      { polygon, ignore, rules: ignore ? {} : rulesOf(rules) },
    ];
    const models = mapped({ model, anomaly_model }, (text) => text.trim() || null);
    return { ...models, rules: rulesOf(rules), zones: Object.fromEntries(zones.map(zoneOf)) };
  });
}

function rulesOf(rows) {
  // A Chinese keyboard types full-width digits.
  const typed = (row) => LIMITS.map((limit) => [KEYS[row.unit][limit], row[limit].normalize("NFKC").trim()]);
  const ruleOf = (row) => [row.label, Object.fromEntries(typed(row).filter(([, text]) => text))];
  return Object.fromEntries(rows.filter((row) => row.isOwn).map(ruleOf));
}
