// The large pictures and the strip of rejects. Not every part has a picture, so pictures name their own part.

import { timeOfDay } from "../common/format.js";
import { t, translated } from "../common/language.js";
import { html } from "../common/view.js";
import { Chip, PartId } from "../common/widgets.js";
import { Mount } from "../picture/photo.js";
import { pictures, strip } from "./feed.js";

export function Pictures({ cameras, onOpen }) {
  const { shots } = pictures.use();
  const part = shots[0]?.part;
  const names = viewNames(shots, cameras);
  function tile(name) {
    const shot = shots.find(({ view }) => view.name === name) ?? null;
    return html`
      <figure onClick=${() => shot?.view.image && onOpen(part.id)}>
        <${Mount} shot=${shot} excuse=${t("line.noPicture")} />
        <figcaption>${name}</figcaption>
      </figure>
    `;
  }
  return html`
    <section class="panel pictures">
      <header>
        ${part ? html`<${PartId} part=${part} /><${Chip} verdict=${part.verdict} />` : html`<h3>${t("line.pictures")}</h3>`}
      </header>
      <div style=${{ "--columns": String(Math.ceil(Math.sqrt(names.length))) }}>${names.map(tile)}</div>
    </section>
  `;
}

// A camera whose picture is missing keeps its place.
function viewNames(shots, cameras) {
  const [seen, known] = [shots.map(({ view }) => view.name), cameras.map(({ name }) => name)];
  if (!seen.every((name) => known.includes(name))) return seen;
  return known.length ? known : [""];
}

export function Strip({ onOpen }) {
  const { cards } = strip.use();
  return html`
    <section class="strip">
      <h3>${t("line.rejects")}</h3>
      ${
        cards.length
          ? html`<div>${cards.map((shot) => html`<${Card} key=${shot.part.id} shot=${shot} onOpen=${onOpen} />`)}</div>`
          : html`<p class="empty">${t("line.noRejects")}</p>`
      }
    </section>
  `;
}

function Card({ shot, shot: { part }, onOpen }) {
  const classes = [...new Set(part.defects.map(({ label }) => label))].join(", ");
  return html`
    <button class="panel card" onClick=${() => onOpen(part.id)}>
      <${Mount} shot=${shot} excuse=${t("line.noPicture")} layers=${{ boxes: true }} />
      <${PartId} part=${part} />
      <span>${classes || translated(part.reasons[0])}</span>
      <time>${timeOfDay(part.created_at)}</time>
    </button>
  `;
}
