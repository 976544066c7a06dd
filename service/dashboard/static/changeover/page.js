// Every version of every recipe, beside the one that is chosen.

import { address, useFetched } from "../common/api.js";
import { moment } from "../common/format.js";
import { t } from "../common/language.js";
import { linkTo } from "../common/route.js";
import { html, useEffect } from "../common/view.js";
import { Pending, Versioned } from "../common/widgets.js";
import { station } from "../shell/station.js";
import { Version, drafts } from "./version.js";

export function ChangeoverPage({ query }) {
  const fetched = useFetched(address(["recipe-versions"]));
  const versions = fetched.value;
  const liveName = station.use().state?.recipe;
  const live = versions?.find((version) => version.live);
  // The PLC or another screen can change over too.
  useEffect(() => void (live && fetched.reload()), [liveName, query.version]);
  if (!versions) return html`<${Pending} of=${fetched} />`;
  const chosen = query.version ? versions.find(({ version }) => version === query.version) : live;
  return html`
    <main class="desk changeover">
      <${Versions} versions=${versions} chosen=${chosen} />
      ${
        chosen &&
        html`
          <${Version}
            key=${chosen.version}
            version=${chosen}
            versions=${versions}
            step=${query.step}
            onChanged=${fetched.reload}
          />
        `
      }
    </main>
  `;
}

function Versions({ versions, chosen }) {
  const edited = drafts.use();
  const numbers = [...new Set(versions.map(({ number }) => number))].sort((first, second) => first - second);
  const item = (own) => html`
    <a href=${linkTo("changeover", { version: own.version })} aria-current=${own === chosen}>
      <b><${Versioned} name=${own.version} /></b>
      <span class="note">${moment(own.created_at)}<br />${own.actor}</span>
      <${Badges} version=${own} isEdited=${edited[own.version]} />
    </a>
  `;
  const group = (number) => html`
    <h3>${t("changeover.recipe", { number })}</h3>
    ${versions.filter((own) => own.number === number).map(item)}
  `;
  return html`<nav class="panel versions">${numbers.map(group)}</nav>`;
}

function Badges({ version: { live, shadow, current }, isEdited }) {
  const marks = Object.entries({ live, shadow, current: current && !live, unsaved: isEdited }).filter(([, is]) => is);
  return html`
    <span class="badges">
      ${marks.map(([mark]) => html`<span class="badge" data-mark=${mark}>${t(`changeover.${mark}`)}</span>`)}
    </span>
  `;
}
