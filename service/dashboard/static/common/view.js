// Preact and htm. A value in an `html` template becomes a text node, so a part id such as <b>x</b> stays text.

export const { render } = preact;
export const { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } = preactHooks;
export const html = htm.bind(preact.h);

/** State that outlives components. One that calls `use` is drawn again after each `set`. */
export function store(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(changes) {
      value = { ...value, ...changes };
      listeners.forEach((listener) => listener(value));
    },
    use() {
      const [, listener] = useState();
      useLayoutEffect(() => {
        listeners.add(listener);
        return () => listeners.delete(listener);
      }, []);
      return value;
    },
  };
}

/** Gives `onKey` the keys that are pressed outside fields and dialogs. It returns true for one that it has used. */
export function useKeys(onKey) {
  useLayoutEffect(() => {
    function hear(event) {
      const isTaken = event.target.closest("input, select, dialog") || event.ctrlKey || event.metaKey || event.altKey;
      if (!isTaken && onKey(event)) event.preventDefault();
    }
    addEventListener("keydown", hear);
    return () => removeEventListener("keydown", hear);
  });
}
