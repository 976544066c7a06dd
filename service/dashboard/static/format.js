export const NOTHING = "–";

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

export const whole = (number) => grouped.format(number);
export const measure = (number) => (number < 100 ? number.toFixed(1) : whole(number));
export const percent = (share) => `${100 * share}%`;
export const timeOfDay = (timestamp) => clock.format(new Date(timestamp));

export function age(elapsedMs) {
  const seconds = Math.floor(elapsedMs / 1000);
  if (seconds < 3) return "just now";
  if (seconds < 120) return `${seconds} s ago`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min ago`;
  return `${Math.floor(seconds / 3600)} h ago`;
}

/** The first lines, the last of which counts those that did not fit. */
export function atMost(room, lines) {
  return lines.length <= room ? lines : [...lines.slice(0, room - 1), `and ${lines.length - room + 1} more`];
}
