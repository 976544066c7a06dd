// Review: a sample of passes and rejects, one at a time, and what it says about the line.

import { address, useFetched } from "../common/api.js";
import { percent, whole } from "../common/format.js";
import { Icon } from "../common/icons.js";
import { t } from "../common/language.js";
import { goTo } from "../common/route.js";
import { html, useEffect, useState } from "../common/view.js";
import { Empty, Figure, Pending } from "../common/widgets.js";
import { Filters, scopeOf } from "../history/filters.js";
import { Bench } from "./bench.js";

const BATCH = 20;
const LONGEST_BATCH = 200;

export function ReviewPage({ query: asked, options }) {
  const query = { period: "week", ...asked };
  const scope = scopeOf(query, options);
  if (query.id) return html`<main class="desk review"><${Chosen} id=${query.id} labels=${options.labels} /></main>`;
  return html`
    <main class="desk review">
      <${Filters} query=${query} options=${options}>
        <a class="button" download href=${address(["exports", "dataset.zip"], scope)}>
          <${Icon} name="download" />
          ${t("review.dataset")}
        </a>
      <//>
      <${Queue} key=${JSON.stringify(scope)} scope=${scope} labels=${options.labels} />
    </main>
  `;
}

function Chosen({ id, labels }) {
  const fetched = useFetched(address(["inspections", id]));
  const leave = () => goTo("part", { id });
  if (!fetched.value) return html`<${Pending} of=${fetched} />`;
  return html`
    <${Bench} key=${id} part=${fetched.value} labels=${labels} isSampled=${false} onReviewed=${leave} onBack=${leave}>
      <p class="note">${t("review.chosen")}</p>
    <//>
  `;
}

function Queue({ scope, labels }) {
  const [parts, setParts] = useState([]);
  const [place, setPlace] = useState(0);
  const [skipped, setSkipped] = useState(0);
  const part = parts[place];
  const estimates = useFetched(address(["review", "estimates"], scope));
  // Parts that were skipped stay at the head of the station's queue.
  const batch = useFetched(
    !part && address(["review", "queue"], { ...scope, limit: Math.min(BATCH + skipped, LONGEST_BATCH) }),
  );
  const unseen = batch.value?.items.filter(({ id }) => !parts.some((seen) => seen.id === id)) ?? [];
  useEffect(() => void (unseen.length && setParts([...parts, ...unseen])), [batch.value]);
  const advance = (after) => () => (setPlace(place + 1), after());
  const back = place ? () => setPlace(place - 1) : null;
  const summary = html`<${Estimates} ...${estimates.value} />`;
  if (part) {
    return html`
      <${Bench}
        key=${part.id}
        part=${part}
        labels=${labels}
        isSampled
        onBack=${back}
        onReviewed=${advance(estimates.reload)}
        onSkip=${advance(() => setSkipped(skipped + 1))}
      >
        ${summary}
      <//>
    `;
  }
  if (!batch.value || unseen.length) return html`<${Pending} of=${batch} />`;
  return html`
    <div class="inspection">
      <${Empty} title=${t("review.none")}>
        ${t("review.noneHelp")}
        <div class="tools">
          ${back && html`<button onClick=${back}>${t("review.back")}</button>`}
          <button onClick=${batch.reload}>${t("review.lookAgain")}</button>
        </div>
      <//>
      <aside class="panel">${summary}</aside>
    </div>
  `;
}

function Estimates({ passes, rejects, escape_rate, overkill_rate }) {
  const rate = (name, own) => html`
    <${Figure}
      label=${t(`review.${name}`)}
      title=${t(`review.${name}Help`)}
      note=${own && `${percent(own.lower)} – ${percent(own.upper)}`}
    >
      ${percent(own?.value)}
    <//>
  `;
  const counted = (name, { reviewed, parts, wrong }) => html`
    <p class="note">${t(`review.${name}`, { reviewed: whole(reviewed), parts: whole(parts), wrong: whole(wrong) })}</p>
  `;
  return (
    passes &&
    html`
      <section class="estimates">
        <h3>${t("review.estimates")}</h3>
        <dl class="figures">${rate("escape", escape_rate)}${rate("overkill", overkill_rate)}</dl>
        ${counted("passes", passes)}${counted("rejects", rejects)}
      </section>
    `
  );
}
