import type { Maybe } from "./types";

export const unknown = "–";
export type Format = (value: Maybe | undefined) => string;

const known = (spell: (value: number) => string): Format => (value) =>
  value === null || value === undefined ? unknown : spell(value);

const digits = (value: number, most: number): string => value.toLocaleString("en", { maximumFractionDigits: most });

function scaled(value: number, base: number, units: string[]): string {
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log(value) / Math.log(base) + 1e-9)));
  return `${digits(value / base ** power, value / base ** power < 100 ? 1 : 0)} ${units[power]}`;
}

export const number = known((value) => digits(value, 2));
export const percent = known((ratio) => `${Math.round(ratio * 100)}%`);
export const celsius = known((value) => `${Math.round(value)} °C`);
export const bytes = known((value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]));
export const rate = known((value) => scaled(value, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]));
export const power = known((watts) => scaled(watts, 1000, ["W", "kW", "MW"]));
export const hertz = known((value) => `${digits(value / 1e6, 0)} MHz`);
export const energy = known((joules) => scaled(joules / 3600, 1000, ["Wh", "kWh", "MWh"]));
export const hours = known((seconds) => `${digits(seconds / 3600, seconds < 36_000 ? 2 : 0)} h`);
export const moment = known((at) =>
  new Date(at * 1000).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" }));

export const duration = known((seconds) => {
  const minutes = Math.floor(Math.max(0, seconds) / 60);
  if (minutes >= 1440) return `${Math.floor(minutes / 1440)}d ${Math.floor((minutes % 1440) / 60)}h`;
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
  return minutes ? `${minutes}m` : `${Math.max(0, Math.floor(seconds))}s`;
});

export const lasted = (start: Maybe, end: Maybe): string =>
  duration(start === null ? null : (end ?? Date.now() / 1000) - start);

let currency = "USD";
export const setCurrency = (code: string): string => (currency = code);
export const money = known((amount) => /^[A-Z]{3}$/.test(currency)
  ? amount.toLocaleString("en", { style: "currency", currency, maximumFractionDigits: amount < 1000 ? 2 : 0 })
  : `${digits(amount, 2)} ${currency}`);

export const share = (part: Maybe, whole: Maybe): Maybe => (part === null || !whole ? null : part / whole);
export const model = (name: string | null): string => name?.replace(/^(NVIDIA )?(GeForce )?/, "") ?? unknown;
export const position = (index: unknown, instance: unknown): string =>
  `GPU ${String(index ?? "?")}${(instance ?? null) === null ? "" : `:${String(instance)}`}`;
