/** A whole and its parts, which add up to it. */
import type { JSX } from "preact";
import { apportion, type Format, hourDecimals, hoursTo } from "../format";
import type { ReportRow, Tally } from "../types";

export interface Part { name: string; colour: string; value: number; link?: string; hint?: string }
export interface Whole { parts: Part[]; format: Format }

export const sumOf = ({ parts, format }: Whole): string => format(parts.reduce((sum, part) => sum + part.value, 0));

export function Stack({ name, whole }: { name: string; whole: Whole }): JSX.Element {
  const { parts, format } = whole;
  const sum = parts.reduce((total, part) => total + part.value, 0);
  return (
    <div class="stat wide" role="group" aria-label={name}>
      <span class="quiet">{name}</span>
      <strong>{sumOf(whole)}</strong>
      <span class="stack">
        {parts.map(({ colour, value }) =>
          value > 0 && <span key={colour} class={colour} style={{ flexGrow: (100 * value) / sum }} />)}
      </span>
      <ul class="legend">
        {parts.map(({ name: part, colour, value, link, hint }) => (
          <li key={part} title={hint}>
            <i class={colour} />
            {link ? <a href={link}><b>{format(value)}</b> {part}</a> : <><b>{format(value)}</b> {part}</>}
          </li>
        ))}
      </ul>
    </div>
  );
}

export const heldParts = [
  { name: "busy", colour: "busy", hint: "Time in use, weighed by its utilization" },
  { name: "under-used", colour: "under-used", hint: "The rest of the time in use: an hour at 70% leaves 0.3 h" },
  { name: "idle", colour: "idle", hint: "Held, at under 5%" },
  { name: "not read", colour: "unknown", hint: "Held, with no reading of its utilization" },
];

export function splitHeld(tally: Tally): Whole {
  const held = tally.gpu_seconds ?? 0;
  const [busy, idle, unread] = [tally.busy_gpu_seconds ?? 0, tally.idle_gpu_seconds ?? 0, tally.unobserved_gpu_seconds ?? 0];
  const decimals = hourDecimals(held);
  const values = apportion([busy, Math.max(0, held - busy - idle - unread), idle, unread], 3600 / 10 ** decimals);
  return { parts: heldParts.map((part, at) => ({ ...part, value: values[at] ?? 0 })), format: hoursTo(decimals) };
}

export function splitAll(row: ReportRow): Whole {
  const [held, idle, unread] = [row.gpu_seconds ?? 0, row.idle_gpu_seconds ?? 0, row.unobserved_gpu_seconds ?? 0];
  const parts = [
    { name: "used", colour: "busy", value: Math.max(0, held - idle - unread) },
    { name: "held idle", colour: "idle", value: idle },
    { name: "held, not read", colour: "under-used", value: unread },
    { name: "free", colour: "free", value: row.free_gpu_seconds ?? 0 },
    { name: "unavailable", colour: "unavailable", value: row.unavailable_gpu_seconds ?? 0 },
    { name: "unknown", colour: "unknown", value: row.unknown_gpu_seconds ?? 0 },
  ];
  const decimals = hourDecimals(parts.reduce((sum, part) => sum + part.value, 0));
  const values = apportion(parts.map((part) => part.value), 3600 / 10 ** decimals);
  return { parts: parts.map((part, at) => ({ ...part, value: values[at] ?? 0 })), format: hoursTo(decimals) };
}
