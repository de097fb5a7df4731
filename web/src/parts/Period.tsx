/** The time range. It stands beside what it applies to, and nowhere else. */
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { endsOf, moment } from "../format";
import { here, isZoomed, noPeriod, refine, resetZoom } from "../place";
import { showAllGpus, singledName } from "./singled";

const ranges = ["15m", "1h", "6h", "24h", "7d", "30d", "1y"];

function spellPeriod(from: string, to: string | undefined): string {
  // The hub takes dates too.
  if (Number.isNaN(Number(from) + Number(to ?? 0))) return `${from} to ${to ?? "now"}`;
  return to ? endsOf(Number(from), Number(to)).join(" to ") : `${moment(Number(from))} to now`;
}

export function Range({ usual }: { usual: string }): JSX.Element {
  const { range = "", from, to, month } = here().query;
  const select = useRef<HTMLSelectElement>(null);
  function reset(): void {
    resetZoom();
    select.current?.focus(); // since the button goes away
  }
  return (
    <>
      {isZoomed() && <button class="chip" onClick={reset}>Reset zoom</button>}
      <select ref={select} aria-label="Time range" value={from || month ? "zoomed" : range}
        onChange={(event) => refine({ ...noPeriod, range: event.currentTarget.value }, true)}>
        <option value="">{usual}</option>
        {[...new Set([...ranges, range])].filter(Boolean).map((one) => <option key={one} value={one}>{one} to now</option>)}
        {from && <option value="zoomed">{spellPeriod(from, to)}</option>}
        {month && !from && <option value="zoomed">{month}</option>}
      </select>
    </>
  );
}

export function PeriodHeading(props: { title: string; usual: string; children?: ComponentChildren }): JSX.Element {
  const singled = singledName();
  function showAll({ currentTarget }: JSX.TargetedMouseEvent<HTMLElement>): void {
    currentTarget.parentElement?.querySelector("select")?.focus();
    showAllGpus();
  }
  return (
    <div class="period">
      <h2>{props.title}</h2>
      {singled && (
        <>
          <span class="quiet singled">{singled} is singled out.</span>
          <button class="chip" onClick={showAll}>Show all GPUs</button>
        </>
      )}
      {props.children}
      <Range usual={props.usual} />
    </div>
  );
}

/** 2026-03-01T1430, in local time. */
export function stamp(at: number): string {
  const date = new Date(at * 1000);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace(":", "");
}

/** The hub says where it begins, since its time zone need not be the browser's. */
export const chosenMonth = (): string => (here().query.from ? "" : here().query.month ?? "");

export const chooseMonth = (month: string): void => refine({ ...noPeriod, month }, true);

export function Month(): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const month = chosenMonth();
  // Set only when the period changes, or a year that is half typed would be wiped.
  useLayoutEffect(() => void (input.current && (input.current.value = month)), [month]);
  function choose(value: string): void {
    if (/^[2-9]\d{3}-\d\d$/.test(value)) chooseMonth(value);
    else if (!value && month) refine({ month: null }, true);
  }
  return (
    <label class="quiet">
      Month <input ref={input} type="month" placeholder="2026-03" onChange={(event) => choose(event.currentTarget.value)} />
    </label>
  );
}
