// Fetches pictures from the station, one at a time for each camera.

import { sleep } from "./pacing.js";

const TIMEOUT_MS = 3000;
const RETRY_MS = 150;

const lastRequests = new Map();

/** Resolves to a decoded <img>, or to null when the picture is gone. */
export function loadPreview(inspectionId, viewName) {
  const url = `/api/v1/inspections/${encodeURIComponent(inspectionId)}/previews/${encodeURIComponent(viewName)}`;
  const turn = lastRequests.get(viewName) ?? Promise.resolve();
  const request = turn.then(() => fetchTwice(url));
  lastRequests.set(viewName, request);
  return request;
}

// A picture can be stored a moment after its verdict was told.
async function fetchTwice(url) {
  const image = await fetchImage(url);
  if (image) return image;
  await sleep(RETRY_MS);
  return fetchImage(url);
}

async function fetchImage(url) {
  try {
    // No picture is asked for again later, so caching them would only wear the panel's disk.
    const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
    const body = await response.blob();
    return response.ok ? await decode(body) : null;
  } catch {
    return null;
  }
}

async function decode(blob) {
  const image = new Image();
  image.src = URL.createObjectURL(blob);
  try {
    await image.decode();
    return image;
  } finally {
    URL.revokeObjectURL(image.src);
  }
}
