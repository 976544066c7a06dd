// Who is logged in, and which calls are open to them here.

import { address, call } from "./api.js";
import { store } from "./view.js";

/** `user` is undefined until the station has answered, and null for a stranger. */
export const session = store({ routes: [] });

/** `route` is a method and a path below /api/v1, such as "PUT recipes/active". */
export const may = (route) => session.get().routes.includes(route.replace(" ", " /api/v1/"));

/** Also after each break of the connection, which a revoked token or an upgrade of the station may have caused. */
export async function loadSession() {
  const known = session.get();
  const fresh = await call("GET", address(["session"]), undefined, AbortSignal.timeout(20_000)).catch(() => known);
  if (known.version && fresh.version !== known.version) location.reload();
  if (fresh !== known) session.set(fresh);
  return session.get();
}

addEventListener("loggedout", () => session.set({ user: null }));
