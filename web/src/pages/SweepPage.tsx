/** A Slurm array or an indexed Kubernetes Job. */
import type { JSX } from "preact";
import { withQuery } from "../api";
import { bytes, countWith, duration, type Format, hours, moment, money, number, percent } from "../format";
import { useApi } from "../live";
import { Badge, Facts, Link, Panel, Stat } from "../parts/Bits";
import { spellCause } from "../parts/cause";
import { costNotes } from "../parts/Ledger";
import { splitHeld, Stack } from "../parts/Stack";
import { type Column, Rows } from "../parts/Table";
import { AnsweredIfSeen } from "../parts/Unseen";
import { linkTo } from "../place";
import type { Maybe, Tally } from "../types";
import { JobTable, spellCounts } from "./JobsPage";

interface Failure { cause: string; reason: string; indexes: number[]; gpu_seconds: Maybe; cost: Maybe }
interface Spread { min: Maybe; median: Maybe; max: Maybe; measured: number }

interface Sweep extends Tally {
  id: string; scheduler: string; name: string | null; user: string | null; group: string | null; state: string; stale: boolean;
  submitted_at: Maybe; started_at: Maybe; ended_at: Maybe; duration_seconds: Maybe; mean_utilization: Maybe;
  unpriced_gpu_seconds: Maybe; task_count: number; tasks: Record<string, number>; partial: boolean; requeued_runs: Maybe;
  failed: number[]; failures: Failure[]; failed_cost: Maybe; spread: Record<string, Spread>;
  first_tasks: { index: number; state: string; workload: string | null }[];
}

/** As `sbatch --array` takes them. */
function spellIndexes(indexes: number[]): string {
  return indexes.map((index, at) => {
    const [follows, isFollowed] = [indexes[at - 1] === index - 1, indexes[at + 1] === index + 1];
    if (follows) return isFollowed ? "" : `-${index}`;
    return at > 0 ? `,${index}` : `${index}`;
  }).join("");
}

const failureColumns: Column<Failure>[] = [
  { title: "Why", field: "reason", fit: "name" },
  { title: "Cause", cell: ({ cause }) => spellCause(cause) },
  { title: "Tasks", cell: ({ indexes }) => number(indexes.length) },
  { title: "GPU time", field: "gpu_seconds", format: hours },
  { title: "Cost", field: "cost", format: money },
  { title: "Indexes", fit: "prose", cell: ({ indexes }) => spellIndexes(indexes) },
];

const figures: { title: string; field: string; format: Format }[] = [
  { title: "Mean utilization", field: "mean_utilization", format: percent },
  { title: "SM activity", field: "mean_sm_activity", format: percent },
  { title: "Peak memory", field: "peak_memory_bytes", format: bytes },
  { title: "Duration, once ended", field: "duration_seconds", format: duration },
];

function Spreads({ sweep: { spread } }: { sweep: Sweep }): JSX.Element {
  const columns: Column<(typeof figures)[number]>[] = [
    { title: "Figure", field: "title", fit: "name" },
    { title: "Least", cell: ({ field, format }) => format(spread[field]?.min) },
    { title: "Median", cell: ({ field, format }) => format(spread[field]?.median) },
    { title: "Most", cell: ({ field, format }) => format(spread[field]?.max) },
    { title: "Tasks measured", cell: ({ field }) => number(spread[field]?.measured) },
  ];
  return <Panel title="Across its tasks"><Rows columns={columns} items={figures} keyOf={({ field }) => field} /></Panel>;
}

function Summary({ sweep }: { sweep: Sweep }): JSX.Element {
  const notDrawn = sweep.task_count - sweep.first_tasks.length;
  return (
    <Panel title={sweep.name ?? sweep.id} tools={<Badge state={sweep.stale ? "stale" : sweep.state} />}>
      <p class="verdict">{sweep.partial && "At least "}{countWith(sweep.task_count, "task")}: {spellCounts(sweep.tasks)}.</p>
      <p class="tasks" role="group" aria-label="Tasks by index">
        {sweep.first_tasks.map(({ index, state, workload }) => (
          <a key={index} class={`badge ${state}`} title={state} aria-label={`Task ${index}, ${state}`}
            href={workload ? linkTo("jobs", workload) : undefined}>{index}</a>
        ))}
        {notDrawn > 0 && <span class="quiet">and {number(notDrawn)} more</span>}
      </p>
      <Facts of={{
        User: sweep.user && <Link page="users" to={sweep.user} />,
        Group: sweep.group && <Link page="groups" to={sweep.group} />,
        Submitted: moment(sweep.submitted_at),
        Start: moment(sweep.started_at),
        End: moment(sweep.ended_at),
        Duration: duration(sweep.duration_seconds),
        "Failed indexes": spellIndexes(sweep.failed),
        "Requeued runs": sweep.requeued_runs,
        "Its use and its pods": sweep.scheduler !== "slurm" && <Link page="jobs" to={sweep.id} />,
      }} />
    </Panel>
  );
}

function Totals({ sweep }: { sweep: Sweep }): JSX.Element {
  return (
    <div class="stats">
      <Stack name="GPU time" whole={splitHeld(sweep)} />
      <Stat name="Mean utilization" value={percent(sweep.mean_utilization)} part={sweep.mean_utilization} />
      <Stat name="Cost" value={money(sweep.cost)}>
        {[...costNotes(sweep), (sweep.failed_cost ?? 0) > 0 && `failed tasks cost ${money(sweep.failed_cost)}`,
          (sweep.unpriced_gpu_seconds ?? 0) > 0.001 && `${hours(sweep.unpriced_gpu_seconds)} with no price are left out`,
        ].filter(Boolean).join(" · ")}
      </Stat>
    </div>
  );
}

export function SweepPage({ id }: { id: string }): JSX.Element {
  return (
    <AnsweredIfSeen what="sweep" live={useApi<Sweep>(`sweeps/${encodeURIComponent(id)}`)}>
      {(sweep) => (
        <>
          <Summary sweep={sweep} />
          {sweep.started_at !== null && <Totals sweep={sweep} />}
          {sweep.failures.length > 0 && (
            <Panel title="Why tasks failed">
              <Rows columns={failureColumns} items={sweep.failures} keyOf={({ cause, reason }) => cause + reason} />
            </Panel>
          )}
          {sweep.scheduler === "slurm" && (
            <>
              <Spreads sweep={sweep} />
              <Panel title="Runs">
                <JobTable unfolded empty="None."
                  route={withQuery("workloads", { sweep: sweep.id, sort: "alias", from: sweep.submitted_at })} />
              </Panel>
            </>
          )}
        </>
      )}
    </AnsweredIfSeen>
  );
}
