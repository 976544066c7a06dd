import { t } from "../common/language.js";
import { html, useEffect, useRef } from "../common/view.js";
import { Brand, Languages } from "./header.js";

export function Login() {
  const field = useRef();
  useEffect(() => field.current.focus(), []);
  // A redirect keeps the fragment, so a link to a page still leads there.
  return html`
    <form class="login panel" method="post" action=${`/login${location.hash}`}>
      <header>
        <${Brand} />
        <${Languages} />
      </header>
      <label>
        ${t("login.token")}
        <input ref=${field} name="token" type="password" autocomplete="current-password" required />
      </label>
      ${location.search === "?refused" && html`<p role="alert">${t("login.refused")}</p>`}
      <button class="primary">${t("login.enter")}</button>
    </form>
  `;
}
