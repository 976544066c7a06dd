// The foot of the operator's screen: the cameras' health, the recipe and the trigger.

import { address, call, useFetched } from "../common/api.js";
import { Icon } from "../common/icons.js";
import { t, translated } from "../common/language.js";
import { may } from "../common/session.js";
import { html, useState } from "../common/view.js";
import { Action, Dialog, Lamp, Pending, Versioned } from "../common/widgets.js";

export function Controls({ state, onChooseRecipe }) {
  const lamp = ({ name, ready, problem }) => html`
    <${Lamp} well=${ready}>${ready ? t("line.camera", { name }) : translated(`camera ${name}: ${problem}`)}<//>
  `;
  return html`
    <footer class="controls">
      <div class="cameras">
        ${state.cameras.length ? state.cameras.map(lamp) : html`<${Lamp}>${t("line.noCameras")}<//>`}
      </div>
      <button class="recipe" disabled=${!may("PUT recipes/active")} onClick=${onChooseRecipe}>
        <span class="note">${t("changeover.recipe", { number: state.recipe_number })}</span>
        <b><${Versioned} name=${state.recipe} /></b>
        <${Icon} name="down" />
      </button>
      ${
        state.can_trigger &&
        may("POST triggers") &&
        html`
          <${Action} class="primary" run=${() => call("POST", address(["triggers"]), {})}>
            <${Icon} name="camera" />
            ${t("line.trigger")}
          <//>
        `
      }
    </footer>
  `;
}

/** Takes two touches, so that a sleeve can't change the line over. */
export function RecipeDialog({ onClose }) {
  const recipes = useFetched(address(["recipes"]));
  const [chosen, choose] = useState(null);
  const change = () => call("PUT", address(["recipes", "active"]), { number: chosen }).then(onClose);
  const option = ({ number, version, classes, active }) => html`
    <button aria-pressed=${number === chosen} disabled=${active} onClick=${() => choose(number)}>
      <strong>${number}</strong>
      <b><${Versioned} name=${version} /></b>
      <span class="note">${classes.join(", ")}</span>
      ${active && html`<span class="badge" data-mark="live">${t("changeover.live")}</span>`}
    </button>
  `;
  return html`
    <${Dialog} title=${t("line.chooseRecipe")} onClose=${onClose}>
      <div class="recipes scrolling">${recipes.value?.map(option) ?? html`<${Pending} of=${recipes} />`}</div>
      <footer>
        <button onClick=${onClose}>${t("shell.cancel")}</button>
        <${Action} class="primary" disabled=${chosen === null} run=${change}>${t("line.changeOver")}<//>
      </footer>
    <//>
  `;
}
