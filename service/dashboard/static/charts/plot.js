// Chart.js in the pages' colours.

import { html, useLayoutEffect, useRef } from "../common/view.js";

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** `onPick` gets the index of the point or bar that was clicked. `describe` words a value of a dataset. */
export function Plot({ title, labels, datasets, scales, describe, onPick }) {
  const canvas = useRef();
  useLayoutEffect(() => {
    const { fontFamily: family, fontSize } = getComputedStyle(canvas.current);
    Object.assign(Chart.defaults, { color: colour("muted"), borderColor: colour("line") });
    Object.assign(Chart.defaults.font, { family, size: Math.round(0.85 * parseFloat(fontSize)) });
    const label = ({ dataset, raw }) => `${dataset.label}: ${describe(raw, dataset)}`;
    const options = {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: { offset: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 24 } },
        ...scales,
      },
      plugins: {
        legend: { position: "bottom", labels: { boxWidth: 16, boxHeight: 2 } },
        tooltip: { callbacks: { label }, backgroundColor: colour("raised"), padding: 10 },
      },
      onClick: (_, [picked]) => picked && onPick(picked.index),
    };
    const chart = new Chart(canvas.current, { type: "line", data: { labels, datasets }, options });
    return () => chart.destroy();
  });
  return html`<div class="plot"><canvas ref=${canvas} role="img" aria-label=${title} /></div>`;
}
