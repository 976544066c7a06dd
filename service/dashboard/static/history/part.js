// All that is known of one inspection.

import { address, useFetched } from "../common/api.js";
import { measure, moment } from "../common/format.js";
import { Icon } from "../common/icons.js";
import { t } from "../common/language.js";
import { goTo, linkTo } from "../common/route.js";
import { may } from "../common/session.js";
import { html } from "../common/view.js";
import { Chip, Facts, IconButton, Pending } from "../common/widgets.js";
import { PartPictures } from "../picture/zoom.js";
import { OnItsLine } from "../plant/page.js";
import { Defects, Ruling } from "./findings.js";

const OTHERS_SHOWN = 10;

export function PartPage({ query: { id = "" } }) {
  const fetched = useFetched(address(["inspections", id || "-"]));
  const part = fetched.value;
  if (!part) return html`<${Pending} of=${fetched} />`;
  const kept = may("GET inspections/{id}/images/{view}") ? part.views.filter((view) => view.image) : [];
  const original = ({ name }) => html`
    <a class="button" download href=${address(["inspections", id, "images", name])}>
      <${Icon} name="download" />
      ${kept.length > 1 ? name : t("part.original")}
    </a>
  `;
  return html`
    <main class="desk part-page">
      <header class="tools">
        <${IconButton}
          icon="left"
          title=${t("part.back")}
          onClick=${() => (history.length > 1 ? history.back() : goTo("history"))}
        />
        <h2>${part.part_id}</h2>
        ${kept.map(original)}
        ${
          kept.length > 0 &&
          may("PUT inspections/{id}/review") &&
          html`<a class="button" href=${linkTo("review", { id })}>${t("part.review")}</a>`
        }
      </header>
      <div class="inspection">
        ${may("GET lines") ? html`<${OnItsLine} part=${part} />` : html`<${PartPictures} key=${id} part=${part} />`}
        <aside class="panel">
          <${Ruling} part=${part} />
          <${Defects} part=${part} />
          <${Record} part=${part} />
          <${Reviews} id=${id} />
          <${Others} part=${part} />
        </aside>
      </div>
    </main>
  `;
}

/** A call about one inspection, where there is such a call. */
const useDetail = (id, name) =>
  useFetched(may(`GET inspections/{id}/${name}`) && address(["inspections", id, name])).value;

function Record({ part }) {
  const ejection = useDetail(part.id, "ejection");
  const facts = {
    time: moment(part.created_at),
    station: part.station,
    lot: part.lot,
    order: part.order,
    recipe: part.recipe,
    model: part.model,
    latency: `${measure(part.latency_ms)} ms`,
    ejected: ejection && moment(ejection.confirmed_at),
    reinspection: part.reinspection && t("part.yes"),
    challenge: part.challenge && t("part.yes"),
    inspection: part.id,
  };
  const own = Object.entries(facts).map(([name, value]) => [t(`part.${name}`), value]);
  const given = Object.entries(part.metadata).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  return html`<${Facts} pairs=${[...own, ...given]} />`;
}

function Reviews({ id }) {
  const reviews = useDetail(id, "reviews");
  const row = ({ created_at, actor, defective, decision, note }) => html`
    <tr>
      <td><time>${moment(created_at)}</time></td>
      <td>${actor}</td>
      <td>
        ${decision && `${t(`review.${decision}`)} · `}${t(defective ? "review.defective" : "review.good")}
        <p class="note">${note}</p>
      </td>
    </tr>
  `;
  return (
    reviews?.length > 0 &&
    html`
      <section>
        <h3>${t("part.reviews")}</h3>
        <table class="plain">${reviews.map(row)}</table>
      </section>
    `
  );
}

function Others({ part: { id, part_id } }) {
  const page = useFetched(address(["inspections"], { part_id, limit: OTHERS_SHOWN })).value;
  const others = page?.items.filter((other) => other.id !== id);
  const row = (other) => html`
    <tr>
      <td>
        <a href=${linkTo("part", { id: other.id })}><time>${moment(other.created_at)}</time></a>
      </td>
      <td><${Chip} verdict=${other.verdict} /></td>
    </tr>
  `;
  return (
    others?.length > 0 &&
    html`
      <section>
        <h3><a href=${linkTo("history", { part_id })}>${t("part.others")}</a></h3>
        <table class="plain">${others.map(row)}</table>
      </section>
    `
  );
}
