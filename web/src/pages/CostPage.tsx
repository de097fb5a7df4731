import type { JSX } from "preact";
import { send, useApi, withQuery } from "../api";
import { energy, hours, money, percent } from "../format";
import { Choice, Gauge, Link, Panel, Stat } from "../parts/Bits";
import { type Column, Table } from "../parts/Table";
import { change, here, period } from "../place";
import type { List, ReportRow } from "../types";

export interface Report extends List<ReportRow> { totals: ReportRow }

const groupings = { group: "Group", user: "User", workload: "Job", node: "Node", model: "Model" };
const pages: Record<string, string> = { group: "groups", user: "users", workload: "jobs", node: "nodes" };

export function Totals({ total }: { total: ReportRow }): JSX.Element {
  return (
    <div class="stats">
      <Stat name="Held" value={hours(total.gpu_seconds)}>{hours(total.unobserved_gpu_seconds)} unobserved</Stat>
      <Stat name="Busy" value={hours(total.busy_gpu_seconds)}>{percent(total.utilization)} utilization</Stat>
      <Stat name="Idle" value={hours(total.idle_gpu_seconds)}>{percent(total.idle_share)} of the time held</Stat>
      {Boolean(total.free_gpu_seconds) && <Stat name="Free" value={hours(total.free_gpu_seconds)}>held by nobody</Stat>}
      <Stat name="Cost" value={money(total.cost)}>
        {total.unpriced_gpu_seconds ? "Give the hub --price for every model" : energy(total.energy_joules)}
      </Stat>
      <Stat name="Cost of idle" value={money(total.idle_cost)} alarm={Boolean(total.idle_cost)} />
    </div>
  );
}

async function download(route: string): Promise<void> {
  const response = await send(withQuery(route, { limit: 1e9, format: "csv" }));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: "gpusight-report.csv" }).click();
  URL.revokeObjectURL(href);
}

function chooseMonth(month: string): void {
  const [year, number] = month.split("-").map(Number);
  const start = (offset: number): number => new Date(year ?? 0, (number ?? 1) - 1 + offset).getTime() / 1000;
  if (month) change({ from: start(0), to: start(1), range: null }, true);
}

export function CostPage(): JSX.Element {
  const by = here().query.by ?? "group";
  const route = withQuery("report", { by, ...period("7d") });
  const { data: report } = useApi<Report>(withQuery(route, { limit: 0 }), 10);
  const page = pages[by];
  const columns: Column<ReportRow>[] = [
    { title: "Name", field: "key",
      cell: ({ key }) => (page && !key.startsWith("(no ") ? <Link page={page} to={key} /> : key) },
    { title: "Held", field: "gpu_seconds", format: hours },
    { title: "Busy", field: "busy_gpu_seconds", format: hours },
    { title: "Idle", field: "idle_gpu_seconds", format: hours },
    ...(by === "node" || by === "model" ? [{ title: "Free", field: "free_gpu_seconds" as const, format: hours }] : []),
    { title: "Energy", field: "energy_joules", format: energy },
    { title: "Cost", field: "cost", format: money },
    { title: "Cost of idle", field: "idle_cost", format: money },
    { title: "Utilization", field: "utilization", cell: (row) => <Gauge part={row.utilization} /> },
  ];
  const tools = (
    <>
      <Choice name="by" label="Group by" choices={groupings} />
      <label class="quiet">
        Month <input type="month" onChange={(event) => chooseMonth(event.currentTarget.value)} />
      </label>
      <button onClick={() => void download(route)}>Download CSV</button>
    </>
  );
  return (
    <>
      {report && <Totals total={report.totals} />}
      <Panel title="GPU-hours and money" tools={tools}>
        <Table route={route} columns={columns} empty="No GPU was held in this period. Widen the time range." />
      </Panel>
    </>
  );
}
