// The live feed. The station speaks twice a second, so silence means that the screen is out of date.

const SILENCE_MS = 1500;
const GIVE_UP_MS = 4000;
const RETRY_MS = 500;

/** Calls `onConnected` before the first message of each connection, and `onLost` whenever the feed fails. */
export function follow({ onConnected, onMessage, onLost }) {
  const url = `${location.origin.replace(/^http/, "ws")}/api/v1/live`;
  const silence = countdown(SILENCE_MS, onLost);

  function connect() {
    const socket = new WebSocket(url);
    // A pulled cable closes nothing, so a socket that stays quiet is replaced.
    const patience = countdown(GIVE_UP_MS, reconnect);

    function reconnect() {
      patience.stop();
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
      onLost();
      setTimeout(connect, RETRY_MS);
      reloadIfLoggedOut();
    }

    socket.onopen = onConnected;
    socket.onclose = reconnect;
    socket.onmessage = ({ data }) => {
      onMessage(JSON.parse(data));
      silence.restart();
      patience.restart();
    };
  }

  connect();
}

async function reloadIfLoggedOut() {
  const response = await fetch("/api/v1/recipes", { signal: AbortSignal.timeout(RETRY_MS) }).catch(() => null);
  if (response?.status === 401) location.reload();
}

function countdown(ms, onExpiry) {
  let timer = setTimeout(onExpiry, ms);
  const stop = () => clearTimeout(timer);
  const restart = () => {
    stop();
    timer = setTimeout(onExpiry, ms);
  };
  return { stop, restart };
}
