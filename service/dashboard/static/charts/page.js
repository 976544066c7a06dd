// How the line has been doing.

import { address, useFetched } from "../common/api.js";
import { t } from "../common/language.js";
import { goTo } from "../common/route.js";
import { may } from "../common/session.js";
import { html } from "../common/view.js";
import { Choice, Empty, Pending } from "../common/widgets.js";
import { Filters, refine, scopeOf } from "../history/filters.js";
import { Counts } from "../line/shift.js";
import { Drift } from "./drift.js";
import { DefectMap } from "./map.js";
import { PChart, Pareto, Yield } from "./plots.js";

const STEPS = ["auto", "5min", "hour", "shift", "day"];
const EVERY_MS = 30_000;

export function ChartsPage({ query: asked, options }) {
  const query = { period: "today", step: "auto", ...asked };
  const { step, laney, label } = query;
  const scope = scopeOf(query, options);
  const steps = STEPS.filter((own) => own !== "shift" || options.shifts.length).map((own) => [own, t(`step.${own}`)]);
  const showParts = (narrowing) => goTo("history", { ...query, step: null, laney: null, label: null, ...narrowing });
  const chart = (name, more) => ({ name, url: address(["charts", name], { ...scope, ...more }), showParts });
  return html`
    <main class="desk charts">
      <${Filters} query=${query} options=${options}>
        <${Choice} options=${steps} value=${step} onChoose=${(own) => refine({ step: own })} />
      <//>
      <div class="boards">
        <${Board} title=${t("charts.yield")} Chart=${YieldWithTotals} ...${chart("yield", { step })} />
        <${Board} title=${t("charts.pChart")} Chart=${PChart} ...${chart("p-chart", { step, laney })}>
          <label class="check" title=${t("charts.laneyHelp")}>
            <input type="checkbox" checked=${Boolean(laney)} onChange=${() => refine({ laney: !laney })} />
            ${t("charts.laney")}
          </label>
        <//>
        <${Board} title=${t("charts.pareto")} Chart=${Pareto} ...${chart("pareto")} />
        <${Board} title=${t("charts.map")} Chart=${DefectMap} ...${chart("defect-map", { label })}>
          <select
            aria-label=${t("filter.label")}
            value=${label ?? ""}
            onChange=${({ target }) => refine({ label: target.value })}
          >
            <option value="">${t("filter.any")}</option>
            ${options.labels.map((own) => html`<option value=${own}>${own}</option>`)}
          </select>
        <//>
        ${may("GET drift") && html`<${Drift} />`}
      </div>
    </main>
  `;
}

function Board({ name, title, url, Chart, showParts, children }) {
  const fetched = useFetched(url, EVERY_MS);
  const chart = fetched.value;
  const drawn = () =>
    chart.points?.length || chart.defects
      ? html`<${Chart} chart=${chart} showParts=${showParts} />`
      : html`<${Empty}>${t(chart.points ? "charts.noParts" : "charts.noDefects")}<//>`;
  return html`
    <section class="panel" data-chart=${name}>
      <header>
        <h2>${title}</h2>
        ${children}
      </header>
      ${chart ? drawn() : html`<${Pending} of=${fetched} />`}
    </section>
  `;
}

function YieldWithTotals(given) {
  const total = (name) => given.chart.points.reduce((sum, point) => sum + point[name], 0);
  return html`
    <${Counts} passed=${total("passed")} rejected=${total("rejected")} errors=${total("errors")} />
    <${Yield} ...${given} />
  `;
}
