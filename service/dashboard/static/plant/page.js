// The plant's overview: a tile for each line.

import { address, call } from "../common/api.js";
import { moment, share, whole, yieldOf } from "../common/format.js";
import { t, translated } from "../common/language.js";
import { sleep } from "../common/pacing.js";
import { linkTo } from "../common/route.js";
import { html, store } from "../common/view.js";
import { Empty, Figure, Lamp, Pending, Versioned } from "../common/widgets.js";
import { troublesOf } from "../shell/alarms.js";
import { station } from "../shell/station.js";

const EVERY_MS = 1000;
const PATIENCE_MS = 4000;

const plant = store({ lines: null });

/** Follows the plant until the returned function is called. It has no feed, so it is asked. */
export function watchPlant() {
  let isWanted = true;
  (async () => {
    while (isWanted) {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      const state = await fetch("/readyz", { signal })
        .then((answer) => answer.json())
        .catch(() => null);
      const lines = await call("GET", address(["lines"]), undefined, signal).catch(() => null);
      if (lines) plant.set({ lines });
      station.set({ isLost: !lines, ...(state?.problems && { state }) });
      await sleep(EVERY_MS);
    }
  })();
  return () => (isWanted = false);
}

export function PlantPage() {
  const { lines } = plant.use();
  if (!lines) return html`<${Pending} />`;
  if (!lines.length) return html`<${Empty} title=${t("plant.none")}>${t("plant.noneHelp")}<//>`;
  return html`<main class="desk plant">${lines.map((line) => html`<${Tile} key=${line.name} ...${line} />`)}</main>`;
}

/** A station names its own address, and only a web address may become a link. */
const linkOn = (url, page, query) => /^https?:\/\//.test(url) && url.replace(/\/*$/, "/") + linkTo(page, query);

function Tile({ name, url, online, seen_at, waiting, last_hour, state }) {
  const parts = last_hour.pass + last_hour.reject + last_hour.error;
  const troubles = online
    ? troublesOf(state).map(({ message }) => translated(message))
    : [t("plant.lastSeen", { time: moment(seen_at) })];
  const slice = (verdict) => html`
    <i data-verdict=${verdict} style=${{ width: share(last_hour[verdict] / parts || 0) }} />
  `;
  const screen = linkOn(url, "line");
  return html`
    <section class="panel tile" data-online=${online} data-troubled=${troubles.length > 0}>
      <header>
        <h2>${name}</h2>
        <${Lamp} well=${online && state.ready}>
          ${t(online ? (state.ready ? "shell.ready" : "shell.notReady") : "plant.silent")}
        <//>
      </header>
      <p><${Versioned} name=${state.recipe} /></p>
      <dl class="figures">
        <${Figure} label=${t("plant.yield")}>${yieldOf(last_hour.pass, parts)}<//>
        <${Figure} label=${t("line.parts")}>${whole(parts)}<//>
        <${Figure} label=${t("verdict.reject")}>${whole(last_hour.reject)}<//>
      </dl>
      <div class="meter">${["pass", "reject", "error"].map(slice)}</div>
      <ul>${troubles.map((trouble) => html`<li>${trouble}</li>`)}</ul>
      <footer class="tools">
        ${screen && html`<a href=${screen}>${t("plant.screen")}</a>`}
        ${["history", "charts"].map(
          (page) => html`<a href=${linkTo(page, { station: name })}>${t(`page.${page}`)}</a>`,
        )}
        <span class="spacer" />
        ${waiting > 0 && html`<span class="note">${t("plant.waiting", { count: whole(waiting) })}</span>`}
      </footer>
    </section>
  `;
}

/** In place of a part's pictures, which stay on its station. */
export function OnItsLine({ part }) {
  const link = linkOn(plant.use().lines?.find(({ name }) => name === part.station)?.url, "part", { id: part.id });
  return html`
    <${Empty} title=${t("plant.pictures")}>
      ${link && html`<a class="button" href=${link}>${t("plant.openThere", part)}</a>`}
    <//>
  `;
}
