// The recipe version by which a part was judged. A version never changes, so each is fetched once.

import { address, call } from "../common/api.js";
import { may } from "../common/session.js";

const known = new Map();

/** Resolves to a view's `zones`, as a list of `{name, polygon, ignore}`, and its `classes` if the version is known. */
export async function judgingOf(version, view) {
  if (!known.has(version)) known.set(version, fetchViews(version));
  const { zones = {}, classes } = (await known.get(version))?.[view] ?? {};
  return { classes, zones: Object.entries(zones).map(([name, zone]) => ({ name, ...zone })) };
}

async function fetchViews(version) {
  if (!version || !may("GET recipe-versions")) return;
  try {
    return (await call("GET", address(["recipe-versions"], { version })))[0]?.views;
  } catch {
    known.delete(version);
  }
}
