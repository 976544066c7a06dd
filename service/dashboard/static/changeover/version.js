// One version, step by step: edit it into the next, prove it, and make it live.

import { address, call } from "../common/api.js";
import { t } from "../common/language.js";
import { goTo } from "../common/route.js";
import { may } from "../common/session.js";
import { html, store, useState } from "../common/view.js";
import { Action, Choice, Dialog, Versioned } from "../common/widgets.js";
import { Differences } from "./differences.js";
import { draftOf, viewsOf } from "./draft.js";
import { Editor } from "./editor.js";
import { Shadow, Trial } from "./proving.js";

const STEPS = ["edit", "trial", "shadow"];

/** Unsaved edits by version. They wait here while the engineer looks at other pages. */
export const drafts = store({});
addEventListener("beforeunload", (event) => Object.values(drafts.get()).some(Boolean) && event.preventDefault());

export function Version({ version, versions, step, onChanged }) {
  const live = versions.find((own) => own.live);
  const kin = versions.filter(({ number }) => number === version.number).map((own) => own.version);
  const draft = drafts.use()[version.version];
  const [trial, setTrial] = useState(null);
  const shown = draft || !STEPS.includes(step) ? "edit" : step;
  const steps = STEPS.map((own, index) => [own, `${index + 1}  ${t(`changeover.${own}Step`)}`]);
  return html`
    <section class="panel version">
      <header>
        <h2><${Versioned} name=${version.version} /></h2>
        <fieldset disabled=${Boolean(draft)}>
          <${Choice}
            options=${steps}
            value=${shown}
            onChoose=${(own) => goTo("changeover", { version: version.version, step: own })}
          />
        </fieldset>
        ${
          draft
            ? html`<${Saving} base=${version.version} draft=${draft} />`
            : html`<${Switching} version=${version} live=${live} onSwitched=${onChanged} />`
        }
      </header>
      ${shown === "edit" && html`<${Editing} version=${version} kin=${kin} draft=${draft ?? draftOf(version)} />`}
      ${shown === "trial" && html`<${Trial} version=${version} result=${trial} onResult=${setTrial} />`}
      ${shown === "shadow" && html`<${Shadow} version=${version} onSwitched=${onChanged} />`}
    </section>
  `;
}

function Editing({ version, kin, draft }) {
  const names = Object.keys(version.views);
  const [name, choose] = useState(names[0]);
  const change = (changes) => drafts.set({ [version.version]: { ...draft, [name]: { ...draft[name], ...changes } } });
  return html`
    <${Editor}
      key=${name}
      name=${name}
      view=${version.views[name]}
      kin=${kin}
      draft=${draft[name]}
      isLocked=${!may("POST recipe-versions")}
      onChange=${change}
    >
      ${
        names.length > 1 &&
        html`<${Choice} options=${names.map((own) => [own, own])} value=${name} onChoose=${choose} />`
      }
    <//>
  `;
}

function Saving({ base, draft }) {
  const discard = () => drafts.set({ [base]: null });
  async function save() {
    const { version } = await call("POST", address(["recipe-versions"]), { base, views: viewsOf(draft) });
    discard();
    goTo("changeover", { version, step: "trial" });
  }
  return html`
    <div class="tools">
      <button onClick=${discard}>${t("changeover.discard")}</button>
      <${Action} class="primary" run=${save}>${t("changeover.save")}<//>
    </div>
  `;
}

function Switching({ version, live, onSwitched }) {
  const [isAsking, setAsking] = useState(false);
  const isBack = version.number === live.number && version.created_at < live.created_at;
  const label = t(isBack ? "changeover.rollBack" : "changeover.goLive");
  async function change() {
    await call("PUT", address(["recipes", "active"]), { version: version.version });
    setAsking(false);
    onSwitched();
  }
  if (version.live)
    return html`<div class="tools"><span class="badge" data-mark="live">${t("changeover.isLive")}</span></div>`;
  return html`
    <div class="tools">
      <button class="primary" disabled=${!may("POST recipe-versions")} onClick=${() => setAsking(true)}>
        ${label}
      </button>
    </div>
    ${
      isAsking &&
      html`
        <${Dialog} title="${label}: ${version.version}" onClose=${() => setAsking(false)}>
          <p>${t("changeover.warning", live)}</p>
          <div class="scrolling"><${Differences} from=${live} to=${version} /></div>
          <footer>
            <button onClick=${() => setAsking(false)}>${t("shell.cancel")}</button>
            <${Action} class="primary" run=${change}>${label}<//>
          </footer>
        <//>
      `
    }
  `;
}
