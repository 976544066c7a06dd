// Numbers in the chosen language, and times on the plant's clock, wherever the browser stands.

import { language, t } from "./language.js";

export const NOTHING = "–";

const formats = new Map();
let timeZone;

export const setTimeZone = (zone) => (timeZone = zone);

// Making a format takes a hundred times as long as using it.
function format(Format, options, locale = language.get().code) {
  const key = JSON.stringify([options, locale]);
  if (!formats.has(key)) formats.set(key, new Format(locale, options));
  return formats.get(key);
}

const number = (value, options) => (value == null ? NOTHING : format(Intl.NumberFormat, options).format(value));
const fixed = (digits) => ({ minimumFractionDigits: digits, maximumFractionDigits: digits });

export const whole = (value) => number(value, fixed(0));
export const measure = (value) => number(value, fixed(value < 100 ? 1 : 0));
export const precise = (value) => number(value, { maximumSignificantDigits: 3 });
export const percent = (part, digits = 1) => number(part, { style: "percent", ...fixed(digits) });
/** Rounded down, so that 100% means that every part passed. */
export const yieldOf = (passed, parts) => (parts ? percent(Math.floor((1000 * passed) / parts) / 1000) : NOTHING);
/** For CSS. */
export const share = (part) => `${100 * part}%`;

// Sweden writes 2027-01-03 06:00:00, which no country misreads.
const onClock = (instant, options) =>
  format(Intl.DateTimeFormat, { timeZone, ...options }, "sv").format(new Date(instant));

export const moment = (instant) => onClock(instant, { dateStyle: "short", timeStyle: "medium" });
export const day = (instant) => moment(instant).slice(0, 10);
export const timeOfDay = (instant) => moment(instant).slice(11);
export const minuteOfDay = (instant) => moment(instant).slice(11, 16);

/** The instant at which the plant's clock shows `wall`, such as "2027-01-03T06:00". */
export function instantOf(wall) {
  const shownAt = (instant) => Date.parse(`${moment(instant).replace(" ", "T")}Z`);
  const wanted = Date.parse(`${wall}Z`);
  // Twice, because the first step can cross a change of the clocks.
  const nearer = (guess) => guess + wanted - shownAt(guess);
  return new Date(nearer(nearer(wanted))).toISOString();
}

export function ago(elapsedMs) {
  const seconds = Math.floor(elapsedMs / 1000);
  if (seconds < 3) return t("line.justNow");
  const [unit, length] = seconds < 120 ? ["second", 1] : seconds < 7200 ? ["minute", 60] : ["hour", 3600];
  return format(Intl.RelativeTimeFormat, { style: "short" }).format(-Math.floor(seconds / length), unit);
}
