import type { JSX } from "preact";
import { withQuery } from "../api";
import { bytes, duration, hours, money, number, percent } from "../format";
import { Badge, Gauge, Link, Panel, When } from "../parts/Bits";
import { Chip, Choice, ClusterFilter, linkedOrTyped, OfferingField, Select, typed } from "../parts/Filters";
import { Range } from "../parts/Period";
import { SchedulerNotice } from "../parts/SchedulerNotice";
import { type Column, PagedRows, usePaged } from "../parts/Table";
import { here, period, week } from "../place";
import { causes, type Cluster, jobStates, type List, type Workload } from "../types";

export function stateOf(job: Workload): JSX.Element {
  if (job.stale) return <Badge state="stale" />;
  return job.lingering ? <span class="badge warning">over, holding</span> : <Badge state={job.state} />;
}

export const spellCounts = (tasks: Record<string, number>): string =>
  Object.entries(tasks).flatMap(([state, count]) => (count > 0 ? `${number(count)} ${state}` : [])).join(", ");

/** An ended run may have given its id to one that waits. */
export const linkToRun = (job: Workload): JSX.Element =>
  <Link page="jobs" to={job.id} query={{ at: job.ended_at && job.started_at }}>{job.name ?? job.id}</Link>;

/** A namespace is its job's group, unless --group-label says otherwise. */
function columnsFor(jobs: Workload[]): Column<Workload>[] {
  const columns: (Column<Workload> | false)[] = [
    { title: "Name", field: "name", fit: "name", firstOnPhone: true, cell: (job) => (
      <>
        {job.tasks ? <Link page="sweeps" to={job.id}>{job.name ?? job.id}</Link> : linkToRun(job)}
        <p class="quiet">{job.alias ?? job.job_number}</p>
      </>
    ) },
    { title: "Status", field: "state", firstOnPhone: true, cell: (job) => (
      <>
        {stateOf(job)}
        {job.tasks ? spellCounts(job.tasks).split(", ").map((count) => <p key={count} class="quiet">{count}</p>)
          : job.state === "failed" && <p class="quiet">{job.cause?.replace("_", " ")}</p>}
      </>
    ) },
    { title: "User", field: "user", fit: "name", cell: (job) => <Link page="users" to={job.user} /> },
    { title: "Group", field: "group", fit: "name", cell: (job) => <Link page="groups" to={job.group} /> },
    jobs.some((job) => job.namespace && job.namespace !== job.group) && { title: "Namespace", field: "namespace", fit: "name" },
    { title: "Type", field: "type", fit: "name" },
    { title: "Start", field: "started_at", fit: "date", cell: (job) => <When at={job.started_at} /> },
    { title: "End", field: "ended_at", fit: "date", cell: (job) => <When at={job.ended_at} /> },
    { title: "Duration", field: "duration_seconds", format: duration },
    { title: "GPUs asked", field: "gpus_requested", format: number },
    { title: "GPUs now", field: "gpus_allocated", format: number },
    { title: "Memory asked", field: "memory_requested_bytes", format: bytes },
    { title: "Memory now", field: "memory_used_bytes", format: bytes },
    { title: "Utilization, whole run", field: "mean_utilization", firstOnPhone: true,
      cell: (job) => (
        <>
          <Gauge part={job.mean_utilization} />
          {job.mean_sm_activity !== null && <p class="quiet">SM {percent(job.mean_sm_activity)}</p>}
        </>
      ) },
    { title: "Idle, whole run", field: "idle_gpu_seconds", format: hours },
    { title: "Cost, whole run", field: "cost", format: money },
  ];
  return columns.filter((column) => column !== false);
}

interface JobTableProps { route: string; empty: string; name?: string; unfolded?: boolean }

export function JobTable({ route, empty, name, unfolded }: JobTableProps): JSX.Element {
  const paged = usePaged<List<Workload>>(withQuery(route, { fold: String(!unfolded) }), { name });
  return <PagedRows paged={paged} columns={columnsFor(paged.live.data?.items ?? [])} keyOf={({ id }) => id} empty={empty} />;
}

export function JobsPage({ cluster }: { cluster: Cluster }): JSX.Element {
  const { q, past, scheduler, cause, unfold, waiting } = here().query;
  const all = withQuery("workloads", past ? period(week) : {});
  const route = withQuery(all, { search: q, state: typed("state", ","), scheduler, "reason.like": typed("reason"),
    ...linkedOrTyped("user"), ...linkedOrTyped("group"), ...linkedOrTyped("namespace", ","), ...linkedOrTyped("type"),
    cause, waiting, cluster: typed("cluster") });
  const tools = (
    <>
      <Chip name="reason" /><Chip name="scheduler" /><Chip name="waiting" />
      <Choice name="past" label="When" choices={{ "": "Now", yes: "In a period" }} />
      {past && <Range usual="Last 7d" />}
      <Choice name="unfold" label="Sweeps" choices={{ "": "Sweeps", yes: "Each task" }} />
      <ClusterFilter />
      <Select name="state" label="State" values={jobStates} />
      <Select name="cause" label="Cause" values={causes} />
      <OfferingField route={all} name="q" field="name" label="Name or number" />
      <OfferingField route={all} name="user" label="User" linked />
      <OfferingField route={all} name="group" label="Group" linked />
      <OfferingField route={all} name="namespace" label="Namespace" linked separator="," />
      <OfferingField route={all} name="type" label="Type" linked />
    </>
  );
  return (
    <>
      <SchedulerNotice schedulers={cluster.schedulers} />
      <Panel title="Jobs" tools={tools}>
        {!past && <p class="quiet">Those that run, wait, or ended in the last hour.</p>}
        <JobTable route={route} unfolded={Boolean(unfold)}
          empty={`No job matches. Loosen the filters, or ${past ? "widen the" : "choose a"} period.`} />
      </Panel>
    </>
  );
}
