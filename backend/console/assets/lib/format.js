// Numbers and times as an operator reads them.

const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

// exact keeps every digit of an int64, whether it came as a number or as a string.
export const exact = (n) => whole.format(BigInt(n));
export const compact = (n) => short.format(n);
export const rate = (n) => (n < 1e5 ? whole.format(Math.round(n)) : compact(n));
export const count = (n, noun, plural = `${noun}s`) => `${exact(n)} ${Number(n) === 1 ? noun : plural}`;

export function percent(part, total) {
  const tenths = total > 0 ? Math.round((1000 * part) / total) : 0;
  return `${tenths / 10}%`;
}

export function bytes(n) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  const value = n / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 100 ? 1 : 0)} ${units[power]}`;
}

export function span(ms) {
  const seconds = ms / 1000;
  if (seconds < 1) return `${Math.round(ms)} ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

export const ago = (unix, now) => (now - unix < 1 ? 'just now' : `${span((now - unix) * 1000)} ago`);

// moment is a date and time in a board's zone, or else in the browser's. Swedish writes them in ISO order.
export function moment(unix, timeZone) {
  return new Date(unix * 1000).toLocaleString('sv-SE', { timeZone }).replace('T', ' ');
}

export const clock = (unix) => moment(unix).slice(11);

export function period({ period_start: start, period_end: end }, timeZone = 'UTC') {
  if (!end) return 'All time';
  const edge = (unix) => moment(unix, timeZone).replace(/( 00:00)?:00$/, '');
  return `${edge(start)} to ${edge(end)}`;
}
