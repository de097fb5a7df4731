/** Writes each dashboard's JSON into the folder that is named on the command line. */
import { writeFileSync } from "node:fs";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import { DataqueryBuilder, PromQueryFormat } from "@grafana/grafana-foundation-sdk/prometheus";
import * as stat from "@grafana/grafana-foundation-sdk/stat";
import * as table from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";
import { boards, type Panel } from "./boards";
import type { Table } from "./tables";

const source = { type: "prometheus", uid: "${source}" };

/** Grafana names a query's value `Value #ID`, and merges rows by the fields that all the answers have. */
function tableOf({ title, rows, key, columns, repeat }: Table): table.PanelBuilder {
  const panel = new table.PanelBuilder().title(title).datasource(source).span(24).height(10).noValue("–");
  const ask = (id: string, expression: string): void =>
    void panel.withTarget(new DataqueryBuilder().refId(id).expr(expression).instant().format(PromQueryFormat.Table));
  const fields = columns.map(({ label }, at) => label ?? `Value #q${at}`);
  ask("rows", `max by (${[...new Set([...key, ...columns.flatMap(({ label }) => label ?? [])])].join(", ")}) (${rows})`);
  columns.forEach(({ title: name, query, unit, lacking = "–" }, at) => {
    if (!query) return;
    ask(`q${at}`, `max by (${key.join(", ")}) (${query}) and on (${key.join(", ")}) (${rows})`);
    panel.overrideByName(name, [{ id: "unit", value: unit }, { id: "noValue", value: lacking }]);
  });
  if (repeat) panel.repeat(repeat).repeatDirection("v").description("Memory is in GiB.");
  return panel.withTransformation({ id: "merge", options: {} })
    .withTransformation({ id: "filterFieldsByName", options: { include: { names: fields } } })
    .withTransformation({ id: "organize", options: {
      indexByName: Object.fromEntries(fields.map((field, at) => [field, at])),
      renameByName: Object.fromEntries(fields.map((field, at) => [field, columns[at]?.title])),
    } });
}

function panelOf([kind, title, unit, queries]: Panel) {
  const panel = kind === "stat" ? new stat.PanelBuilder().span(6).height(4)
    : kind === "table" ? new table.PanelBuilder().span(24).height(8)
      .withTransformation({ id: "organize", options: { excludeByName: { Time: true, __name__: true, job: true } } })
    : new timeseries.PanelBuilder().span(12).height(8).min(0);
  Object.entries(queries).forEach(([legend, expression], index) => {
    const query = new DataqueryBuilder().expr(expression).legendFormat(legend).refId(`q${index}`);
    panel.withTarget(kind === "table" ? query.instant().format(PromQueryFormat.Table) : query);
  });
  return panel.title(title).unit(unit).datasource(source);
}

for (const [name, { title, filters, panels }] of Object.entries(boards)) {
  const board = new dashboard.DashboardBuilder(title).uid(`gpusight-${name}`).tags(["gpusight"]).refresh("30s")
    .time({ from: name === "cost" ? "now-7d" : "now-1h", to: "now" })
    .withVariable(new dashboard.DatasourceVariableBuilder("source").type("prometheus"));
  for (const [label, metric] of Object.entries(filters))
    board.withVariable(new dashboard.QueryVariableBuilder(label).datasource(source).multi(true).includeAll(true)
      .allValue(".*").query(`label_values(${metric}, ${label})`).refresh(dashboard.VariableRefresh.OnTimeRangeChanged));
  for (const panel of panels) board.withPanel(Array.isArray(panel) ? panelOf(panel) : tableOf(panel));
  writeFileSync(`${process.argv[2]}/${name}.json`, `${JSON.stringify(board.build(), null, 1)}\n`);
}
