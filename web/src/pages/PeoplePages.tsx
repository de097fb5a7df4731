import type { JSX } from "preact";
import { useApi, withQuery } from "../api";
import { bytes, number, percent } from "../format";
import { Gauge, Link, Panel } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { type Column, Table } from "../parts/Table";
import { period } from "../place";
import type { Party } from "../types";
import { type Report, Totals } from "./CostPage";
import { jobColumns } from "./JobPages";
import { processColumns } from "./NodePages";

const columnsFor = (page: string): Column<Party>[] => [
  { title: "Name", field: "name", cell: (party) => <Link page={page} to={party.name} /> },
  { title: "GPUs", field: "gpus", format: number },
  { title: "Idle GPUs", field: "idle_gpus", format: number },
  { title: "Memory", field: "memory_used_bytes", format: bytes },
  { title: "Running", field: "running", format: number },
  { title: "Pending", field: "pending", format: number },
  { title: "Environments", field: "environments", format: number },
  { title: "Processes", field: "processes", format: number },
  { title: "Efficiency", field: "utilization", cell: (party) => <Gauge part={party.utilization} /> },
];

export function UsersPage(): JSX.Element {
  return (
    <>
      <Panel title="Users">
        <Table route="users?sort=-gpus" columns={columnsFor("users")}
          empty="No user is known to hold a GPU. The agent, SSH and Slurm name users; pods need --user-label." />
      </Panel>
      <Panel title="Groups">
        <Table name="g" route="groups?sort=-gpus" columns={columnsFor("groups")}
          empty="No group holds a GPU. Groups are namespaces, Slurm accounts, or what --groups makes." />
      </Panel>
    </>
  );
}

export function PartyPage({ by, name }: { by: "user" | "group"; name: string }): JSX.Element {
  const of = { [by]: name };
  const { data: report } = useApi<Report>(withQuery("report", { ...of, ...period("7d") }), 15);
  return (
    <>
      {report && <Totals total={report.totals} />}
      <div class="charts">
        <Chart of={of} when={period("7d")} title="GPUs held" metrics={{ gpus_allocated: name }} format={number} />
        <Chart of={of} when={period("7d")} title="Utilization" metrics={{ utilization: name }} format={percent} />
      </div>
      <Panel title="Jobs"><Table route={withQuery("workloads", of)} columns={jobColumns} empty="None now." /></Panel>
      {by === "user" && (
        <Panel title="Processes">
          <Table name="p" route={withQuery("processes", of)} columns={processColumns} empty="None is listed." />
        </Panel>
      )}
    </>
  );
}
