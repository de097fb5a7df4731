import type { JSX } from "preact";
import { withQuery } from "../api";
import { bytes, gib, model, number } from "../format";
import { Badge, Gauge, Link, Panel } from "../parts/Bits";
import { Chip, Choice, ClusterFilter, Field, OfferingField, typed } from "../parts/Filters";
import { type Column, Table } from "../parts/Table";
import { here } from "../place";
import type { FleetNode, Maybe } from "../types";
import { FreeGpusPanel } from "./FreeGpus";
import { MaintenancePanel } from "./Maintenance";

/** The hub's `sort=status` follows this. */
export const statusOf = (node: FleetNode): string =>
  node.maintenance ? "maintenance" : node.healthy || node.status !== "up" ? node.status
    : node.unwatched ? "unwatched" : "unhealthy";

interface ListedNode extends FleetNode { gpus_busy: number; gpus_idle: number }

type Counted = "gpus" | "gpus_allocated" | "gpus_busy" | "gpus_idle" | "gpus_free" | "memory_allocated_bytes";

/** Where none of a node's GPUs is read, nobody knows that it is 0. The hub sorts such nodes last. */
export function countOf<F extends Counted>(node: FleetNode & Record<F, Maybe>, field: F): Maybe {
  const isUnread = node.gpus_unknown === node.gpus;
  const schedulerTells = node.status !== "down" && node.gpus_allocated > 0 && field !== "gpus_busy" && field !== "gpus_idle";
  return isUnread && !schedulerTells && node[field] === 0 ? null : node[field];
}

const counted = (title: string, field: Counted, format = number): Column<ListedNode> =>
  ({ title, field, format, cell: (node) => format(countOf(node, field)) });

const columns: Column<ListedNode>[] = [
  { title: "Name", field: "name", fit: "name", firstOnPhone: true, cell: (node) => <Link page="nodes" to={node.name} /> },
  { title: "IP", field: "address", fit: "name" },
  { title: "Role", field: "role", fit: "name" },
  { title: "Status", field: "status", firstOnPhone: true, cell: (node) => <Badge state={statusOf(node)} /> },
  { title: "Model", field: "model", fit: "name", cell: (node) => model(node.model) },
  { title: "Mode", field: "gpu_mode" },
  counted("GPUs", "gpus"),
  counted("Allocated", "gpus_allocated"),
  counted("Busy", "gpus_busy"),
  counted("Idle", "gpus_idle"),
  { ...counted("Free", "gpus_free"), firstOnPhone: true },
  { title: "Memory a GPU", field: "gpu_memory_bytes", format: bytes },
  { title: "Memory", field: "memory_total_bytes", format: bytes },
  counted("Memory allocated", "memory_allocated_bytes", bytes),
  { title: "Memory used", field: "memory_used_bytes", format: bytes },
  { title: "Utilization", field: "utilization", firstOnPhone: true, cell: (node) => <Gauge part={node.utilization} /> },
];

export function NodesPage(): JSX.Element {
  const { free, allocated, healthy, q, gib: least, source, cluster, place, partitions, scheduler_state } = here().query;
  // Less a rounding's worth, so that a size which is copied from the table finds its node.
  const leastBytes = least && (Number(least) - 0.05) * gib;
  const route = withQuery("nodes", { search: q, "model.has": typed("model"), healthy, source, "gpus_free.min": free && 1,
    "gpus_allocated.min": allocated && 1, "gpu_memory_bytes.min": leastBytes, cluster, places: place,
    partitions, scheduler_state });
  const tools = (
    <>
      <Chip name="source" /><Chip name="allocated" /><Chip name="place" />
      <Chip name="partitions" /><Chip name="scheduler_state" />
      <ClusterFilter />
      <Choice name="free" label="Free GPUs" choices={{ "": "All", yes: "With free GPUs" }} />
      <Choice name="healthy" label="Health" choices={{ "": "Any health", false: "Unhealthy" }} />
      <OfferingField route="nodes" name="q" field="name" label="Name" />
      <OfferingField route="nodes" name="model" label="Model" />
      <Field name="gib" label="Least GiB a GPU" type="number" />
    </>
  );
  return (
    <>
      <FreeGpusPanel />
      <Panel title="Nodes" tools={tools}>
        <Table route={route} columns={columns} keyOf={({ id }) => id}
          empty="No node matches. Loosen the filters, or see Sources." />
      </Panel>
      <MaintenancePanel />
    </>
  );
}
