// What several pages are built from.

import { Icon } from "./icons.js";
import { t } from "./language.js";
import { html, store, useLayoutEffect, useRef, useState } from "./view.js";

export const failure = store({ message: null });

/** Runs `work`, and shows why if it fails. */
export async function attempt(work) {
  failure.set({ message: null });
  try {
    await work();
  } catch ({ message }) {
    failure.set({ message });
  }
}

/** A button that calls the station, and can't be pressed again meanwhile. */
export function Action({ run, disabled, children, ...rest }) {
  const [isBusy, setBusy] = useState(false);
  async function press() {
    setBusy(true);
    await attempt(run);
    setBusy(false);
  }
  return html`
    <button type="button" aria-busy=${isBusy} disabled=${disabled || isBusy} onClick=${press} ...${rest}>
      ${children}
    </button>
  `;
}

export const IconButton = ({ icon, title, ...rest }) => html`
  <button type="button" class="square" title=${title} aria-label=${title} ...${rest}><${Icon} name=${icon} /></button>
`;

export const Chip = ({ verdict }) => html`<span class="chip" data-verdict=${verdict}>${t(`verdict.${verdict}`)}</span>`;

/** A version such as ring@31639405e7ab, with the weight on its name. */
export function Versioned({ name }) {
  const [, own, digest] = name.match(/^(.*?)(@[^@]*)?$/s);
  return html`<span title=${name}>${own}<span class="digest">${digest}</span></span>`;
}

/** Where there is no room for all of it, its end stays: that is where serial numbers differ. */
export const PartId = ({ part }) =>
  html`<b class="part-id" title=${part.part_id}><bdi dir="ltr">${part.part_id}</bdi></b>`;

export const Lamp = ({ well, children }) => html`<span class="lamp" data-well=${well}>${children}</span>`;

export const Figure = ({ label, unit, note, children, ...rest }) => html`
  <div class="figure" ...${rest}>
    <dt>${label}</dt>
    <dd>${children}${unit && html`<small>${unit}</small>`}</dd>
    ${note && html`<dd class="note">${note}</dd>`}
  </div>
`;

/** Pairs of a name and a value. Those without a value are left out. */
export const Facts = ({ pairs }) => html`
  <dl class="facts">
    ${pairs.map(
      ([name, value]) =>
        value &&
        html`
          <dt>${name}</dt>
          <dd>${value}</dd>
        `,
    )}
  </dl>
`;

export const Empty = ({ title, children }) => html`
  <div class="empty">
    <strong>${title}</strong>
    ${children}
  </div>
`;

/** Stands in for a value of `useFetched` that isn't there. */
export function Pending({ of: { error, reload } = {} }) {
  if (!error) return html`<div class="empty" aria-busy="true"><span class="spinner" /></div>`;
  return html`<${Empty} title=${error.message}><button onClick=${reload}>${t("shell.retry")}</button><//>`;
}

/** One of a few. `options` are pairs of a value and its label. */
export function Choice({ options, value, onChoose }) {
  const button = ([own, label]) => html`
    <button type="button" aria-pressed=${own === value} onClick=${() => onChoose(own)}>${label}</button>
  `;
  return html`<div class="choice" role="group">${options.map(button)}</div>`;
}

export function Dialog({ title, onClose, children, ...rest }) {
  const node = useRef();
  useLayoutEffect(() => node.current.showModal(), []);
  return html`
    <dialog ref=${node} class="panel" onClose=${onClose} ...${rest}>
      <header>
        <h2>${title}</h2>
        <${IconButton} icon="close" title=${t("shell.close")} onClick=${onClose} />
      </header>
      ${children}
      <${Failure} />
    </dialog>
  `;
}

export function Failure() {
  const { message } = failure.use();
  const dismiss = () => failure.set({ message: null });
  if (!message) return null;
  return html`
    <div class="failure" role="alert">
      <${Icon} name="error" />
      <span>${message}</span>
      <${IconButton} icon="close" title=${t("shell.close")} onClick=${dismiss} />
    </div>
  `;
}
