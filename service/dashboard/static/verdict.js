// The newest verdict, large.

import { byId, label, setText } from "./dom.js";
import { age, atMost } from "./format.js";

const REASON_LINES = 3;

/** `part` is null until the first verdict of a connection. */
export function showVerdict(part) {
  byId("newest").dataset.verdict = part?.verdict ?? "";
  setText("verdict", part?.verdict.toUpperCase() ?? "Waiting for a part");
  setText("part-id", part?.part_id ?? "");
  setText("part-age", part ? age(performance.now() - part.receivedAt) : "");
  byId("reasons").replaceChildren(...atMost(REASON_LINES, part?.reasons ?? []).map((line) => label("li", "", line)));
}
