import type { JSX } from "preact";
import { useApi, withQuery } from "../api";
import { bytes, energy, hours, lasted, moment, money, number, percent, power, unknown } from "../format";
import { Badge, Choice, Field, Gauge, Link, Panel, Stat, Waiting } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { type Column, Rows, Table } from "../parts/Table";
import { here, period } from "../place";
import type { Card, Instance, Workload } from "../types";
import { FindingsOf } from "./FindingsPage";

export const jobColumns: Column<Workload>[] = [
  { title: "Name", field: "name", cell: (job) => <Link page="jobs" to={job.id}>{job.name ?? job.id}</Link> },
  { title: "Group", field: "group", cell: (job) => <Link page="groups" to={job.group} /> },
  { title: "Type", field: "type" },
  { title: "User", field: "user", cell: (job) => <Link page="users" to={job.user} /> },
  { title: "Status", field: "state", cell: (job) => <Badge state={job.stale ? "stale" : job.state} /> },
  { title: "Duration", field: "started_at", cell: (job) => lasted(job.started_at, job.ended_at) },
  { title: "GPUs asked", field: "gpus_requested", format: number },
  { title: "Held", field: "gpus_allocated", format: number },
  { title: "Mem. asked", field: "memory_requested_bytes", format: bytes },
  { title: "Mem. used", field: "memory_used_bytes", format: bytes },
  { title: "Utilization", field: "mean_utilization", cell: (job) => <Gauge part={job.mean_utilization} /> },
  { title: "Idle", field: "idle_gpu_seconds", format: hours },
  { title: "Cost", field: "cost", format: money },
];

const states = { "": "All", running: "Running", pending: "Pending", succeeded: "Succeeded", failed: "Failed" };

export function JobsPage(): JSX.Element {
  const { q, state, user, group, type, past } = here().query;
  const route = withQuery("workloads", { q, state, user, group, type, ...(past && period("7d")) });
  const tools = (
    <>
      <Choice name="past" label="When" choices={{ "": "Now", yes: "In the time range" }} />
      <Choice name="state" label="State" choices={states} />
      <Field name="q" label="Name" /><Field name="group" label="Namespace, account" />
      <Field name="user" label="User" /><Field name="type" label="Type" />
    </>
  );
  return (
    <Panel title="Jobs" tools={tools}>
      <Table route={route} columns={jobColumns} empty="No job matches. Loosen the filters, or widen the time range." />
    </Panel>
  );
}

const instanceColumns: Column<Instance>[] = [
  { title: "Instance", field: "name" },
  { title: "Node", cell: (instance) => <Link page="nodes" to={instance.node} /> },
  { title: "State", field: "state" },
  { title: "GPUs", cell: (instance) => instance.gpus.length || unknown },
  { title: "Memory", field: "memory_used_bytes", format: bytes },
  { title: "Utilization", cell: (instance) => <Gauge part={instance.utilization} /> },
];

export function JobPage({ id }: { id: string }): JSX.Element {
  const live = useApi<Card>(`workloads/${encodeURIComponent(id)}`);
  const job = live.data;
  if (!job) return <Waiting live={live} />;
  // With no range chosen, the hub gives the job's whole life.
  const shared = { of: { workload: job.id }, when: here().query.range || here().query.from ? period() : {} };
  return (
    <>
      <Panel title={job.name ?? job.id} tools={<Badge state={job.stale ? "stale" : job.state} />}>
        <p class="verdict">{job.verdict}</p>
        <p class="quiet">
          {job.type}{job.user && <> of <Link page="users" to={job.user} /></>}
          {job.group && <> in <Link page="groups" to={job.group} /></>}
          {job.started_at !== null && `, from ${moment(job.started_at)} for ${lasted(job.started_at, job.ended_at)}`}
          {job.reason && `. ${job.reason}`}
        </p>
      </Panel>
      <div class="stats">
        <Stat name="GPU time" value={hours(job.gpu_seconds)}>GPUs: {number(job.most_gpus)}</Stat>
        <Stat name="Mean utilization" value={percent(job.mean_utilization)} part={job.mean_utilization} />
        <Stat name="Idle" value={percent(job.idle_share)}>{hours(job.idle_gpu_seconds)}, {money(job.idle_cost)}</Stat>
        <Stat name="Peak memory" value={bytes(job.peak_memory_bytes)}>of {bytes(job.gpu_memory_bytes)} a GPU</Stat>
        <Stat name="Cost" value={money(job.cost)}>{energy(job.energy_joules)}</Stat>
        {job.cpu_cores !== null && (
          <Stat name="Host CPUs busy" value={number(job.cpu_cores)}>{bytes(job.host_memory_bytes)} of memory</Stat>
        )}
      </div>
      <FindingsOf query={{ workloads: job.id, state: "all" }} />
      {job.started_at !== null && (
        <div class="charts">
          <Chart {...shared} title="Utilization" metrics={{ utilization: "" }} format={percent} />
          <Chart {...shared} title="Memory used" metrics={{ memory_used_bytes: "" }} format={bytes} />
          <Chart {...shared} title="Memory share" metrics={{ memory_used_bytes: "" }} over="memory_total_bytes"
            format={percent} />
          <Chart {...shared} title="Power" metrics={{ power_watts: "" }} format={power} optional />
        </div>
      )}
      <Panel title="Instances"><Rows columns={instanceColumns} items={job.instances} empty="It has none yet." /></Panel>
    </>
  );
}
