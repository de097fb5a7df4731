/** The cost of each day, stacked by group. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Parameters, withQuery } from "../api";
import { type Format, hours, money, spellTime } from "../format";
import { useApi } from "../live";
import { linkTo } from "../place";
import type { Maybe, Report, ReportRow } from "../types";
import { BarAxes, ticksTo } from "./Bars";
import { Answered, Panel } from "./Bits";
import { lineColour } from "./colours";

const namedGroups = 7;
const others = "the others";
const dayMilliseconds = 86_400_000;

interface Bars { days: string[]; groups: string[]; sums: Map<string, Maybe>; format: Format; finest: number }

/** The days are the hub's, so the browser's time zone must not move them. */
const spellDay = (day: string, isOfMany: boolean): string =>
  spellTime(Date.parse(day) / 1000, { month: "short", [isOfMany ? "year" : "day"]: "numeric", timeZone: "UTC" });

function everyDay(first: string, last: string): string[] {
  const count = (Date.parse(last) - Date.parse(first)) / dayMilliseconds + 1;
  return Array.from({ length: count }, (_, at) => new Date(Date.parse(first) + at * dayMilliseconds).toISOString().slice(0, 10));
}

/** `sums` has each group, each day, and each day's groups. With no prices at all, it is of GPU time. */
function stack({ items, totals }: Report): Bars {
  const figure = (row: ReportRow): Maybe => (totals.cost ? row.cost : row.gpu_seconds);
  const groupOf = (row: ReportRow): string => row.group ?? "(no group)";
  const sums = new Map<string, Maybe>();
  const add = (key: string, more: Maybe): unknown =>
    sums.set(key, more === null ? sums.get(key) ?? null : (sums.get(key) ?? 0) + more);
  for (const row of items) add(`/${groupOf(row)}`, figure(row));
  const all = [...new Set(items.map(groupOf))].sort((a, b) => (sums.get(`/${b}`) ?? 0) - (sums.get(`/${a}`) ?? 0));
  const named = all.length > namedGroups + 1 ? all.slice(0, namedGroups) : all;
  for (const row of items) {
    const isNamed = named.includes(groupOf(row));
    add(row.key, figure(row));
    add(`${row.key}/${isNamed ? groupOf(row) : others}`, figure(row));
    if (!isNamed) add(`/${others}`, figure(row));
  }
  return { days: everyDay(items[0]?.key ?? "", items.at(-1)?.key ?? ""), groups: named === all ? all : [...named, others], sums,
    format: totals.cost ? money : hours, finest: totals.cost ? 0.01 : 3.6 };
}

function Plot({ days, groups, sums, format, finest }: Bars): JSX.Element {
  const [pointed, setPointed] = useState("");
  // With no time it is nothing, and with time that has no price it is unknown.
  const spell = (key: string): string => format(sums.has(key) ? sums.get(key) : 0);
  const highest = Math.max(...days.map((day) => sums.get(day) ?? 0));
  const ticks = ticksTo(highest, finest);
  const heightOf = (key: string): string => `${(100 * (sums.get(key) ?? 0)) / (ticks.at(-1) ?? 1)}%`;
  return (
    <>
      <p class="quiet">{pointed ? `${pointed}: ${spell(pointed)}` : `The highest day: ${format(highest)}`}</p>
      <BarAxes ticks={ticks} format={format} names={days.map((day) => spellDay(day, days.length > 300))} strides={[1, 2, 7, 14]}>
        <div class="bars" role="img" aria-label="A bar for each day" onMouseLeave={() => setPointed("")}>
          {days.map((day) => (
            <div key={day} onMouseEnter={() => setPointed(day)}>
              {groups.map((group, at) =>
                <span key={group} style={{ height: heightOf(`${day}/${group}`), background: lineColour(at) }} />)}
            </div>
          ))}
        </div>
      </BarAxes>
      <ul class="legend">
        {groups.map((group, at) => (
          <li key={group}>
            <i style={{ background: lineColour(at) }} />
            {group === others ? group : <a href={linkTo("groups", group)}>{group}</a>}{" "}
            <b>{spell(`${pointed}/${group}`)}</b>
          </li>
        ))}
      </ul>
    </>
  );
}

export function DayBars({ when }: { when: Parameters }): JSX.Element {
  const fields = "key,group,cost,gpu_seconds";
  const live = useApi<Report>(withQuery("report", { by: "day", split: "group", fields, limit: 1e9, ...when }), 30);
  return (
    <Panel title={live.data?.totals.cost === null ? "GPU time by day" : "Cost by day"}>
      <Answered live={live}>
        {(report) => (report.total ? <Plot {...stack(report)} /> : <p class="empty">No GPU was held in this period.</p>)}
      </Answered>
    </Panel>
  );
}
