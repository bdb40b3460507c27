// Figures as people read them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const formatCount = (n: number): string => (Math.abs(n) < 100_000 ? whole : compact).format(n);
export const formatShort = (n: number): string => compact.format(n);
export const formatRate = (n: number): string => (n < 10 ? String(Math.round(n * 10) / 10) : compact.format(Math.round(n)));
export const counted = (n: number, noun: string): string => `${formatCount(n)} ${noun}${n === 1 ? "" : "s"}`;

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  const value = bytes / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 100 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const units: [name: string, seconds: number][] = [["d", 86_400], ["h", 3600], ["min", 60], ["s", 1], ["ms", 1e-3], ["µs", 1e-6]];

export function formatSeconds(seconds: number): string {
  const [name, size] = units.find(([, size]) => seconds >= size) ?? ["s", 1];
  const value = seconds / size;
  return `${value < 10 ? Math.round(value * 10) / 10 : Math.round(value)} ${name}`;
}

export const formatAge = (seconds: number): string => (seconds < 2 ? "just now" : `${formatSeconds(Math.round(seconds))} ago`);
export const formatLag = (seconds: number): string => (seconds === 0 ? "caught up" : `${formatSeconds(seconds)} behind`);
