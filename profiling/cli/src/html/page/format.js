// Numbers as text.

/**
 * Three digits, and the first unit that is no larger than the value.
 * @param {number} value
 * @param {[size: number, name: string][]} units
 */
function scaled(value, units) {
  const [size, name] = units.find(([size]) => Math.abs(value) >= size * 0.9995) ?? units[units.length - 1];
  const digits = Math.abs(value / size);
  return `${(value / size).toFixed(Number(digits < 99.95) + Number(digits < 9.995))} ${name}`;
}

/** @param {number} seconds */
function duration(seconds) {
  return seconds === 0 ? "0 s" : scaled(seconds, [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]]);
}

/** @param {number} bytes */
function size(bytes) {
  if (bytes < 1024) return `${bytes.toFixed(0)} B`;
  return scaled(bytes, [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]]);
}

/** @param {number} value */
function count(value) {
  if (Math.abs(value) < 100) return String(Number(value.toPrecision(3)));
  return value.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} value
 * @param {string} noun
 */
function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} value */
function percent(value) {
  return `${value.toFixed(1)}%`;
}

/** @param {(value: number) => string} format */
function signed(format) {
  return (/** @type {number} */ value) => (value > 0 ? "+" : "") + format(value);
}

/** @type {Record<Unit, (value: number) => string>} */
const FORMATS = {
  seconds: duration,
  noise: (seconds) => `±${duration(seconds)}`,
  bytes: size,
  bytesPerSecond: (rate) => `${size(rate)}/s`,
  count,
  rank: String,
  percent,
  share: percent,
  spread: duration,
  change: signed(duration),
  changePercent: signed(percent),
};
