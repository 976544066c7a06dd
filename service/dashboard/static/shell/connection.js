// The live feed. The station speaks twice a second, so silence means that the screen is out of date.

const SILENCE_MS = 1500;
const GIVE_UP_MS = 4000;
const RETRY_MS = 500;

/**
 * Calls `onConnected` before the first message of each connection, `onLost` whenever the feed fails, and `onClosed`
 * when a socket has ended. Returns a function that stops it all.
 */
export function follow(path, { onMessage, onConnected, onLost = () => {}, onClosed }) {
  let socket, silence, renewal;

  function connect() {
    socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
    socket.onopen = onConnected;
    socket.onclose = reconnect;
    socket.onmessage = ({ data }) => {
      expectMore();
      onMessage(JSON.parse(data));
    };
    expectMore();
  }

  function expectMore() {
    stopWaiting();
    silence = setTimeout(onLost, SILENCE_MS);
    // A pulled cable closes nothing, so a socket that stays quiet is replaced.
    renewal = setTimeout(reconnect, GIVE_UP_MS);
  }

  function reconnect() {
    stop();
    onLost();
    onClosed?.();
    renewal = setTimeout(connect, RETRY_MS);
  }

  function stop() {
    stopWaiting();
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }

  const stopWaiting = () => [silence, renewal].forEach(clearTimeout);

  connect();
  return stop;
}
