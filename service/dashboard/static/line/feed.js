// Messages only change a little bounded memory; the screen is drawn from it at its own pace.

import { address, call } from "../common/api.js";
import { paced, sleep } from "../common/pacing.js";
import { store } from "../common/view.js";
import { SIZES_PX, loadShot, tellingView } from "../picture/shots.js";

export const KEPT_PARTS = 60;
const KEPT_REJECTS = 8;
// Any faster, and a busy line would turn the verdict into a red and green strobe.
const REST_MS = 200;
// Each new card costs the station a picture, and nobody reads a strip that moves faster.
const STRIP_REST_MS = 1000;

/** `parts` are the last verdicts, oldest first. */
export const recent = store({ parts: [] });
export const pictures = store({ shots: [] });
export const strip = store({ cards: [] });

let parts = [];
let rejects = [];
let hasCaughtUp = false;

/** What `watchStation` tells of the line. */
export const listener = {
  hear(message) {
    message.receivedAt = performance.now();
    if (message.type === "verdict") hearVerdict(message);
    else if (!hasCaughtUp) catchUp();
    drawRecent();
  },
  // The last verdict that this page knows may no longer be the newest.
  reset() {
    [parts, rejects, hasCaughtUp] = [[], [], false];
    recent.set({ parts });
    pictures.set({ shots: [] });
  },
};

function hearVerdict(part) {
  parts = [...parts, part].slice(-KEPT_PARTS);
  if (part.has_preview) drawPictures(part);
  if (part.verdict === "reject") addRejects([part]);
}

// The record has the rejects that came while the page was not listening. Without it, the feed still fills the strip.
async function catchUp() {
  hasCaughtUp = true;
  const recorded = call("GET", address(["inspections"], { verdict: "reject", limit: KEPT_REJECTS }));
  addRejects((await recorded.catch(() => null))?.items ?? []);
}

function addRejects(added) {
  const unique = new Map([...rejects, ...added].map((part) => [part.id, part]));
  const newestFirst = (first, second) => Date.parse(second.created_at) - Date.parse(first.created_at);
  rejects = [...unique.values()].sort(newestFirst).slice(0, KEPT_REJECTS);
  drawStrip();
}

const drawRecent = paced(REST_MS, () => recent.set({ parts }));

const drawPictures = paced(REST_MS, async (part) => {
  const shots = await Promise.all(part.views.map((view) => loadShot(part, view, SIZES_PX.screen)));
  if (parts.length && shots.some((shot) => shot.image)) pictures.set({ shots });
});

const drawStrip = paced(STRIP_REST_MS, async () => {
  const shown = new Map(strip.get().cards.map((shot) => [shot.part.id, shot]));
  const cards = await Promise.all(
    rejects.map((part) => shown.get(part.id) ?? loadShot(part, tellingView(part), SIZES_PX.thumbnail)),
  );
  // A card must not slip away from under a finger.
  while (document.querySelector(".strip :active")) await sleep(REST_MS);
  strip.set({ cards });
});
