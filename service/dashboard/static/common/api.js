// Calls to the station.

import { t, translated } from "./language.js";
import { sleep } from "./pacing.js";
import { useEffect, useState } from "./view.js";

const POLL_TIMEOUT_MS = 5000;

/** A query string without the empty values. */
export const queryOf = (values) => String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));

/** `path` is a list of segments, which may hold any text. */
export function address(path, values = {}) {
  const query = queryOf(values);
  return `/api/v1/${path.map(encodeURIComponent).join("/")}${query && "?"}${query}`;
}

/** Resolves to the answer. Throws an Error that can be shown, with the `status` of a refusal. */
export async function call(method, url, body, signal) {
  const request = { method, signal, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(url, request).catch(() => Promise.reject(new Error(t("shell.noAnswer"))));
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  if (response.status === 401) dispatchEvent(new Event("loggedout"));
  const message = answer?.reasons?.map(translated).join("; ") ?? `HTTP ${response.status}`;
  throw Object.assign(new Error(message), { status: response.status });
}

/**
 * The `value` at `url` or its `error`, and neither while it loads or `url` is null. With `everyMs` it is kept fresh.
 * `previous` is the last value of any address, for a page that stays in place while it waits.
 */
export function useFetched(url, everyMs) {
  const [result, setResult] = useState({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isWanted = Boolean(url);
    (async () => {
      while (isWanted) {
        const outcome = await call("GET", url, undefined, everyMs && AbortSignal.timeout(POLL_TIMEOUT_MS)).then(
          (value) => ({ value, previous: value }),
          (error) => ({ error }),
        );
        if (isWanted) setResult(({ previous }) => ({ url, previous, ...outcome }));
        if (!everyMs) break;
        await sleep(everyMs);
      }
    })();
    return () => (isWanted = false);
  }, [url, round]);
  // An address that comes up again later must not show its old value first.
  useEffect(() => () => setResult(({ previous }) => ({ previous })), [url]);
  return { ...(result.url === url && result), previous: result.previous, reload: () => setRound((last) => last + 1) };
}
