import type { JSX } from "preact";
import { type Parameters, withQuery } from "../api";
import { bytes, countWith, duration, hours, moment, money, number, percent, power, unknown } from "../format";
import { useApi } from "../live";
import { Facts, Gauge, Link, Panel, Stat } from "../parts/Bits";
import { causeOf } from "../parts/cause";
import { Chart } from "../parts/Chart";
import { GpuMap } from "../parts/GpuMap";
import { costNotes } from "../parts/Ledger";
import { Outliers } from "../parts/Outliers";
import { PeriodHeading } from "../parts/Period";
import { Places } from "../parts/Places";
import { splitHeld, Stack } from "../parts/Stack";
import { type Column, Rows } from "../parts/Table";
import { Timeline, useMarks } from "../parts/Timeline";
import { AnsweredIfSeen } from "../parts/Unseen";
import { here, period } from "../place";
import type { Card, Instance } from "../types";
import { CompareWith } from "./ComparePage";
import { FindingsOf } from "./FindingsPage";
import { stateOf } from "./JobsPage";

const mostNamed = 5;
const settlingSeconds = 300; // as long as the hub looks for the fault that ended a run
const mostWithOwnLines = 8; // past that, the hub gives a median and a band

const instanceColumns = (hasEnded: boolean): Column<Instance>[] => [
  { title: "Instance", field: "name", fit: "name", firstOnPhone: true },
  { title: "Node", fit: "name", cell: (instance) => <Link page="nodes" to={instance.node} /> },
  { title: "State", field: "state" },
  { title: "GPUs", cell: (instance) => instance.gpus.length || unknown },
  hasEnded ? { title: "Peak memory on a GPU", field: "peak_memory_bytes", format: bytes, firstOnPhone: true }
    : { title: "Memory now", field: "memory_used_bytes", format: bytes, firstOnPhone: true },
  { title: hasEnded ? "Mean utilization" : "Utilization now", firstOnPhone: true,
    cell: (instance) => <Gauge part={hasEnded ? instance.mean_utilization : instance.utilization} /> },
];

function OtherRuns({ job }: { job: Card }): JSX.Element {
  return (
    <>
      {job.runs.filter(({ id }) => id !== job.id).map((run) => (
        <p key={run.id}><Link page="jobs" to={run.id} /> ({run.requeued ? "requeued" : run.state})</p>))}
    </>
  );
}

function limitOf({ limit, limit_share: share, limit_summary: summary }: Card): string | null {
  if (summary === null) return null;
  if (share === null || share < 0.025) return limit;
  return `${limit}, about ${percent(Math.round(20 * share) / 20)} of its GPU time`;
}

const nodesInPlace = ({ nodes, place_nodes: all }: Card): string =>
  `nodes: ${number(nodes.length)}${all === null ? "" : ` of ${number(all)}`}`;

function Summary({ job }: { job: Card }): JSX.Element {
  const waits = job.state === "pending";
  return (
    <Panel title={job.name ?? job.id} tools={<>{stateOf(job)}<CompareWith id={job.id} /></>}>
      <p class="verdict">{job.verdict}</p>
      {job.comparison && <p>{job.comparison}</p>}
      <Facts of={{
        Limit: limitOf(job),
        Type: job.type,
        Service: job.serves && <Link page="services" to={job.id}>Its tokens and replicas</Link>,
        "Slurm job": job.alias ?? job.job_number,
        Sweep: job.sweep && <Link page="sweeps" to={job.sweep} />,
        User: job.user && <Link page="users" to={job.user} />,
        Group: job.group && <Link page="groups" to={job.group} />,
        Namespace: job.namespace,
        Partition: job.partition,
        Place: job.place && <><Places names={[job.place]} /> ({nodesInPlace(job)})</>,
        "GPUs asked": number(job.gpus_requested),
        "Memory asked": bytes(job.memory_requested_bytes),
        "Time limit": duration(job.time_limit_seconds),
        [waits ? "Waiting since" : "Submitted"]: moment(job.submitted_at),
        Start: moment(job.started_at),
        End: moment(job.ended_at),
        Duration: duration(job.duration_seconds),
        "Its scheduler's reason": job.reason,
        Cause: causeOf(job),
        "Its other runs": job.runs.length > 0 ? <OtherRuns job={job} /> : null,
        "Failed on": job.outcome?.node && <Link page="nodes" to={job.outcome.node} />,
        "GPU time lost, at most": job.outcome?.lost_gpu_seconds && hours(job.outcome.lost_gpu_seconds),
      }} />
    </Panel>
  );
}

/** A finding has the id that all of a job's runs share, so only its time tells whose it is. */
const findingsOfRun = ({ id, runs, started_at: from, ended_at: to }: Card): Parameters =>
  runs.length > 0 ? { workloads: id.replace(/@\d+$/, ""), from, to: to && to + settlingSeconds } : { workloads: id };

function Use({ job }: { job: Card }): JSX.Element {
  // With no range chosen, the hub gives the job's whole life.
  const [of, when] = [{ workload: job.id }, period({})];
  const named = job.outliers.slice(0, mostNamed).map(({ node, index }) => `${node}:${index}`);
  const shared = { of: { ...of, named, by: "spread" }, when, marks: useMarks({ ...of, ...when }) };
  return (
    <>
      <h2>Over its whole run</h2>
      <div class="stats">
        <Stack name="GPU time" whole={splitHeld(job)} />
        <Stat name="Mean utilization" value={percent(job.mean_utilization)} part={job.mean_utilization}>
          {job.unobserved_gpu_seconds
            ? `${hours(job.unobserved_gpu_seconds)} not read are left out`
            : job.most_gpus !== null && `on ${countWith(job.most_gpus, "GPU")}`}
        </Stat>
        <Stat name="SM activity" value={percent(job.mean_sm_activity)} part={job.mean_sm_activity}>
          {(job.mean_tensor_activity ?? job.mean_memory_activity) !== null &&
            `tensor ${percent(job.mean_tensor_activity)} · memory ${percent(job.mean_memory_activity)}`}
        </Stat>
        <Stat name="Peak memory" value={bytes(job.peak_memory_bytes)}>
          {job.gpu_memory_bytes !== null && `of ${bytes(job.gpu_memory_bytes)} a GPU`}
        </Stat>
        <Stat name="Cost" value={money(job.cost)}>{costNotes(job).join(" · ")}</Stat>
        {(job.mean_busiest_thread ?? job.mean_io_stall ?? job.mean_cpu_stall) !== null && (
          <Stat name="Busiest thread" value={percent(job.mean_busiest_thread)}>
            stalled {percent(job.mean_io_stall)} on I/O · {percent(job.mean_cpu_stall)} on CPU
          </Stat>
        )}
        {job.cpu_cores !== null && (
          <Stat name="Host CPUs busy now" value={number(job.cpu_cores)}>
            {job.host_memory_bytes !== null && `${bytes(job.host_memory_bytes)} of memory`}
          </Stat>
        )}
      </div>
      <FindingsOf query={{ ...findingsOfRun(job), state: "all" }} />
      <PeriodHeading title="History" usual="Its whole run" />
      <GpuMap of={{ ...of, named }} when={when} />
      <div class="charts">
        <Chart {...shared} title="Utilization" metrics={{ utilization: "" }} format={percent} />
        <Chart {...shared} title="Memory used" metrics={{ memory_used_bytes: "" }} format={bytes} />
        {(job.most_gpus ?? 0) <= mostWithOwnLines && (
          <Chart {...shared} of={of} title="Memory share" metrics={{ memory_used_bytes: "" }}
            over="memory_total_bytes" format={percent} />
        )}
        <Chart {...shared} title="Power" metrics={{ power_watts: "" }} format={power} optional />
        <Chart {...shared} title="SM activity" metrics={{ sm_activity: "" }} format={percent} optional />
        <Chart {...shared} title="Tensor activity" metrics={{ tensor_activity: "" }} format={percent} optional />
      </div>
      <Timeline of={{ ...of, ...when }} />
    </>
  );
}

/** A link from something that happened has its time in `at`, since a later run may have taken the id. */
export function JobPage({ id }: { id: string }): JSX.Element {
  const live = useApi<Card>(withQuery(`workloads/${encodeURIComponent(id)}`, { at: here().query.at }));
  return (
    <AnsweredIfSeen what="job" live={live}>
      {(job) => (
        <>
          <Outliers job={job} />
          <Summary job={job} />
          {job.started_at !== null && <Use job={job} />}
          {job.instances.length > 0 && (
            <Panel title="Instances">
              <Rows columns={instanceColumns(job.ended_at !== null)} items={job.instances} keyOf={({ name }) => name} />
            </Panel>
          )}
        </>
      )}
    </AnsweredIfSeen>
  );
}
