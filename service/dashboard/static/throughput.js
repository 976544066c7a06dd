// How fast the line runs, and how close it comes to its deadline.

import { partsIn } from "./counts.js";
import { byId, group, setText } from "./dom.js";
import { NOTHING, measure, percent, whole } from "./format.js";

const TIGHT_SHARE = 0.8;

/** `states` are the station's last reports, oldest first. */
export function showRate(states) {
  const [first, last] = [states[0], states.at(-1)];
  const seconds = (last.receivedAt - first.receivedAt) / 1000;
  setText("rate", seconds >= 0.9 ? measure((partsIn(last.counts) - partsIn(first.counts)) / seconds) : NOTHING);
}

export function showLatency(parts, deadlineMs) {
  const latencies = parts.map((part) => part.latency_ms).sort((first, second) => first - second);
  const median = latencies[Math.floor(latencies.length / 2)];
  const slowest = latencies.at(-1) ?? 0;
  setText("latency", parts.length ? measure(median) : NOTHING);
  setText("slowest", parts.length ? `Slowest ${measure(slowest)} ms` : "");
  setText("deadline", deadlineMs ? `Deadline ${whole(deadlineMs)} ms` : "");
  showDeadlineUse(deadlineMs ? slowest / deadlineMs : 0);
  // One slow part must not flatten all the other bars.
  byId("latencies").replaceChildren(...parts.map((part) => bar(part, 2.5 * median)));
}

function showDeadlineUse(share) {
  byId("deadline-used").style.width = percent(Math.min(share, 1));
  byId("deadline-used").classList.toggle("tight", share >= TIGHT_SHARE);
}

function bar(part, fullMs) {
  const node = group("i", "");
  node.dataset.verdict = part.verdict;
  node.style.height = percent(Math.min(part.latency_ms / fullMs, 1));
  return node;
}
