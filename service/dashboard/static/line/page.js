// The operator's screen.

import { html, useEffect, useState } from "../common/view.js";
import { Pending } from "../common/widgets.js";
import { PartDialog } from "../history/dialog.js";
import { station } from "../shell/station.js";
import { Controls, RecipeDialog } from "./controls.js";
import { Pictures, Strip } from "./pictures.js";
import { Shift } from "./shift.js";
import { Verdict } from "./verdict.js";

const LEFT_ALONE_MS = 60_000;
const SIGNS_OF_LIFE = ["pointerdown", "pointermove", "wheel", "keydown"];

export function LinePage() {
  const { state, isLost } = station.use();
  const [dialog, open] = useState(null);
  const close = () => open(null);
  useClosing(dialog, close);
  if (!state) return html`<${Pending} />`;
  const openPart = (id) => open(html`<${PartDialog} id=${id} onClose=${close} />`);
  return html`
    <main class="line">
      <${Pictures} cameras=${state.cameras} onOpen=${openPart} />
      <${Verdict} isReady=${state.ready} />
      <${Shift} deadlineMs=${state.deadline_ms} />
      <${Strip} onOpen=${openPart} />
      <${Controls}
        state=${state}
        onChooseRecipe=${() => open(html`<${RecipeDialog} onClose=${close} />`)}
      />
      ${!isLost && dialog}
    </main>
  `;
}

/** A dialog that someone has walked away from must not hide the line for the rest of the shift. */
function useClosing(dialog, close) {
  useEffect(() => {
    let timer;
    function postpone() {
      clearTimeout(timer);
      timer = dialog && setTimeout(close, LEFT_ALONE_MS);
    }
    postpone();
    SIGNS_OF_LIFE.forEach((sign) => addEventListener(sign, postpone, true));
    return () => {
      clearTimeout(timer);
      SIGNS_OF_LIFE.forEach((sign) => removeEventListener(sign, postpone, true));
    };
  }, [dialog]);
}
