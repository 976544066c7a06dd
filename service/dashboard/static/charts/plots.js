// Yield, the p-chart and the Pareto. A click on any of them leads to the parts behind it.

import { day, minuteOfDay, percent, precise, whole } from "../common/format.js";
import { t } from "../common/language.js";
import { html } from "../common/view.js";
import { Plot, colour } from "./plot.js";

const MOST_DOTS = 80;
const percentAxis = (rest) => ({
  ticks: { callback: (value) => `${precise(100 * value)}%`, maxTicksLimit: 6 },
  ...rest,
});
const stroke = (name, rest) => ({
  borderColor: colour(name),
  backgroundColor: colour(name),
  borderWidth: 2,
  clip: 6,
  ...rest,
});

function overTime({ step, points }, showParts) {
  const isOneDay = day(points[0].start) === day(points.at(-1).start);
  const label = ({ start, shift }) =>
    [!isOneDay || step === "day" ? day(start).slice(5) : "", step === "day" ? "" : (shift ?? minuteOfDay(start))]
      .join(" ")
      .trim();
  return {
    labels: points.map(label),
    onPick: (index) => showParts({ period: "times", since: points[index].start, until: points[index].end }),
  };
}

export function Yield({ chart, chart: { points }, showParts }) {
  const parts = points.map(({ passed, rejected, errors }) => passed + rejected + errors);
  const datasets = [
    stroke("pass", {
      label: t("line.yield"),
      data: points.map((point) => point.yield),
      pointRadius: points.length > MOST_DOTS ? 0 : 3,
    }),
    {
      type: "bar",
      label: t("line.parts"),
      data: parts,
      yAxisID: "parts",
      backgroundColor: colour("faint"),
      maxBarThickness: 40,
    },
  ];
  // The bars keep to the lowest quarter, under the line.
  const worst = Math.min(0.99, ...points.map((point) => point.yield));
  const scales = {
    y: percentAxis({ max: 1, suggestedMin: Math.max(0, worst - (1 - worst) / 3) }),
    parts: { display: false, max: 4 * Math.max(...parts) },
  };
  const describe = (value, { yAxisID }) => (yAxisID ? whole(value) : percent(value, 2));
  return html`
    <${Plot}
      title=${t("charts.yield")}
      datasets=${datasets}
      scales=${scales}
      describe=${describe}
      ...${overTime(chart, showParts)}
    />
  `;
}

export function PChart({ chart, chart: { centre, points }, showParts }) {
  // A lone point makes no line.
  const level = { borderWidth: 1, pointRadius: points.length > 1 ? 0 : 20, pointStyle: "line", stepped: "middle" };
  const limit = (name) =>
    stroke("error", {
      label: t(`charts.${name}`),
      data: points.map((point) => point[name]),
      borderDash: [5, 4],
      ...level,
    });
  const tints = points.map((point) => colour(point.out_of_control ? "reject" : "accent"));
  const datasets = [
    stroke("accent", {
      label: t("charts.rejectRate"),
      data: points.map((point) => point.rate),
      pointRadius: points.map((point) => (point.out_of_control ? 5 : points.length > MOST_DOTS ? 0 : 3)),
      pointBackgroundColor: tints,
      pointBorderColor: tints,
    }),
    limit("upper"),
    stroke("muted", { label: t("charts.centre"), data: points.map(() => centre), ...level }),
    limit("lower"),
  ];
  return html`
    <${Plot}
      title=${t("charts.pChart")}
      datasets=${datasets}
      scales=${{ y: percentAxis({ min: 0 }) }}
      describe=${(value) => percent(value, 2)}
      ...${overTime(chart, showParts)}
    />
  `;
}

export function Pareto({ chart: { bars, defects }, showParts }) {
  const datasets = [
    stroke("error", { label: t("charts.cumulative"), data: bars.map((bar) => bar.cumulative), yAxisID: "share" }),
    {
      type: "bar",
      label: t("charts.defects"),
      data: bars.map((bar) => bar.defects),
      backgroundColor: colour("accent"),
      maxBarThickness: 70,
    },
  ];
  const scales = {
    x: { grid: { display: false }, ticks: { autoSkip: false } },
    y: { max: defects, ticks: { precision: 0, maxTicksLimit: 6, includeBounds: false } },
    share: percentAxis({ position: "right", min: 0, max: 1, grid: { display: false } }),
  };
  return html`
    <${Plot}
      title=${t("charts.pareto")}
      labels=${bars.map((bar) => bar.label)}
      datasets=${datasets}
      scales=${scales}
      describe=${(value, { yAxisID }) => (yAxisID ? percent(value) : whole(value))}
      onPick=${(index) => showParts({ label: bars[index].label })}
    />
  `;
}
