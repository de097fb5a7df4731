/** Two runs side by side. */
import type { JSX } from "preact";
import { bytes, countWith, duration, energy, type Format, hours, money, number, percent, unknown } from "../format";
import { useApi } from "../live";
import { Link, Panel } from "../parts/Bits";
import { causeOf } from "../parts/cause";
import { type Column, Rows } from "../parts/Table";
import { AnsweredIfSeen } from "../parts/Unseen";
import { here, linkTo } from "../place";
import type { Card, Maybe } from "../types";

interface Row { title: string; first: string; second: string; difference: string }

const texts: Record<string, (job: Card & { limit?: string | null }) => string | null | undefined> = {
  Name: (job) => job.name,
  User: (job) => job.user,
  State: (job) => (job.stale ? "stale" : job.state),
  Cause: (job) => causeOf(job) ?? (job.cause && "ended well"),
  Limit: (job) => job.limit,
};

const figures: Record<string, [(job: Card) => Maybe, Format]> = {
  Waited: [(job) => job.wait_seconds, duration],
  Duration: [(job) => job.duration_seconds, duration],
  GPUs: [(job) => job.most_gpus || job.gpus_requested, number],
  "GPU time": [(job) => job.gpu_seconds, hours],
  "Mean utilization": [(job) => job.mean_utilization, percent],
  Idle: [(job) => job.idle_share, percent],
  "SM activity": [(job) => job.mean_sm_activity, percent],
  "Tensor activity": [(job) => job.mean_tensor_activity, percent],
  "Memory activity": [(job) => job.mean_memory_activity, percent],
  "Peak memory": [(job) => job.peak_memory_bytes, bytes],
  Energy: [(job) => job.energy_joules, energy],
  Cost: [(job) => job.cost, money],
};

function differenceOf(first: Maybe, second: Maybe, format: Format): string {
  if (first === null || second === null) return unknown;
  if (format(first) === format(second)) return "same";
  const [sign, size] = [second < first ? "-" : "+", Math.abs(second - first)];
  if (format === percent)
    return sign + countWith(Math.abs(Math.round(100 * second) - Math.round(100 * first)), "point");
  return `${sign}${format(size)}${first > 0 ? ` (${sign}${percent(size / first)})` : ""}`;
}

function rowsOf(one: Card, other: Card): Row[] {
  const ofTexts = Object.entries(texts).map(([title, read]) => {
    const [first, second] = [read(one) ?? unknown, read(other) ?? unknown];
    const isUnknown = [first, second].some((text) => text === unknown || text === "unknown");
    return { title, first, second, difference: isUnknown ? unknown : first === second ? "same" : "differs" };
  });
  const ofFigures = Object.entries(figures).map(([title, [read, format]]) =>
    ({ title, first: format(read(one)), second: format(read(other)), difference: differenceOf(read(one), read(other), format) }));
  return [...ofTexts, ...ofFigures];
}

const shownId = ({ id, alias, sweep }: Card): string => (sweep && alias ? `slurm:${alias}${/@\d+$/.exec(id)?.[0] ?? ""}` : id);

function SideBySide({ first, second }: { first: Card; second: Card }): JSX.Element {
  const columns: Column<Row>[] = [
    { title: "Run", field: "title" },
    { title: `A: ${shownId(first)}`, field: "first", fit: "name" },
    { title: `B: ${shownId(second)}`, field: "second", fit: "name" },
    { title: "Difference", field: "difference" },
  ];
  return (
    <>
      <Rows columns={columns} items={rowsOf(first, second)} keyOf={({ title }) => title} />
      {[first, second].map((job, at) => (
        <p key={at}>
          <Link page="jobs" to={job.id}>{shownId(job)}</Link>{job.ended_at === null && ", so far"}: {job.verdict}
        </p>
      ))}
    </>
  );
}

export function CompareWith({ id }: { id: string }): JSX.Element {
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    location.hash = linkTo("compare", id, { with: String(new FormData(event.currentTarget).get("with")).trim() });
  };
  return (
    <form class="compare" onSubmit={submit}>
      <input class="field" name="with" required aria-label="Another run"
        placeholder="Another run" autocomplete="off" />
      <button>Compare</button>
    </form>
  );
}

const useCard = (id: string): ReturnType<typeof useApi<Card>> => useApi<Card>(`workloads/${encodeURIComponent(id)}`);

/** One task has its array's own number and all have its name, but either means the whole array. */
const arrayMeant = ({ sweep, alias, name }: Card, typed: string): string | null =>
  (sweep && alias && [sweep, name, sweep.split(":").pop(), sweep.split("/").pop()].includes(typed) ? sweep : null);

function Pair({ first, second, typed }: { first: Card; second: Card; typed: string }): JSX.Element {
  const array = arrayMeant(second, typed);
  if (!array) return <SideBySide {...{ first, second }} />;
  return (
    <p class="empty">
      {typed} is a sweep, not one run. Name a task as {array}_INDEX. <Link page="sweeps" to={array}>Its page</Link> lists them.
    </p>
  );
}

function Both({ id, other }: { id: string; other: string }): JSX.Element {
  const [one, two] = [useCard(id), useCard(other)];
  return (
    <AnsweredIfSeen what="job" live={one}>
      {(first) => (
        <AnsweredIfSeen what="job" live={two}>{(second) => <Pair {...{ first, second }} typed={other} />}</AnsweredIfSeen>
      )}
    </AnsweredIfSeen>
  );
}

export function ComparePage({ id }: { id: string }): JSX.Element {
  const other = here().query.with;
  return (
    <Panel title="Two runs" tools={<CompareWith id={id} />}>
      {other ? <Both id={id} other={other} /> : <p class="empty">Name a run to compare this one with.</p>}
    </Panel>
  );
}
