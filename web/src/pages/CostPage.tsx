import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { send, withQuery } from "../api";
import { hours } from "../format";
import { Link, Panel } from "../parts/Bits";
import { Choice, isNobody } from "../parts/Filters";
import { costColumns, keyOfRow, runColumns, timeColumns, Totals } from "../parts/Ledger";
import { chosenMonth, Month, PeriodHeading, stamp } from "../parts/Period";
import { saveAs } from "../parts/save";
import { type Column, PagedRows, usePaged } from "../parts/Table";
import { here, period, week } from "../place";
import type { Report, ReportRow } from "../types";

const groupings = { group: "Group", user: "User", workload: "Job", node: "Node", model: "Model" };

async function download(by: string, { from, to }: Report): Promise<void> {
  const response = await send(withQuery("report", { by, from, to, limit: 1e9, format: "csv" }));
  saveAs(`gpusight-by-${by}-${chosenMonth() || `${stamp(from)}-to-${stamp(to)}`}.csv`, await response.blob());
}

function columnsBy(by: string): Column<ReportRow>[] {
  const hasPage = (key: string): boolean => by !== "model" && !(by === "node" && isNobody(key));
  const name: Column<ReportRow> = { title: "Name", field: "key", fit: "name", telling: true,
    cell: ({ key }) => (hasPage(key) ? <Link page={`${by}s`} to={key} /> : key) };
  const free: Column<ReportRow>[] =
    ["node", "model"].includes(by) ? [{ title: "Free", field: "free_gpu_seconds", format: hours }] : [];
  return [...(by === "workload" ? runColumns : [name]), ...timeColumns, ...free, ...costColumns];
}

export function CostPage(): JSX.Element {
  const by = here().query.by ?? "group";
  const paged = usePaged<Report>(withQuery("report", { by, ...period(week) }), { seconds: 10 });
  const report = paged.live.data;
  const [problem, setProblem] = useState("");
  const save = (): void => void (report && download(by, report).then(() => "", (error: Error) => error.message).then(setProblem));
  const tools = (
    <>
      <Choice name="by" label="Group by" choices={groupings} />
      <button disabled={!report} onClick={save}>Download CSV</button>
    </>
  );
  return (
    <>
      <PeriodHeading title="In the period" usual="Last 7d"><Month /></PeriodHeading>
      <Totals live={paged.live} />
      <Panel title="GPU-hours and money" tools={tools}>
        {problem && <p class="alarm" role="alert">Nothing was downloaded. {problem}</p>}
        <PagedRows paged={paged} columns={columnsBy(by)} keyOf={keyOfRow}
          empty="No GPU was held in this period. Widen the time range." />
      </Panel>
    </>
  );
}
