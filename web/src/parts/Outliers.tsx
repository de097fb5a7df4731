import type { JSX } from "preact";
import { celsius, duration, type Format, hertz, number, percent, power } from "../format";
import { linkTo } from "../place";
import type { Card, Outlier } from "../types";
import { Panel } from "./Bits";
import { type Column, Rows } from "./Table";

const metrics: Record<string, { title: string; format: Format }> = {
  utilization: { title: "Utilization", format: percent },
  sm_activity: { title: "SM activity", format: percent },
  sm_clock_hertz: { title: "SM clock", format: hertz },
  power_watts: { title: "Power", format: power },
  temperature_celsius: { title: "Temperature", format: celsius },
};

const formOf = ({ metric }: Outlier): { title: string; format: Format } => metrics[metric] ?? { title: metric, format: number };

const columns: Column<Outlier>[] = [
  { title: "Node", fit: "name", firstOnPhone: true,
    cell: ({ node, index }) => node && <a href={linkTo("nodes", node, { gpu: index })}>{node}</a> },
  { title: "GPU", field: "index", firstOnPhone: true },
  { title: "By", cell: (outlier) => formOf(outlier).title, firstOnPhone: true },
  { title: "Its own", cell: (outlier) => formOf(outlier).format(outlier.value), firstOnPhone: true },
  { title: "Its peers'", cell: (outlier) => formOf(outlier).format(outlier.peers_value), firstOnPhone: true },
  { title: "For", field: "seconds", format: duration },
];

export function Outliers({ job }: { job: Card }): JSX.Element | null {
  const unlisted = (job.outlier_count ?? 0) - job.outliers.length;
  return job.outliers.length === 0 ? null : (
    <Panel title="GPUs unlike the rest">
      <Rows columns={columns} items={job.outliers} keyOf={({ node, index, gpu }) => `${node} ${index} ${gpu}`} />
      {unlisted > 0 && <p>And {number(unlisted)} more.</p>}
    </Panel>
  );
}
