import type { JSX } from "preact";
import { withQuery } from "../api";
import { bytes, celsius, model, position, power, share, unknown } from "../format";
import { Badge, Gauge, Link, Panel } from "../parts/Bits";
import { Choice, ClusterFilter, Select } from "../parts/Filters";
import { type Column, Table } from "../parts/Table";
import { here, linkTo } from "../place";
import { type Gpu, gpuStates } from "../types";

export const placeOf = (gpu: Gpu): string => position(gpu.index, gpu.gpu_instance_id);
export const keyOfGpu = (gpu: Gpu): string => `${gpu.node} ${gpu.uuid} ${placeOf(gpu)}`;

function Fault({ gpu }: { gpu: Gpu }): JSX.Element | null {
  if (gpu.fault) return <span class="alarm">{gpu.fault}</span>;
  return gpu.state === "unavailable" && gpu.node_fault ? <span class="quiet">with its node</span> : null;
}

export const gpuColumns: Column<Gpu>[] = [
  { title: "State", firstOnPhone: true, fit: "date", cell: (gpu) => <><Badge state={gpu.state} /> <Fault gpu={gpu} /></> },
  { title: "Held by", fit: "name", firstOnPhone: true, cell: (gpu) => gpu.holders.length === 0 ? unknown
    : gpu.holders.map((holder, at) =>
      <p key={at}>{gpu.workloads[at] ? <Link page="jobs" to={gpu.workloads[at]}>{holder}</Link> : holder}</p>) },
  { title: "Utilization", field: "utilization", cell: (gpu) => <Gauge part={gpu.utilization} /> },
  { title: "Memory", field: "memory_used_bytes", format: bytes },
  { title: "Memory share", cell: (gpu) => <Gauge part={share(gpu.memory_used_bytes, gpu.memory_total_bytes)} /> },
  { title: "Temp.", field: "temperature_celsius", format: celsius },
  { title: "Power", field: "power_watts", format: power },
];

const columns: Column<Gpu>[] = [
  { title: "GPU", field: "node", fit: "name", firstOnPhone: true,
    cell: (gpu) => <a href={linkTo("nodes", gpu.node, { gpu: placeOf(gpu) })}>{gpu.node} GPU {placeOf(gpu)}</a> },
  { title: "Model", field: "model", fit: "name", cell: (gpu) => model(gpu.model) },
  ...gpuColumns,
];

/** By device, as the Cluster page counts them. */
export function GpusPage(): JSX.Element {
  const { state, healthy, cluster } = here().query;
  const tools = (
    <>
      <ClusterFilter />
      <Select name="state" label="State" values={gpuStates} />
      <Choice name="healthy" label="Health" choices={{ "": "Any health", false: "Sick" }} />
    </>
  );
  return (
    <Panel title="GPUs" tools={tools}>
      <Table route={withQuery("gpus?by=device", { state, healthy, cluster })} columns={columns} keyOf={keyOfGpu}
        empty="No GPU matches. Loosen the filters." />
    </Panel>
  );
}
