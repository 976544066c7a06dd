// The strip of the last rejects.

import { byId, group, label } from "./dom.js";
import { timeOfDay } from "./format.js";
import { paced } from "./pacing.js";
import { loadPhoto, mount } from "./photo.js";

const LENGTH = 8;
// Each new card costs the station a picture request, and nobody reads a strip that moves faster.
const REST_MS = 700;

let rejects = [];
let cards = new Map();

const draw = paced(REST_MS, async () => {
  const entries = rejects.map(async (part) => [part.id, cards.get(part.id) ?? (await loadCard(part))]);
  cards = new Map(await Promise.all(entries));
  byId("rejects").replaceChildren(...cards.values());
});

export function addReject(part) {
  rejects = [part, ...rejects.filter(({ id }) => id !== part.id)].slice(0, LENGTH);
  draw();
}

/** Starts over from the record, which has the rejects that came while the page was not connected. */
export async function reloadRejects() {
  rejects = [];
  const recorded = await recordedRejects();
  const missed = recorded.filter((part) => !rejects.some(({ id }) => id === part.id));
  rejects = [...rejects, ...missed.map((part) => ({ ...part, has_preview: true }))].slice(0, LENGTH);
  draw();
}

async function recordedRejects() {
  try {
    const response = await fetch(`/api/v1/inspections?verdict=reject&limit=${LENGTH}`);
    return response.ok ? (await response.json()).items : [];
  } catch {
    return []; // The live feed still fills the strip.
  }
}

async function loadCard(part) {
  const view = part.views.find(({ name }) => name === part.defects[0]?.view) ?? part.views[0];
  const classes = [...new Set(part.defects.map((defect) => defect.label))].join(", ");
  const card = group(
    "li",
    "panel",
    mount(await loadPhoto(part, view)),
    label("span", "id", part.part_id),
    label("span", "why", classes || part.reasons[0]),
    label("time", "", timeOfDay(part.created_at)),
  );
  card.title = [part.part_id, ...part.reasons].join("\n");
  return card;
}
