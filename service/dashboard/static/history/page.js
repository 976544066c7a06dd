// Every inspection, newest first.

import { address, useFetched } from "../common/api.js";
import { measure, moment, whole } from "../common/format.js";
import { Icon } from "../common/icons.js";
import { t, translated } from "../common/language.js";
import { goTo, linkTo } from "../common/route.js";
import { html } from "../common/view.js";
import { Chip, Empty, IconButton, PartId, Pending, Versioned } from "../common/widgets.js";
import { Filters, SCOPE, refine, scopeOf } from "./filters.js";

const NAMES = ["part_id", "verdict", "label", "camera", ...SCOPE];
const PAGE_ROWS = 50;
const EXPORTS = { csv: "CSV", jsonl: "JSON Lines" };

export function HistoryPage({ query: asked, options }) {
  const query = { period: "all", ...asked };
  const scope = scopeOf(query, options, NAMES);
  // The cursors that led here, so that the way back is known.
  const trail = query.trail?.split(" ") ?? [];
  const url = address(["inspections"], { ...scope, limit: PAGE_ROWS, cursor: trail.at(-1) });
  const page = useFetched(url);
  const download = ([suffix, name]) => html`
    <a class="button" download href=${address(["exports", `inspections.${suffix}`], scope)}>
      <${Icon} name="download" />
      ${name}
    </a>
  `;
  return html`
    <main class="desk history">
      <${Filters} query=${query} options=${options} names=${NAMES} />
      <section class="panel">
        ${page.value ? html`<${Rows} key=${url} parts=${page.value.items} />` : html`<${Pending} of=${page} />`}
        <footer class="tools">
          ${Object.entries(EXPORTS).map(download)}
          <span class="note">${t("history.zone", { zone: options.time_zone })}</span>
          <span class="spacer" />
          <button onClick=${() => (trail.length ? refine({}) : page.reload())}>${t("history.newest")}</button>
          <${Pager} trail=${trail} page=${page.value} />
        </footer>
      </section>
    </main>
  `;
}

function Pager({ trail, page }) {
  const turnTo = (cursors) => () => refine({ trail: cursors.join(" ") });
  const before = trail.length * PAGE_ROWS;
  return html`
    ${
      page?.items.length > 0 &&
      html`<span class="note number">${whole(before + 1)} – ${whole(before + page.items.length)}</span>`
    }
    <${IconButton}
      icon="left"
      title=${t("history.newer")}
      disabled=${!trail.length}
      onClick=${turnTo(trail.slice(0, -1))}
    />
    <${IconButton}
      icon="right"
      title=${t("history.older")}
      disabled=${!page?.next}
      onClick=${turnTo([...trail, page?.next])}
    />
  `;
}

function Rows({ parts }) {
  if (!parts.length) return html`<${Empty} title=${t("history.none")}>${t("history.noneHelp")}<//>`;
  const hasStations = Boolean(parts[0].station);
  const row = (part) => html`
    <tr onClick=${() => goTo("part", { id: part.id })}>
      <td><time>${moment(part.created_at)}</time></td>
      ${hasStations && html`<td>${part.station}</td>`}
      <td><a href=${linkTo("part", { id: part.id })}><${PartId} part=${part} /></a></td>
      <td><${Chip} verdict=${part.verdict} /></td>
      <td>${part.reasons.map(translated).join("; ")}</td>
      <td>${part.lot}</td>
      <td><${Versioned} name=${part.recipe} /></td>
      <td class="number">${measure(part.latency_ms)} ms</td>
    </tr>
  `;
  const heads = ["time", ...(hasStations ? ["station"] : []), "id", "verdict", "reasons", "lot", "recipe", "latency"];
  return html`
    <div class="scrolling">
      <table class="list">
        <thead>
          <tr>${heads.map((name) => html`<th data-column=${name}>${t(`part.${name}`)}</th>`)}</tr>
        </thead>
        <tbody>${parts.map(row)}</tbody>
      </table>
    </div>
  `;
}
