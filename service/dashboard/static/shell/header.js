import { Icon } from "../common/icons.js";
import { LANGUAGES, language, speak, t } from "../common/language.js";
import { linkTo } from "../common/route.js";
import { session } from "../common/session.js";
import { html } from "../common/view.js";
import { Choice, Lamp } from "../common/widgets.js";
import { station } from "./station.js";

export const Brand = ({ name = "Flawline" }) => html`
  <h1>
    <img src="/static/icon.svg" alt="" />
    <span>${name}</span>
  </h1>
`;

export const Languages = () => html`
  <${Choice} options=${Object.entries(LANGUAGES)} value=${language.get().code} onChoose=${speak} />
`;

export function Header({ tabs, current }) {
  const { state, isLost } = station.use();
  const name = state?.station ?? state?.plant;
  document.title = [t(`page.${current}`), name ?? "Flawline"].join(" · ");
  const tab = (page) => html`<a href=${linkTo(page)} aria-current=${page === current}>${t(`page.${page}`)}</a>`;
  return html`
    <header class="top">
      <${Brand} name=${name} />
      <nav>${tabs.map(tab)}</nav>
      ${state && html`<${Readiness} state=${state} isLost=${isLost} />`}
      <${Languages} />
      ${session.get().needs_token && html`<${LogOut} />`}
    </header>
  `;
}

function Readiness({ state, isLost }) {
  const text = isLost ? t("shell.lost") : t(state.ready ? "shell.ready" : "shell.notReady");
  return html`<${Lamp} well=${state.ready && !isLost}>${text}<//>`;
}

const LogOut = () => html`
  <form method="post" action="/logout">
    <button class="quiet" aria-label=${t("login.leave")} title=${t("login.leave")}>
      <span>${session.get().user}</span>
      <${Icon} name="leave" />
    </button>
  </form>
`;
