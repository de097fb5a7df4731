/** The replicas that a service had and needed in each hour of the day. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { number } from "../format";
import type { ReplicaHour } from "../types";
import { BarAxes, ticksTo } from "./Bars";

function spell({ hour, replicas, replicas_needed: needed }: ReplicaHour): string {
  if (replicas === null) return `${hour}:00: not on record`;
  return `${hour}:00: had ${number(replicas)}, ${needed === null ? "and the need is not known" : `needed ${number(needed)}`}`;
}

export function ReplicaDay({ hours }: { hours: ReplicaHour[] }): JSX.Element {
  const [pointed, setPointed] = useState<ReplicaHour>();
  const highest = Math.max(1, ...hours.flatMap((hour) => [hour.replicas ?? 0, hour.replicas_needed ?? 0]));
  const ticks = ticksTo(highest, 1);
  const part = (name: string, count: number): JSX.Element =>
    <span class={name} style={{ height: `${(100 * count) / (ticks.at(-1) ?? 1)}%` }} />;
  function bar(hour: ReplicaHour): JSX.Element {
    const [had, needed] = [hour.replicas ?? 0, hour.replicas_needed];
    return (
      <div key={hour.hour} role="img" aria-label={spell(hour)} onMouseEnter={() => setPointed(hour)}>
        {needed === null ? part("unknown", had) : (
          <>{part("busy", Math.min(had, needed))}{had >= needed ? part("idle", had - needed) : part("critical", needed - had)}</>
        )}
        <b>{number(needed)}</b>
      </div>
    );
  }
  return (
    <div class="replica-day">
      <p class="quiet">{pointed ? spell(pointed) : "Each number is the replicas needed. Hours are in the hub's time zone."}</p>
      <BarAxes ticks={ticks} format={number} names={hours.map(({ hour }) => `${hour}:00`)} strides={[3, 6]}>
        <div class="bars" onMouseLeave={() => setPointed(undefined)}>{hours.map(bar)}</div>
      </BarAxes>
      <ul class="legend">
        <li><i class="busy" />Needed</li><li><i class="idle" />Spare</li><li><i class="critical" />Lacking</li>
        {hours.some((hour) => hour.replicas && hour.replicas_needed === null) && <li><i class="unknown" />Need not known</li>}
      </ul>
    </div>
  );
}
