// A shot is one view of one part with all that is drawn on it, so a picture never meets another part's boxes.

import { address } from "../common/api.js";
import { sleep } from "../common/pacing.js";
import { may } from "../common/session.js";
import { useEffect, useState } from "../common/view.js";
import { judgingOf } from "./recipes.js";

export const SIZES_PX = { thumbnail: 320, screen: 1024, zoom: 8192 };
const TIMEOUT_MS = 10_000;
const RETRY_MS = 150;

/** `image` is a decoded <img>, or null where no picture was kept. */
export async function loadShot(part, view, px) {
  const isKept = (view.image || part.has_preview) && may("GET inspections/{id}/previews/{view}");
  const url = address(["inspections", part.id, "previews", view.name], { px });
  const [image, judging] = await Promise.all([isKept ? fetchTwice(url) : null, judgingOf(part.recipe, view.name)]);
  return { part, view, image, ...judging, defects: part.defects.filter((defect) => defect.view === view.name) };
}

/** Undefined while it loads. */
export function useShot(part, view, px) {
  const [shot, setShot] = useState();
  useEffect(() => {
    let isWanted = true;
    if (view) loadShot(part, view, px).then((loaded) => isWanted && setShot(loaded));
    return () => (isWanted = false);
  }, [part?.id, view?.name]);
  return shot?.part.id === part?.id && shot?.view.name === view?.name ? shot : undefined;
}

/** The view that shows why the part did not pass. */
export const tellingView = (part) => part.views.find(({ name }) => name === part.defects[0]?.view) ?? part.views[0];

// A picture can be stored a moment after its verdict was told.
const fetchTwice = (url) =>
  fetchImage(url)
    .catch(() => sleep(RETRY_MS).then(() => fetchImage(url)))
    .catch(() => null);

async function fetchImage(url) {
  // Few pictures are asked for twice, so caching them would only wear the panel's disk.
  const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  const image = Object.assign(new Image(), {
    src: URL.createObjectURL(await response.blob()),
    alt: "",
    draggable: false,
  });
  try {
    await image.decode();
    return image;
  } finally {
    URL.revokeObjectURL(image.src);
  }
}
