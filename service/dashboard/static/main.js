// Messages only change a little bounded memory; the screen is drawn from it at its own pace.

import { follow } from "./connection.js";
import { showCounts } from "./counts.js";
import { byId } from "./dom.js";
import { paced } from "./pacing.js";
import { showPictures, showPlaceholders } from "./pictures.js";
import { addReject, reloadRejects } from "./rejects.js";
import { showStation } from "./station.js";
import { showLatency, showRate } from "./throughput.js";
import { triggerPart } from "./trigger.js";
import { showVerdict } from "./verdict.js";

const KEPT_PARTS = 60;
const KEPT_STATES = 21; // Ten seconds.
// Any faster, and a busy line would turn the verdict into a red and green strobe.
const REST_MS = 170;

let parts = [];
let states = [];
let live = false;

const cameraNames = () => states.at(-1)?.cameras.map((camera) => camera.name) ?? [];
const drawPictures = paced(REST_MS, (part) => showPictures(part, cameraNames()));

const draw = paced(REST_MS, () => {
  const state = states.at(-1);
  if (!live || !state) return;
  showStation(state);
  showCounts(state);
  showRate(states);
  showLatency(parts, state.deadline_ms);
  showVerdict(parts.at(-1) ?? null);
  showPlaceholders(cameraNames());
  // The warning goes only now that what lies under it is fresh.
  byId("connection-lost").hidden = true;
});

function onVerdict(part) {
  parts = [...parts, part].slice(-KEPT_PARTS);
  if (part.has_preview) drawPictures(part);
  if (part.verdict === "reject") addReject(part);
}

function onMessage(message) {
  message.receivedAt = performance.now();
  if (message.type === "state") states = [...states, message].slice(-KEPT_STATES);
  if (message.type === "verdict") onVerdict(message);
  live = true;
  draw();
}

// Parts may have gone by unseen, so the last verdict that this page knows is no longer the newest.
function onConnected() {
  parts = [];
  states = [];
  byId("pictures").replaceChildren();
  reloadRejects();
}

function onLost() {
  live = false;
  byId("connection-lost").hidden = false;
}

byId("trigger").addEventListener("click", triggerPart);
follow({ onConnected, onMessage, onLost });
