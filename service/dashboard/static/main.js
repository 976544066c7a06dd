import { language, speak, t } from "./common/language.js";
import { sleep } from "./common/pacing.js";
import { loadSession, session } from "./common/session.js";
import { html, render, useErrorBoundary } from "./common/view.js";
import { Pending } from "./common/widgets.js";
import { Login } from "./shell/login.js";
import { Shell } from "./shell/shell.js";

const RETRY_MS = 1000;

function App() {
  language.use();
  const { user } = session.use();
  // Otherwise the last picture before the fault would stay, and might be green.
  const [fault] = useErrorBoundary((error) => reportError(error));
  if (fault) return html`<${Pending} of=${{ error: new Error(t("shell.fault")), reload: () => location.reload() }} />`;
  return user === undefined ? html`<${Pending} />` : html`<${user ? Shell : Login} />`;
}

await speak();
render(html`<${App} />`, document.getElementById("app"));
while ((await loadSession()).user === undefined) await sleep(RETRY_MS);
