// Which station this is, and whether it is well.

import { byId, label, setText } from "./dom.js";
import { NOTHING, atMost, timeOfDay } from "./format.js";

const ALARM_LINES = 3;

export function showStation(state) {
  document.title = `${state.station} · Flawline`;
  document.body.classList.toggle("not-ready", !state.ready);
  setText("station", state.station);
  setText("readiness", state.ready ? "Ready" : "Not ready");
  setText("recipe", state.recipe ?? NOTHING);
  setText("model", state.model ?? NOTHING);
  byId("readiness").dataset.well = state.ready;
  byId("trigger").hidden = !state.can_trigger;
  byId("log-out").hidden = !state.needs_token;
  byId("cameras").replaceChildren(...(state.cameras.length ? state.cameras.map(cameraLamp) : [uploadsOnly()]));
  showAlarms(state);
}

function cameraLamp({ name, ready, problem }) {
  const lamp = label("li", "lamp", `Camera ${name}: ${ready ? "ready" : (problem ?? "not ready")}`);
  lamp.dataset.well = ready;
  return lamp;
}

const uploadsOnly = () => label("li", "lamp", "No cameras: this station judges uploads");

function showAlarms({ alarms, problems }) {
  const raised = alarms.map((alarm) => `${alarm.message} (since ${timeOfDay(alarm.raised_at)})`);
  const lines = atMost(ALARM_LINES, [...raised, ...problems]);
  // A screen reader announces every change to this list.
  if (byId("alarms").textContent === lines.join("")) return;
  byId("alarms").replaceChildren(...lines.map((line) => label("li", "", line)));
}
