import type { JSX } from "preact";
import { number, share, unknown } from "../format";
import { useApi, useMedia } from "../live";
import { Answered, Gauge, Link, Panel } from "../parts/Bits";
import { SchedulerNotice } from "../parts/SchedulerNotice";
import { type Column, Rows } from "../parts/Table";
import { linkTo } from "../place";
import type { Cluster } from "../types";

interface Row extends Record<"nodes" | "cpus" | "cpus_allocated" | "gpus" | "gpus_allocated" | "jobs", number> {
  name: string; reason?: string | null; meaning?: string | null; scheduler?: string; namespace?: string; workload?: string;
  running_jobs?: number;
}

const count = (title: string, field: keyof Row, firstOnPhone = false): Column<Row> =>
  ({ title, field, format: number, firstOnPhone });
const name = (title: string): Column<Row> => ({ title, field: "name", fit: "name", firstOnPhone: true });

/** A job that runs is counted while one of its pods waits, and each task of a sweep is counted. */
function linkOf({ reason, scheduler, running_jobs: running }: Row): string {
  const which = running ? { state: "pending,running", waiting: "true" } : { state: "pending" };
  return linkTo("jobs", "", { scheduler, ...which, reason: reason ?? "(no reason)", unfold: "yes" });
}

const keyOf = (row: Row): string => [row.scheduler, row.namespace, row.name].join();
const meaning: Column<Row> = { title: "What it means for a job", fit: "prose", cell: (row) => row.meaning ?? unknown };
const jobs: Column<Row> = { ...count("Jobs", "jobs"), cell: (row) => <a href={linkOf(row)}>{number(row.jobs)}</a> };

const nodes = (title: string, filter: string): Column<Row> =>
  ({ ...count(title, "nodes"), cell: (row) => <a href={linkTo("nodes", "", { [filter]: row.name })}>{number(row.nodes)}</a> });

/** A phone has no room for two columns of words, so there the explanation stands under the name. */
function explained(title: string, head: (row: Row) => JSX.Element, words: (row: Row) => Row["reason"][]): Column<Row> {
  return { title, fit: "prose", cell: (row) => <>{head(row)}{words(row).map((text) => text && <p key={text}>{text}</p>)}</> };
}

const reasonLink = (row: Row): JSX.Element => <a href={linkOf(row)}>{row.name}</a>;
const podLink = (row: Row): JSX.Element => <Link page="jobs" to={row.workload}>{row.name}</Link>;

const onPhone: Record<string, Column<Row>[] | undefined> = {
  reasons: [explained("Reason", reasonLink, (row) => [row.meaning]), jobs, count("GPUs asked", "gpus")],
  pods: [explained("Pod", podLink, (row) => [row.reason, row.meaning]), count("GPUs asked", "gpus"),
    { title: "Namespace", field: "namespace", fit: "name" }],
};

const tables = {
  reasons: { title: "Waiting jobs", empty: "No job is waiting.", columns: [
    { ...name("Reason"), cell: reasonLink }, meaning, jobs, count("GPUs asked", "gpus")] },
  pods: { title: "Pending pods", empty: "No pod is waiting for a GPU.", columns: [
    { ...name("Pod"), cell: podLink },
    { title: "Namespace", field: "namespace" as const, fit: "name" as const }, count("GPUs asked", "gpus"),
    { title: "Reason", field: "reason" as const, fit: "prose" as const }] },
  partitions: { title: "Partitions", empty: "Slurm lists no GPU node. Give the hub --slurm, and see Sources.", columns: [
    name("Partition"), nodes("GPU nodes", "partitions"), count("CPUs allocated", "cpus_allocated"), count("CPUs", "cpus"),
    count("GPUs allocated", "gpus_allocated", true), count("GPUs", "gpus", true),
    { title: "Share of GPUs", cell: (row: Row) => <Gauge part={share(row.gpus_allocated, row.gpus)} /> }] },
  node_states: { title: "Node states", empty: "None.", columns: [name("State"), nodes("Nodes", "scheduler_state")] },
};

type Part = keyof typeof tables;

export function QueuePage({ cluster }: { cluster: Cluster }): JSX.Element {
  const live = useApi<Record<Part, Row[]> & { pods_total: number }>("queue");
  const { schedulers } = cluster;
  const hasPods = schedulers.some((one) => !one.has_partitions);
  const parts: Part[] = ["reasons", ...(hasPods ? ["pods" as const] : []),
    ...(cluster.has_slurm || !hasPods ? ["partitions", "node_states"] as const : [])];
  const isPhone = useMedia("(max-width: 760px)");
  const columnsOf = (part: Part): Column<Row>[] => (isPhone && onPhone[part]) || tables[part].columns;
  const isStale = schedulers.some((one) => one.stale);
  return (
    <>
      <SchedulerNotice schedulers={schedulers} />
      <Answered live={live}>
        {(queue) => parts.map((part) => (
          <Panel key={part} title={tables[part].title} tools={isStale && <span class="badge stale">stale</span>}>
            {queue[part].length ? <Rows columns={columnsOf(part)} items={queue[part]} keyOf={keyOf} />
              : <p class="empty">{isStale ? "Not known." : tables[part].empty}</p>}
            {part === "pods" && queue.pods_total > queue.pods.length && (
              <p class="quiet">The first {number(queue.pods.length)} of {number(queue.pods_total)}.</p>
            )}
          </Panel>
        ))}
      </Answered>
    </>
  );
}
