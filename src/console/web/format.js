// Formats figures for display. An absent figure is shown as a dash.

const ABSENT = "–";

// In milliseconds.
const TIME_UNITS = [
  { name: "h", size: 3_600_000, from: 7_200_000 },
  { name: "min", size: 60_000, from: 120_000 },
  { name: "s", size: 1000, from: 1000 },
  { name: "ms", size: 1, from: 1 },
];

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @typedef {number | null | undefined} Figure */

/** @param {Figure} value */
export function number(value) {
  return typeof value === "number" ? (value < 10 ? small : whole).format(value) : ABSENT;
}

/** @param {number} value */
export function shortNumber(value) {
  return compact.format(value);
}

/** @param {Figure} fraction */
export function percent(fraction) {
  if (typeof fraction !== "number") {
    return ABSENT;
  }
  const isNearAnEnd = fraction < 0.01 || fraction > 0.99;
  return `${(isNearAnEnd ? small : whole).format(fraction * 100)}%`;
}

/** @param {Figure} milliseconds */
export function duration(milliseconds) {
  if (typeof milliseconds !== "number") {
    return ABSENT;
  }

  const unit = TIME_UNITS.find(({ from }) => milliseconds >= from);
  return unit
    ? `${number(milliseconds / unit.size)} ${unit.name}`
    : `${number(milliseconds * 1000)} µs`;
}

/** @param {number} count In powers of 1000. */
export function bytes(count) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), units.length - 1);
  return `${number(count / 1000 ** power)} ${units[power]}`;
}

/**
 * A bucket's width, as a cql:// URL writes it.
 * @param {number} hours
 */
export function width(hours) {
  return hours % 24 === 0 ? `${hours / 24}d` : `${hours}h`;
}

/** @param {string} time RFC 3339 in UTC, as the server gives it. */
export function dateAndTime(time) {
  return time.replace("T", " ").replace(/(\.\d+)?Z$/, "");
}

/** @param {string} time RFC 3339 in UTC. */
export function timeOfDay(time) {
  return dateAndTime(time).split(" ")[1];
}

/**
 * "1 job", or "2 jobs".
 * @param {number} count
 * @param {string} noun
 * @param {string} plural
 */
export function counted(count, noun, plural = `${noun}s`) {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}
