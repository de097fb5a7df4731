/** Reads {panel, answers} and prints the table's rows, after Grafana's own transformations. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import process from "node:process";
import { JSDOM } from "jsdom";

const { window } = new JSDOM("", { url: "http://127.0.0.1/" });
for (const name of ["window", "document", "navigator"])
  Object.defineProperty(globalThis, name, { value: window[name], configurable: true });
const require = createRequire(import.meta.url);
const grafana = require("@grafana/data");
const { lastValueFrom } = require("rxjs");

/** As Grafana's Prometheus source gives an instant query in the table format. */
function frameOf(refId, series, isAlone) {
  const labels = [...new Set(series.flatMap(({ metric }) => Object.keys(metric).sort()))];
  return grafana.toDataFrame({ refId, fields: [
    { name: "Time", type: "time", values: series.map(({ value }) => value[0] * 1000) },
    ...labels.map((name) => ({ name, type: "string", values: series.map(({ metric }) => metric[name] ?? "") })),
    { name: isAlone ? "Value" : `Value #${refId}`, type: "number", values: series.map(({ value }) => Number(value[1])) },
  ] });
}

async function tableOf({ panel, answers }) {
  const frames = panel.targets.map(({ refId }, at) => frameOf(refId, answers[at], answers.length === 1));
  const made = await lastValueFrom(grafana.transformDataFrame(panel.transformations, frames));
  if (made.length !== 1) throw new Error(`${panel.title} came out as ${made.length} tables`);
  const [frame] = made;
  return Array.from({ length: frame.length }, (_, row) =>
    Object.fromEntries(frame.fields.map((field) => [grafana.getFieldDisplayName(field, frame), field.values[row] ?? null])));
}

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((one) => ({ id: one.id, name: one.name, transformation: one })));
process.stdout.write(JSON.stringify(await tableOf(JSON.parse(readFileSync(0, "utf8")))));
