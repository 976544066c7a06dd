// The station's totals. They come from its state, so they are right even if this page missed verdicts.

import { byId, group, label, setText } from "./dom.js";
import { NOTHING, percent, whole } from "./format.js";

const CLASS_ROWS = 6;

export const partsIn = (counts) => counts.pass + counts.reject + counts.error;

export function showCounts({ counts, defects }) {
  const parts = partsIn(counts);
  setText("count-parts", whole(parts));
  byId("counts").style.setProperty("--characters", whole(parts).length);
  for (const verdict of ["pass", "reject", "error"]) {
    setText(`count-${verdict}`, whole(counts[verdict]));
    byId(`count-${verdict}`).classList.toggle("zero", counts[verdict] === 0);
  }
  // Rounded down, so that 100.0 means that every part passed.
  setText("yield", parts ? (Math.floor((1000 * counts.pass) / parts) / 10).toFixed(1) : NOTHING);
  showClasses(ranked(defects));
}

function ranked(defects) {
  const rows = Object.entries(defects).sort(([, first], [, second]) => second - first);
  if (rows.length <= CLASS_ROWS) return rows;
  const rest = rows.splice(CLASS_ROWS - 1);
  return [...rows, [`${rest.length} others`, rest.reduce((sum, [, count]) => sum + count, 0)]];
}

function showClasses(rows) {
  const most = Math.max(1, ...rows.map(([, count]) => count));
  byId("defects").style.setProperty("--rows", rows.length);
  byId("defects").replaceChildren(...rows.map(([name, count]) => classRow(name, count, most)));
}

function classRow(name, count, most) {
  const bar = group("div", "");
  bar.style.width = percent(count / most);
  return group("li", "", label("span", "", name), group("div", "meter", bar), label("b", "", whole(count)));
}
