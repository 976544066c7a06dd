// What stands around every page: the tabs, the alarms, and the warning that the screen is out of date.

import { ChangeoverPage } from "../changeover/page.js";
import { ChartsPage } from "../charts/page.js";
import { address, useFetched } from "../common/api.js";
import { setTimeZone } from "../common/format.js";
import { t } from "../common/language.js";
import { route } from "../common/route.js";
import { may } from "../common/session.js";
import { html, useEffect } from "../common/view.js";
import { Failure, Pending, failure } from "../common/widgets.js";
import { HistoryPage } from "../history/page.js";
import { PartPage } from "../history/part.js";
import { listener } from "../line/feed.js";
import { LinePage } from "../line/page.js";
import { PlantPage, watchPlant } from "../plant/page.js";
import { ReviewPage } from "../review/page.js";
import { Alarms } from "./alarms.js";
import { Header } from "./header.js";
import { station, watchStation } from "./station.js";

/** A page is offered where the call that it `needs` exists and is open to the user. */
const PAGES = {
  line: { Page: LinePage, needs: "WS live", isWatched: true },
  plant: { Page: PlantPage, needs: "GET lines", isWatched: true },
  history: { Page: HistoryPage, needs: "GET inspections" },
  part: { Page: PartPage, needs: "GET inspections/{id}", under: "history" },
  charts: { Page: ChartsPage, needs: "GET charts/yield" },
  review: { Page: ReviewPage, needs: "PUT inspections/{id}/review" },
  changeover: { Page: ChangeoverPage, needs: "GET recipe-versions" },
};
const OPTIONS_EVERY_MS = 60_000;

export function Shell() {
  const { page: asked, query } = route.use();
  const offered = Object.keys(PAGES).filter((name) => may(PAGES[name].needs));
  const name = offered.includes(asked) ? asked : offered[0];
  const { Page, isWatched, under } = PAGES[name];
  // What the filters can choose from, and the plant's time zone.
  const options = useFetched(address(["filters"]), OPTIONS_EVERY_MS);
  setTimeZone(options.previous?.time_zone);
  useEffect(() => (may("WS live") ? watchStation(name === "line" ? listener : null) : watchPlant()), [name === "line"]);
  useEffect(() => {
    failure.set({ message: null });
    if (options.value) options.reload();
  }, [name]);
  return html`
    <${Header} tabs=${offered.filter((own) => !PAGES[own].under)} current=${under ?? name} />
    <${Lost} isLarge=${isWatched} />
    <${Alarms} />
    ${
      options.previous || isWatched
        ? html`<${Page} query=${query} options=${options.previous} />`
        : html`<${Pending} of=${options} />`
    }
    <${Failure} />
  `;
}

function Lost({ isLarge }) {
  if (!station.use().isLost) return null;
  return html`
    <div class="lost ${isLarge ? "large" : ""}" role="alert">
      <strong>${t("shell.lost")}</strong>
      ${t("shell.outOfDate")}
    </div>
  `;
}
