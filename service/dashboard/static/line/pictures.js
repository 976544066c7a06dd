// The large pictures and the strip of rejects. Not every part has a picture, so each is captioned with its own.

import { timeOfDay } from "../common/format.js";
import { t, translated } from "../common/language.js";
import { html } from "../common/view.js";
import { Chip } from "../common/widgets.js";
import { Mount } from "../picture/photo.js";
import { pictures, strip } from "./feed.js";

export function Pictures({ cameras, onOpen }) {
  const { shots } = pictures.use();
  const names = cameras.length ? cameras.map(({ name }) => name) : [t("line.upload")];
  const waiting = (name) => html`
    <figure class="panel">
      <figcaption><h3>${name}</h3></figcaption>
      <${Mount} shot=${null} excuse=${t("line.noPicture")} />
    </figure>
  `;
  const taken = (shot) => html`
    <figure class="panel">
      <figcaption>
        <h3>${shot.view.name}</h3>
        <b>${shot.part.part_id}</b>
        <${Chip} verdict=${shot.part.verdict} />
      </figcaption>
      <${Mount} shot=${shot} excuse=${t("line.noPicture")} onClick=${() => shot.view.image && onOpen(shot.part.id)} />
    </figure>
  `;
  const figures = shots.length ? shots.map(taken) : names.map(waiting);
  return html`
    <section class="pictures" style=${{ "--columns": String(Math.ceil(Math.sqrt(figures.length))) }}>
      ${figures}
    </section>
  `;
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
      <b>${part.part_id}</b>
      <span>${classes || translated(part.reasons[0])}</span>
      <time>${timeOfDay(part.created_at)}</time>
    </button>
  `;
}
