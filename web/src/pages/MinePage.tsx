/** A member's first page: their own work, or that of a group which they lead. */
import type { JSX } from "preact";
import { type Parameters, withQuery } from "../api";
import { hours, money, number } from "../format";
import { useApi } from "../live";
import { Panel, Stat, When } from "../parts/Bits";
import { Choice } from "../parts/Filters";
import { Totals } from "../parts/Ledger";
import { SchedulerNotice } from "../parts/SchedulerNotice";
import { type Column, Table } from "../parts/Table";
import { here, week } from "../place";
import type { Cluster, List, Maybe, Me, Report, Workload } from "../types";
import { Budgets } from "./Bills";
import { FreeGpusPanel } from "./FreeGpus";
import { OwnIncidents } from "./IncidentsPage";
import { JobTable, linkToRun, stateOf } from "./JobsPage";

interface Holdings { gpus: Maybe; idle_gpus: Maybe; running: number; pending: number }

const nothing: Holdings = { gpus: 0, idle_gpus: 0, running: 0, pending: 0 };

const endedColumns: Column<Workload>[] = [
  { title: "Name", fit: "name", firstOnPhone: true, cell: linkToRun },
  { title: "Status", cell: stateOf },
  { title: "Why it ended", fit: "prose", firstOnPhone: true, cell: (job) => job.outcome?.summary },
  { title: "End", cell: (job) => <When at={job.ended_at} /> },
  { title: "Idle", format: hours, cell: (job) => hours(job.idle_gpu_seconds) },
  { title: "Cost", format: money, cell: (job) => money(job.cost) },
];

function Now({ list, name }: { list: "users" | "groups"; name: string }): JSX.Element {
  const { data } = useApi<List<Holdings>>(withQuery(list, { name }));
  const held = data && (data.items[0] ?? nothing);
  return (
    <div class="stats">
      <Stat name="GPUs held now" value={number(held?.gpus)} />
      <Stat name="Idle now" value={number(held?.idle_gpus)} alarm={Boolean(held?.idle_gpus)} />
      <Stat name="Jobs running" value={number(held?.running)} />
      <Stat name="Jobs waiting" value={number(held?.pending)} />
    </div>
  );
}

export function MinePage({ me, cluster }: { me: Me; cluster: Cluster }): JSX.Element {
  const led = me.leads.find((group) => group === here().query.of);
  const whose: Parameters = led ? { group: led } : { user: me.name };
  const choices = Object.fromEntries([["", "Mine"], ...me.leads.map((group) => [group, group])]) as Record<string, string>;
  const ledger = useApi<Report>(withQuery("report", { by: "day", ...whose, ...week }), 15);
  return (
    <>
      <SchedulerNotice schedulers={cluster.schedulers} />
      {me.leads.length > 0 && <div><Choice name="of" label="Whose work" choices={choices} /></div>}
      <Now list={led ? "groups" : "users"} name={led ?? me.name} />
      <OwnIncidents whose={whose} />
      <Panel title="Running and waiting">
        <JobTable name="j" empty="None."
          route={withQuery("workloads", { ...whose, state: ["running", "suspended", "pending"] })} />
      </Panel>
      <h2>The last 7 days</h2>
      <Totals live={ledger} />
      <Panel title="Last to end">
        <Table name="e" size={5} seconds={15} columns={endedColumns} keyOf={({ id }) => id} empty="None ended in the last 7 days."
          route={withQuery("workloads?sort=-ended_at", { ...whose, ...week, "ended_at.min": 1 })} />
      </Panel>
      <Budgets of={led ? [led] : [...me.groups, ...me.leads]} />
      <FreeGpusPanel usualGpus={1} />
    </>
  );
}
