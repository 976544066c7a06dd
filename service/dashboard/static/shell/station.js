// What the station says about itself, for every page.

import { address } from "../common/api.js";
import { loadSession } from "../common/session.js";
import { store } from "../common/view.js";
import { follow } from "./connection.js";

export const station = store({ state: null, isLost: false });

/**
 * Follows the station until the returned function is called. A `listener` gets every message, verdicts too, and is
 * reset whenever some may have gone by unseen.
 */
export function watchStation(listener) {
  return follow(address(["live"], { verdicts: String(Boolean(listener)) }), {
    onConnected() {
      listener?.reset();
      if (station.get().isLost) loadSession();
    },
    onMessage(message) {
      listener?.hear(message);
      if (message.type === "state") station.set({ state: message, isLost: false });
    },
    onLost() {
      if (!station.get().isLost) listener?.reset();
      station.set({ isLost: true });
    },
    onClosed: loadSession,
  });
}
