// The filters that history, charts and review share. Their values stand in the page's address.

import { instantOf, moment } from "../common/format.js";
import { t } from "../common/language.js";
import { goTo, linkTo, route } from "../common/route.js";
import { html } from "../common/view.js";

const DAYS_BACK = { today: 0, week: 6, month: 29 };
const PERIODS = ["all", ...Object.keys(DAYS_BACK), "days", "times"];
const BOUNDS = { days: ["first_day", "last_day"], times: ["since", "until"] };
const OPTIONS = { station: "stations", shift: "shifts", recipe: "recipes", label: "labels", camera: "cameras" };
const VERDICTS = ["pass", "reject", "error"];

export const SCOPE = ["station", "shift", "recipe", "lot"];

/** The API's parameters for the period in `query`, and for the filters that `names` lists. */
export function scopeOf(query, { today }, names = SCOPE) {
  const given = [...(BOUNDS[query.period] ?? []), ...names].map((name) => [name, query[name]]);
  const back = DAYS_BACK[query.period];
  const first_day = back >= 0 ? new Date(Date.parse(today) - back * 86_400_000).toISOString().slice(0, 10) : null;
  return { first_day, ...Object.fromEntries(given) };
}

/** A change of any filter leads back to the first page of results. */
export const refine = (changes) => goTo(route.get().page, { ...route.get().query, trail: null, ...changes });

export function Filters({ query, options, names = SCOPE, children }) {
  const choices = (name) => (name === "verdict" ? VERDICTS : options[OPTIONS[name]]);
  // One station, or no shifts, leaves nothing to choose.
  const useful = names.filter((name) => query[name] || !(choices(name)?.length <= (name === "station" ? 1 : 0)));
  const field = (name) => html`
    <${choices(name) ? Select : Text} name=${name} value=${query[name] ?? ""} choices=${choices(name)} />
  `;
  const bound = (name) => html`<${query.period === "days" ? Day : Time} name=${name} value=${query[name]} />`;
  const { page, query: asked } = route.get();
  return html`
    <form class="filters" onSubmit=${(event) => event.preventDefault()}>
      <label>
        ${t("filter.period")}
        <select value=${query.period} onChange=${({ target }) => refine({ period: target.value })}>
          ${PERIODS.map((period) => html`<option value=${period}>${t(`period.${period}`)}</option>`)}
        </select>
      </label>
      ${BOUNDS[query.period]?.map(bound)} ${useful.map(field)}
      ${
        Object.keys(asked).some((name) => name !== "trail") &&
        html`<a class="button quiet" href=${linkTo(page)}>${t("filter.clear")}</a>`
      }
      <span class="spacer" />
      ${children}
    </form>
  `;
}

const Field = ({ name, children }) => html`<label data-name=${name}>${t(`filter.${name}`)}${children}</label>`;

function Select({ name, value, choices }) {
  const option = (own) => html`<option value=${own}>${name === "verdict" ? t(`verdict.${own}`) : own}</option>`;
  return html`
    <${Field} name=${name}>
      <select value=${value} onChange=${({ target }) => refine({ [name]: target.value })}>
        <option value="">${t("filter.any")}</option>
        ${[...new Set([...choices, value])].filter(Boolean).map(option)}
      </select>
    <//>
  `;
}

// Drawing the page again must not undo what is half typed, so a field gets a value only when the address has a new one.
function Input({ name, value = "", toQuery = (text) => text, ...rest }) {
  const show = (node) => node && node.dataset.shown !== value && (node.value = node.dataset.shown = value);
  function change({ target }) {
    if (!target.validity.valid) return;
    target.dataset.shown = target.value;
    refine({ [name]: target.value && toQuery(target.value) });
  }
  return html`<${Field} name=${name}><input ref=${show} onChange=${change} ...${rest} /><//>`;
}

const Text = ({ name, value }) => html`
  <${Input} name=${name} value=${value} type="search" placeholder=${t("filter.any")} />
`;
const Day = (given) => html`<${Input} type="date" min="1970-01-01" max="9000-01-01" ...${given} />`;

function Time({ name, value }) {
  const wall = Date.parse(value) ? moment(value).slice(0, 16).replace(" ", "T") : "";
  return html`
    <${Input}
      type="datetime-local"
      min="1970-01-02T00:00"
      max="9000-01-01T00:00"
      name=${name}
      value=${wall}
      toQuery=${instantOf}
    />
  `;
}
