import type { JSX } from "preact";
import { number, share, unknown } from "../format";
import { useApi } from "../live";
import { Answered, Gauge, Panel } from "../parts/Bits";
import { SchedulerNotice } from "../parts/SchedulerNotice";
import { type Column, Rows } from "../parts/Table";
import { linkTo } from "../place";
import type { Cluster } from "../types";

interface Row extends Record<"nodes" | "cpus" | "cpus_allocated" | "gpus" | "gpus_allocated" | "jobs", number> {
  name: string; reason?: string | null; meaning?: string | null;
}

const count = (title: string, field: keyof Row, telling = false): Column<Row> => ({ title, field, format: number, telling });
const name = (title: string): Column<Row> => ({ title, field: "name", fit: "name", telling: true });

const linkOf = ({ reason }: Row): string =>
  linkTo("jobs", "", { scheduler: "slurm", state: "pending", reason: reason ?? "(no reason)" });

const tables = {
  reasons: { title: "Waiting jobs", empty: "No job is waiting.", columns: [
    { ...name("Reason"), cell: (row: Row) => <a href={linkOf(row)}>{row.name}</a> },
    { title: "What it means for a job", fit: "prose" as const, cell: (row: Row) => row.meaning ?? unknown },
    count("Jobs", "jobs", true), count("GPUs asked", "gpus", true)] },
  partitions: { title: "Partitions", empty: "Slurm lists no GPU node. Give the hub --slurm, and see Sources.", columns: [
    name("Partition"), count("GPU nodes", "nodes"), count("CPUs allocated", "cpus_allocated"), count("CPUs", "cpus"),
    count("GPUs allocated", "gpus_allocated", true), count("GPUs", "gpus", true),
    { title: "Share of GPUs", cell: (row: Row) => <Gauge part={share(row.gpus_allocated, row.gpus)} /> }] },
  node_states: { title: "Node states", empty: "None.", columns: [name("State"), count("Nodes", "nodes")] },
};

export function QueuePage({ cluster }: { cluster: Cluster }): JSX.Element {
  const live = useApi<Record<string, Row[]>>("queue");
  const schedulers = cluster.schedulers.filter((one) => one.has_partitions);
  const isStale = schedulers.some((one) => one.stale);
  return (
    <>
      <SchedulerNotice schedulers={schedulers} />
      <Answered live={live}>
        {(queue) => Object.entries(tables).map(([part, { title, empty, columns }]) => (
          <Panel key={part} title={title} tools={isStale && <span class="badge stale">stale</span>}>
            {queue[part]?.length ? <Rows columns={columns} items={queue[part]} keyOf={(row) => row.name} />
              : <p class="empty">{isStale ? "Not known." : empty}</p>}
          </Panel>
        ))}
      </Answered>
    </>
  );
}
