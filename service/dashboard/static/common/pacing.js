export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Wraps `draw` so that it runs on an animation frame, never overlaps itself, and rests between runs.
 * Of the calls that come meanwhile only the last is kept, so a fast line builds no backlog.
 */
export function paced(restMs, draw) {
  let waiting = null;
  let running = false;

  async function run() {
    running = true;
    while (waiting) {
      await new Promise(requestAnimationFrame);
      const newest = waiting;
      waiting = null;
      try {
        await draw(...newest);
      } catch (error) {
        reportError(error);
      }
      await sleep(restMs);
    }
    running = false;
  }

  return (...values) => {
    waiting = values;
    if (!running) run();
  };
}
