import type { JSX } from "preact";
import { useApi } from "../api";
import { bytes, type Format, number, share } from "../format";
import { Gauge, Link, Panel, Waiting } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { type Column, Rows, Table } from "../parts/Table";
import { here, linkTo } from "../place";
import type { List, Quota } from "../types";

const formatOf = (resource = ""): Format => (resource.endsWith("memory") ? bytes : number);

const amount = (title: string, field: "min" | "max" | "used"): Column<Quota> =>
  ({ title, field, format: number, cell: (quota) => formatOf(quota.resource)(quota[field]) });

const quotaColumns: Column<Quota>[] = [
  { title: "Quota", field: "name",
    cell: ({ name, group, resource }) => <a href={linkTo("quotas", "", { quota: name, group, resource })}>{name}</a> },
  { title: "Namespace or account", field: "group", cell: (quota) => <Link page="groups" to={quota.group} /> },
  { title: "Kind", field: "kind" },
  { title: "Resource", field: "resource" },
  amount("Min", "min"), amount("Max", "max"), amount("Used", "used"),
  { title: "Of the max", cell: (quota) => <Gauge part={share(quota.used, quota.max)} /> },
];

export function QuotasPage(): JSX.Element {
  const first = useApi<List<Quota>>("quotas?limit=1", 60).data?.items[0];
  const { quota, group, resource } = here().query.quota ? here().query : { ...first, quota: first?.name };
  return (
    <>
      {quota && (
        <Chart title={`${quota}: ${resource}`} of={{ quota, group, resource }} format={formatOf(resource)}
          metrics={{ quota_used: "used", quota_min: "min", quota_max: "max" }} />
      )}
      <Panel title="Quotas">
        <Table route="quotas" columns={quotaColumns} empty="Quotas come from --kube, or --slurm with accounting." />
      </Panel>
    </>
  );
}

type Row = Record<"nodes" | "cpus" | "cpus_allocated" | "gpus" | "gpus_allocated" | "jobs", number> & { name: string };
const count = (title: string, field: keyof Row): Column<Row> => ({ title, field, format: number });

export function QueuePage(): JSX.Element {
  const live = useApi<Record<"node_states" | "partitions" | "reasons", Row[]>>("queue");
  if (!live.data) return <Waiting live={live} />;
  const empty = "Slurm lists no GPU node. Give the hub --slurm, and see Sources.";
  return (
    <>
      <Panel title="Partitions">
        <Rows items={live.data.partitions} empty={empty} columns={[{ title: "Partition", field: "name" },
          count("GPU nodes", "nodes"), count("CPUs allocated", "cpus_allocated"), count("CPUs", "cpus"),
          count("GPUs allocated", "gpus_allocated"), count("GPUs", "gpus"),
          { title: "Share of GPUs", cell: (row) => <Gauge part={share(row.gpus_allocated, row.gpus)} /> }]} />
      </Panel>
      <div class="charts">
        <Panel title="Waiting jobs">
          <Rows items={live.data.reasons} empty="No job is waiting." columns={[
            { title: "Reason", cell: ({ name }) => <a href={linkTo("jobs", "", { q: name })}>{name}</a> },
            count("Jobs", "jobs"), count("GPUs asked", "gpus")]} />
        </Panel>
        <Panel title="Node states">
          <Rows items={live.data.node_states} empty={empty}
            columns={[{ title: "State", field: "name" }, count("Nodes", "nodes")]} />
        </Panel>
      </div>
    </>
  );
}
