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
/** For GPUs that are a mean, or shared out among models: 5.8, 27. */
export const roughly = known((value) => digits(value, value < 0.1 ? 2 : value < 10 ? 1 : 0));
/** "1 job", "2 jobs". The noun follows the number as it is printed. */
export const countWith = (value: Maybe | undefined, one: string, many = `${one}s`): string =>
  `${number(value)} ${number(value) === "1" ? one : many}`;
/** 0.35, 612, 48.2M. */
export const brief = known((value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }));
export const latency = known((seconds) => (seconds < 0.9995 ? `${brief(1000 * seconds)} ms` : `${digits(seconds, 1)} s`));
export const percent = known((ratio) => `${Math.round(ratio * 100)}%`);
export const celsius = known((value) => `${Math.round(value)} °C`);
export const gib = 2 ** 30;
export const bytes = known((value) => `${digits(value / gib, value < gib ? 2 : value < 1000 * gib ? 1 : 0)} GiB`);
export const rate = known((value) => scaled(value, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]));
export const power = known((watts) => scaled(watts, 1000, ["W", "kW", "MW"]));
export const hertz = known((value) => `${digits(value / 1e6, 0)} MHz`);
export const energy = known((joules) => scaled(joules / 3600, 1000, ["Wh", "kWh", "MWh"]));
export const hourDecimals = (seconds: number): number => [1, 10, 1000].filter((most) => seconds < most * 3600).length;
export const hoursTo = (decimals: number): Format => known((seconds) => `${digits(seconds / 3600, decimals)} h`);
export const hours = known((seconds) => hoursTo(hourDecimals(seconds))(seconds));

/** In the browser's own locale. */
export const spellTime = (at: number, parts: Intl.DateTimeFormatOptions): string =>
  new Date(at * 1000).toLocaleString([...navigator.languages], parts);
export const day = (at: number): string => spellTime(at,
  { month: "short", day: "numeric",
    year: new Date(at * 1000).getFullYear() === new Date().getFullYear() ? undefined : "numeric" });
export const moment = known((at) => `${day(at)} ${spellTime(at, { timeStyle: "short" })}`);
export const exactMoment = known((at) => `${day(at)} ${spellTime(at, { timeStyle: "medium" })}`);

/** A period's two ends, with seconds if it is short, and with the day once if they share it. */
export function endsOf(from: number, to: number): [string, string] {
  const time = (at: number): string => spellTime(at, { timeStyle: to - from < 600 ? "medium" : "short" });
  return [`${day(from)} ${time(from)}`, day(from) === day(to) ? time(to) : `${day(to)} ${time(to)}`];
}

export const duration = known((seconds) => {
  const minutes = Math.floor(Math.max(0, seconds) / 60);
  if (minutes >= 1440) return `${Math.floor(minutes / 1440)}d ${Math.floor((minutes % 1440) / 60)}h`;
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
  return minutes ? `${minutes}m` : `${Math.max(0, Math.floor(seconds))}s`;
});

export const lasted = (start: Maybe, end: Maybe): string =>
  duration(start === null ? null : (end ?? Date.now() / 1000) - start);

export const ago = known((at) => `${lasted(at, null)} ago`);

let currency = "USD";
export const setCurrency = (code: string): string => (currency = code);
export const moneyIn = (code: string): Format => known((amount) => /^[A-Z]{3}$/.test(code)
  ? amount.toLocaleString("en", { style: "currency", currency: code })
  : `${digits(amount, 2)} ${code}`);
export const money: Format = (amount) => moneyIn(currency)(amount);
/** With two digits, for a price that may be under the smallest unit. */
export const moneyRate = known((amount) => {
  if (amount <= 0 || amount >= 0.1) return money(amount);
  return /^[A-Z]{3}$/.test(currency) ? amount.toLocaleString("en", { style: "currency", currency, maximumSignificantDigits: 2 })
    : `${amount.toLocaleString("en", { maximumSignificantDigits: 2 })} ${currency}`;
});

export const share = (part: Maybe, whole: Maybe): Maybe => (part === null || !whole ? null : part / whole);
export const model = (name: string | null): string => name?.replace(/^(NVIDIA |AMD Instinct )?(GeForce )?/, "") ?? unknown;
/** `3`, or `3:2` for GPU instance 2 of GPU 3. */
export const position = (index: unknown, instance: unknown): string =>
  `${String(index ?? "?")}${(instance ?? null) === null ? "" : `:${String(instance)}`}`;

/** Rounds parts to a `step` such that they still add up to their rounded sum. */
export function apportion(parts: number[], step: number): number[] {
  const steps = parts.map((part) => Math.floor(part / step));
  const left = Math.round(parts.reduce((sum, part) => sum + part, 0) / step) - steps.reduce((sum, part) => sum + part, 0);
  const nearest = parts.map((part, at) => ({ at, rest: part / step - (steps[at] ?? 0) })).sort((a, b) => b.rest - a.rest);
  const raised = new Set(nearest.slice(0, left).map(({ at }) => at));
  return steps.map((count, at) => (count + Number(raised.has(at))) * step);
}
