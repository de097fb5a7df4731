import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { withQuery } from "../api";
import { countWith, duration, model, number, roughly, unknown } from "../format";
import { useApi } from "../live";
import { Answered, Link, Panel, Stat } from "../parts/Bits";
import { Plot } from "../parts/Chart";
import { Choice, ClusterFilter } from "../parts/Filters";
import type { Lines } from "../parts/lines";
import { PeriodHeading } from "../parts/Period";
import { type Column, Rows } from "../parts/Table";
import { here, linkToChanged, period } from "../place";
import type { Capacity, CapacityAnswer, Maybe } from "../types";

const weekdays = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const hoursOfDay = Array.from({ length: 24 }, (_, hour) => hour);

const waitLimits = { "10m": "10 min", "1h": "1 hour", "4h": "4 hours", "1d": "1 day" };

/** With gaps in the record, it is only a floor. */
function needed(row: Capacity): string {
  if (row.needed_gpus === null || row.too_short) return unknown;
  return `${number(row.needed_gpus)}${row.gap_seconds ? "+" : ""}`;
}

/** MIG slices and shares make fractions of a GPU. */
function heldNow({ held_gpus: held }: Capacity): string {
  if (held === null) return "how many are held is not known";
  if (Number.isInteger(held)) return `${number(held)} held now`;
  return held < 1 ? "part of one held now" : `about ${number(Math.round(held))} held now`;
}

const modelColumns: Column<Capacity>[] = [
  { title: "Model", fit: "name", firstOnPhone: true,
    cell: (row) => <a href={linkToChanged({ model: row.model })}>{model(row.model)}</a> },
  { title: "GPUs", field: "gpus", format: number },
  { title: "In service", field: "in_service_gpus", format: number, firstOnPhone: true },
  { title: "Needed", field: "needed_gpus", format: number, cell: needed, firstOnPhone: true },
  { title: "Waited for now", field: "waiting_gpus", format: roughly },
  { title: "Peak demand", field: "demand_peak_gpus", format: roughly },
  { title: "95th percentile", field: "demand_p95_gpus", format: roughly },
  { title: "Median wait", field: "wait_median_seconds", format: duration },
  { title: "95th percentile wait", field: "wait_p95_seconds", format: duration },
  { title: "Stranded now", field: "stranded_gpus", format: number },
];

const waitColumns: Column<Capacity["waits"][number]>[] = [
  { title: "Jobs of", field: "key", fit: "name", firstOnPhone: true },
  { title: "Started", field: "jobs", format: number, firstOnPhone: true },
  { title: "Median", field: "median_seconds", format: duration, firstOnPhone: true },
  { title: "95th percentile", field: "p95_seconds", format: duration },
  { title: "Longest", field: "longest_seconds", format: duration },
];

const strandedColumns: Column<Capacity["stranded_nodes"][number]>[] = [
  { title: "Node", fit: "name", firstOnPhone: true, cell: (row) => <Link page="nodes" to={row.node} /> },
  { title: "Free GPUs", field: "gpus", format: number, firstOnPhone: true },
  { title: "Why", field: "why", fit: "prose", firstOnPhone: true },
];

/** A step that is not on record breaks the lines. */
function linesOf({ points }: Capacity, step: number): Lines {
  const spaced = points.flatMap((point, index) => {
    const before = points[index - 1];
    return before && point.at - before.at > 1.5 * step ? [{ at: before.at + step }, point] : [point];
  });
  const drawn: Record<string, (point: Capacity["points"][number]) => Maybe> =
    { Demand: ({ held, waiting }) => held + waiting, Held: ({ held }) => held, "In service": ({ supply }) => supply };
  const values = Object.values(drawn).map((of) => spaced.map((point) => ("held" in point ? of(point) : null)));
  return { names: points.length ? Object.keys(drawn) : [], latest: values.map((line) => line.at(-1) ?? null),
    data: [spaced.map(({ at }) => at), ...values], more: 0 };
}

function WeekGrid({ week }: { week: Maybe[] }): JSX.Element {
  const known = week.filter((mean) => mean !== null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  if (!known.length) return <p class="empty">Nothing is on record for this period.</p>;
  const cell = (mean: Maybe, when: string): JSX.Element => (
    <i key={when} class={mean === null ? "absent" : ""} title={`${when}: ${mean === null ? "not on record" : roughly(mean)}`}
      style={{ opacity: mean === null ? 1 : 0.12 + 0.88 * ((mean - least) / (most - least || 1)) }} />
  );
  const quietest = week.indexOf(least);
  return (
    <>
      <div class="week" role="img" aria-label="Mean demand by weekday and hour">
        <span />{hoursOfDay.map((hour) => <span key={hour}>{hour % 3 ? "" : hour}</span>)}
        {weekdays.map((day, row) => [<span key={day}>{day}</span>,
          hoursOfDay.map((hour) => cell(week[24 * row + hour] ?? null, `${day} ${hour}:00`))])}
      </div>
      <p class="quiet">
        Mean demand in the hub's time zone, from {countWith(least, "GPU")} (faintest,{" "}
        {weekdays[Math.floor(quietest / 24)]} {quietest % 24}:00) to {roughly(most)}. An empty box is not on record.
      </p>
    </>
  );
}

function Figures({ shown, models, step }: { shown: Capacity; models: Capacity[]; step: number }): JSX.Element {
  const lines = useMemo(() => linesOf(shown, step), [shown, step]);
  const waits = shown.waits.filter(({ by }) => by === (here().query.by ?? "size"));
  const groupings = { size: "Size", partition: "Partition", group: "Group" };
  const limitChoice = (
    <><span class="quiet">Start jobs within</span><Choice name="wait_limit" label="Start jobs within" choices={waitLimits} /></>
  );
  return (
    <>
      <div class="stats">
        <Stat name="Needed" value={needed(shown)}>
          {shown.too_short ? "choose a day or more" : `to start 95% of jobs within ${duration(shown.wait_limit_seconds)}`}
        </Stat>
        <Stat name="In service" value={number(shown.in_service_gpus)}>
          of {countWith(shown.gpus, "GPU")}; {heldNow(shown)}
        </Stat>
        <Stat name="Waited for now" value={roughly(shown.waiting_gpus)}>
          {shown.waiting_gpus === 1 ? "GPU" : "GPUs"}, by jobs in the queue
        </Stat>
        <Stat name="Median wait" value={duration(shown.wait_median_seconds)}>
          {shown.jobs_started === 0 ? "no job started" : shown.jobs_started && `of ${countWith(shown.jobs_started, "job")}`}
        </Stat>
        <Stat name="Stranded now" value={number(shown.stranded_gpus)}>free, and of no use</Stat>
      </div>
      <Panel title="In plain words" tools={limitChoice}>
        <div class="sentences">
          {shown.verdicts.length ? shown.verdicts.map((verdict) => <p key={verdict}>{verdict}</p>) : unknown}
        </div>
      </Panel>
      <Panel title="By model">
        <Rows columns={modelColumns} items={models} keyOf={(row) => row.model} isMarked={(row) => row === shown} />
      </Panel>
      <div class="charts">
        <Plot title="Demand and supply, mean GPUs" format={roughly} live={{ data: lines }} />
        <Panel title="When it is quiet"><WeekGrid week={shown.week} /></Panel>
      </div>
      <Panel title="Waits for GPUs" tools={<Choice name="by" label="Waits by" choices={groupings} />}>
        {waits.length ? <Rows columns={waitColumns} items={waits} keyOf={({ key }) => key} />
          : <p class="empty">No scheduler's job started in this period.</p>}
        <p class="quiet">Time behind a job's own dependency, hold or begin time is left out.</p>
      </Panel>
      {shown.stranded_nodes.length > 0 && (
        <Panel title="Stranded GPUs">
          <Rows columns={strandedColumns} items={shown.stranded_nodes} keyOf={({ node }) => node} />
        </Panel>
      )}
    </>
  );
}

export function CapacityPage(): JSX.Element {
  const { cluster, wait_limit } = here().query;
  const live = useApi<CapacityAnswer>(withQuery("capacity", { cluster, wait_limit, ...period({}) }), 30);
  const chosen = live.data?.items.find((row) => row.model === here().query.model);
  return (
    <>
      <PeriodHeading title={chosen ? model(chosen.model) : "All models"} usual="Last 30d">
        {chosen && <a href={linkToChanged({ model: null })}>All models</a>}
        <ClusterFilter />
      </PeriodHeading>
      <Answered live={live}>
        {({ items, totals, step }) => <Figures shown={chosen ?? totals} models={items} step={step} />}
      </Answered>
    </>
  );
}
