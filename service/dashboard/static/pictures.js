// The large pictures. Not every part has one, so each is captioned with its own part and verdict.

import { byId, group, label } from "./dom.js";
import { loadPhoto, mount } from "./photo.js";

export async function showPictures(part, cameraNames) {
  const names = viewNames(part, cameraNames);
  const views = names.map((name) => part.views.find((view) => view.name === name));
  const photos = await Promise.all(views.map((view) => loadPhoto(part, view)));
  if (!photos.some(Boolean)) return;
  arrange(names.map((name, index) => figure(name, mount(photos[index]), partCaption(part))));
}

/** Empty frames, for as long as no picture has come. */
export function showPlaceholders(cameraNames) {
  if (byId("pictures").querySelector(".photo")) return;
  const names = cameraNames.length ? cameraNames : ["upload"];
  arrange(names.map((name) => figure(name, mount(null, "No picture yet"), [])));
}

// A camera whose picture is missing keeps its place; an upload stands alone.
function viewNames(part, cameraNames) {
  const names = part.views.map((view) => view.name);
  return names.every((name) => cameraNames.includes(name)) ? cameraNames : names;
}

function partCaption(part) {
  const chip = label("span", "chip", part.verdict);
  chip.dataset.verdict = part.verdict;
  return [label("span", "id", part.part_id), chip];
}

function figure(name, picture, caption) {
  return group("figure", "panel", group("figcaption", "", label("h2", "", name), ...caption), picture);
}

function arrange(figures) {
  byId("pictures").style.setProperty("--columns", Math.ceil(Math.sqrt(figures.length)));
  byId("pictures").replaceChildren(...figures);
}
