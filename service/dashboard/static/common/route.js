// Where the user is. All of it stands in the address, such as #/history?verdict=reject, so any view can be linked to.

import { queryOf } from "./api.js";
import { store } from "./view.js";

function current() {
  const [, page = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = store(current());
export const linkTo = (page, query = {}) => `#/${page}?${queryOf(query)}`.replace(/\?$/, "");
export const goTo = (page, query) => (location.hash = linkTo(page, query));

addEventListener("hashchange", () => route.set(current()));
