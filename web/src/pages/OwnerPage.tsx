/** One user or one group. */
import type { JSX } from "preact";
import { ask, type Parameters, withQuery } from "../api";
import { number, percent } from "../format";
import { useLive } from "../live";
import { seesAll } from "../me";
import { Answered, Link, Panel } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { ClusterFilter, isNobody } from "../parts/Filters";
import { costColumns, keyOfRow, runColumns, timeColumns, Totals } from "../parts/Ledger";
import { PeriodHeading } from "../parts/Period";
import { Processes } from "../parts/Processes";
import { type Column, PagedRows, Table, usePaged } from "../parts/Table";
import { Unseen } from "../parts/Unseen";
import { here, period, week } from "../place";
import type { List, Report, ReportRow } from "../types";
import { JobTable } from "./JobsPage";

interface Props { by: "user" | "group"; name: string }

const filterOf = ({ by, name }: Props): Parameters => ({ [by]: [isNobody(name) ? "" : name] });

/** Time can be booked to a group that its job has since left, so the ledger is asked too. */
async function isKnown(props: Props): Promise<boolean> {
  const lists = [withQuery("workloads", filterOf(props)), withQuery("processes", { user: props.name }),
    withQuery("quotas", { group: props.name }), withQuery("report", { by: props.by, key: props.name, from: 0 }),
    withQuery("workloads", { ...filterOf(props), from: 0 })];
  for (const route of lists) if ((await ask<List<unknown>>(withQuery(route, { limit: 0 }))).total > 0) return true;
  return false;
}

const userColumn: Column<ReportRow> =
  { title: "Name", field: "key", fit: "name", firstOnPhone: true, cell: ({ key }) => <Link page="users" to={key} /> };

function Known(props: Props): JSX.Element {
  const { by, name } = props;
  const { cluster } = here().query;
  const shared = { of: { [by]: name }, when: { cluster, ...period(week) } };
  const costs = { ...shared.of, ...shared.when, amounts: "true" };
  const paged = usePaged<Report>(withQuery("report", { by: "workload", ...costs }), { size: 20, seconds: 15 });
  return (
    <>
      <PeriodHeading title="In the period" usual="Last 7d"><ClusterFilter /></PeriodHeading>
      <Totals live={paged.live} />
      {by === "group" && (
        <Panel title="Users">
          <Table name="u" size={20} seconds={15} route={withQuery("report", { by: "user", ...costs })}
            columns={[userColumn, ...timeColumns, ...costColumns]} keyOf={keyOfRow} empty="None held a GPU in this period." />
        </Panel>
      )}
      <Panel title="Jobs">
        <p class="quiet">Each one's part of the totals above: only what fell in the period.</p>
        <PagedRows paged={paged} keyOf={keyOfRow} empty="None held a GPU in this period."
          columns={[...runColumns.filter(({ field }) => field !== by), ...timeColumns, ...costColumns]} />
      </Panel>
      {!isNobody(name) && (
        <div class="charts">
          {/* An owner's count is kept only for the whole hub. */}
          <Chart of={shared.of} when={period(week)} counts title={cluster ? "GPUs held, in all clusters" : "GPUs held"}
            metrics={{ gpus_allocated: name }} format={number} />
          <Chart {...shared} title="Utilization" metrics={{ utilization: name }} format={percent} />
        </div>
      )}
      <h2>Now</h2>
      <Panel title="Running and waiting">
        <JobTable name="j" empty="None."
          route={withQuery("workloads", { ...filterOf(props), cluster, state: ["running", "suspended", "pending"] })} />
      </Panel>
      {by === "user" && <Processes of={filterOf(props)} />}
    </>
  );
}

function NotKnown({ by }: Props): JSX.Element {
  return seesAll() ? <p class="empty">No {by} of this name is known, now or in the past.</p> : <Unseen what={by} />;
}

export function OwnerPage(props: Props): JSX.Element {
  return (
    <Answered live={useLive(props.name, async () => ({ known: await isKnown(props) }), 60)}>
      {({ known }) => (known ? <Known {...props} /> : <NotKnown {...props} />)}
    </Answered>
  );
}
