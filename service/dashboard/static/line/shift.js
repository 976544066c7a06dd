// This shift's figures. They come from the record, so they are right after a restart and on a page that missed parts.

import { address, useFetched } from "../common/api.js";
import { measure, minuteOfDay, share, whole, yieldOf } from "../common/format.js";
import { t } from "../common/language.js";
import { html } from "../common/view.js";
import { Figure } from "../common/widgets.js";
import { KEPT_PARTS, recent } from "./feed.js";

const SHIFT_EVERY_MS = 2000;
const CLASSES_EVERY_MS = 5000;
const CLASS_ROWS = 5;
const TIGHT_SHARE = 0.8;

export function Shift({ deadlineMs }) {
  const shift = useFetched(address(["shift"]), SHIFT_EVERY_MS).value;
  const classes = useFetched(shift && address(["charts", "pareto"], { since: shift.start }), CLASSES_EVERY_MS).value;
  const span = shift && `${minuteOfDay(shift.start)} – ${minuteOfDay(shift.end)}`;
  return html`
    <section class="panel counts">
      <h3>${shift?.shift ? `${t("line.shift", { name: shift.shift })} · ${span}` : t("period.today")}</h3>
      <${Counts} ...${shift} />
    </section>
    <${Pace} shift=${shift} deadlineMs=${deadlineMs} />
    <${Classes} bars=${classes?.bars ?? []} />
  `;
}

export function Counts({ passed, rejected, errors }) {
  const parts = passed === undefined ? null : passed + rejected + errors;
  const count = (verdict, value) => html`
    <${Figure} label=${t(`verdict.${verdict}`)} data-verdict=${value ? verdict : null}>${whole(value)}<//>
  `;
  const characters = 6 + [parts, passed, rejected, errors].map(whole).join("").length;
  return html`
    <dl class="figures" style=${{ "--characters": String(characters) }}>
      <${Figure} label=${t("line.yield")}>${yieldOf(passed, parts)}<//>
      <${Figure} label=${t("line.parts")}>${whole(parts)}<//>
      ${count("pass", passed)}${count("reject", rejected)}${count("error", errors)}
    </dl>
  `;
}

function Pace({ shift, deadlineMs }) {
  const { parts } = recent.use();
  const used = (shift?.p99_latency_ms ?? 0) / deadlineMs;
  return html`
    <section class="panel pace">
      <dl class="figures">
        <${Figure} label=${t("line.rate")} unit=${t("line.perMinute")}>${whole(shift?.parts_per_min)}<//>
        <${Figure} label=${t("line.latency")} unit="ms">${measure(shift?.mean_latency_ms)}<//>
      </dl>
      <${Latencies} parts=${parts} />
      <p class="note">
        <span>${shift?.p99_latency_ms && t("line.mostly", { ms: measure(shift.p99_latency_ms) })}</span>
        <span>${t("line.deadline")} ${whole(deadlineMs)} ms</span>
      </p>
      <div class="meter">
        <i style=${{ width: share(Math.min(used, 1)) }} data-verdict=${used >= TIGHT_SHARE ? "error" : null} />
      </div>
    </section>
  `;
}

function Latencies({ parts }) {
  // One slow part must not flatten all the other bars.
  const fullMs = 2.5 * parts.map((part) => part.latency_ms).sort((first, second) => first - second)[parts.length >> 1];
  const bar = (part) => html`
    <i data-verdict=${part.verdict} style=${{ height: share(Math.min(part.latency_ms / fullMs, 1)) }} />
  `;
  return html`
    <div class="latencies" role="img" aria-label=${t("line.lastParts")} style=${{ "--bars": String(KEPT_PARTS) }}>
      ${parts.map(bar)}
    </div>
  `;
}

function Classes({ bars }) {
  const rest = bars.length > CLASS_ROWS ? bars.slice(CLASS_ROWS - 1) : [];
  const others = {
    label: t("line.more", { count: rest.length }),
    defects: rest.reduce((sum, bar) => sum + bar.defects, 0),
  };
  const rows = rest.length ? [...bars.slice(0, CLASS_ROWS - 1), others] : bars;
  const most = Math.max(...rows.map(({ defects }) => defects));
  const row = ({ label, defects }) => html`
    <li>
      <span>${label}</span>
      <div class="meter"><i style=${{ width: share(defects / most) }} /></div>
      <b class="number">${whole(defects)}</b>
    </li>
  `;
  return html`
    <section class="panel classes">
      <h3>${t("charts.pareto")}</h3>
      ${
        rows.length
          ? html`<ol style=${{ "--rows": String(rows.length) }}>${rows.map(row)}</ol>`
          : html`<p class="empty">${t("charts.noDefects")}</p>`
      }
    </section>
  `;
}
