// A look at one part, without leaving the page.

import { address, useFetched } from "../common/api.js";
import { moment } from "../common/format.js";
import { t } from "../common/language.js";
import { linkTo } from "../common/route.js";
import { html } from "../common/view.js";
import { Dialog, Facts, Pending } from "../common/widgets.js";
import { PartPictures } from "../picture/zoom.js";
import { Defects, Ruling } from "./findings.js";

export function PartDialog({ id, onClose }) {
  const fetched = useFetched(address(["inspections", id]));
  const part = fetched.value;
  return html`
    <${Dialog} title=${part?.part_id} onClose=${onClose} data-size="full">
      ${
        part
          ? html`
              <div class="inspection">
                <${PartPictures} key=${id} part=${part} />
                <aside>
                  <${Ruling} part=${part} />
                  <${Defects} part=${part} />
                  <${Facts}
                    pairs=${[
                      [t("part.time"), moment(part.created_at)],
                      [t("part.lot"), part.lot],
                      [t("part.recipe"), part.recipe],
                    ]}
                  />
                  <a class="button" href=${linkTo("part", { id })}>${t("part.open")}</a>
                </aside>
              </div>
            `
          : html`<${Pending} of=${fetched} />`
      }
    <//>
  `;
}
