import { language, speak } from "./common/language.js";
import { loadSession, session } from "./common/session.js";
import { html, render } from "./common/view.js";
import { Login } from "./shell/login.js";
import { Shell } from "./shell/shell.js";

function App() {
  language.use();
  return html`<${session.use().user ? Shell : Login} />`;
}

await Promise.all([speak(), loadSession()]);
render(html`<${App} />`, document.getElementById("app"));
