import type { JSX } from "preact";
import { useApi, withQuery } from "../api";
import { bytes, celsius, hertz, model, number, percent, position, power, rate, share, unknown } from "../format";
import { Badge, Choice, Field, Gauge, Link, Panel, Stat, Waiting } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { type Column, Table } from "../parts/Table";
import { here } from "../place";
import type { FleetNode, Gpu, List, Process } from "../types";
import { FindingsOf } from "./FindingsPage";
import { MaintenancePanel } from "./Maintenance";

const statusOf = (node: FleetNode): string =>
  node.maintenance ? "maintenance" : node.healthy || node.status !== "up" ? node.status : "unhealthy";

const nodeColumns: Column<FleetNode>[] = [
  { title: "Name", field: "name", cell: (node) => <Link page="nodes" to={node.name} /> },
  { title: "IP", field: "address" },
  { title: "Role", field: "role" },
  { title: "Status", field: "status", cell: (node) => <Badge state={statusOf(node)} /> },
  { title: "Model", field: "model", cell: (node) => model(node.model) },
  { title: "Mode", field: "gpu_mode" },
  { title: "GPUs", field: "gpus", format: number },
  { title: "Allocated", field: "gpus_allocated", format: number },
  { title: "Free", field: "gpus_free", format: number },
  { title: "Memory", field: "memory_total_bytes", format: bytes },
  { title: "Mem. allocated", field: "memory_allocated_bytes", format: bytes },
  { title: "Mem. used", field: "memory_used_bytes", format: bytes },
  { title: "Utilization", field: "utilization", cell: (node) => <Gauge part={node.utilization} /> },
];

export function NodesPage(): JSX.Element {
  const { free, healthy, q, gib } = here().query;
  const route = withQuery("nodes",
    { q, healthy, "gpus_free.min": free && 1, "gpu_memory_bytes.min": gib && +gib * 1e9 });
  const tools = (
    <>
      <Choice name="free" label="Free GPUs" choices={{ "": "All", yes: "With free GPUs" }} />
      <Choice name="healthy" label="Health" choices={{ "": "Any health", false: "Unhealthy" }} />
      <Field name="q" label="Name or model" /><Field name="gib" label="Least GB a GPU" type="number" />
    </>
  );
  return (
    <>
      <Panel title="Nodes" tools={tools}>
        <Table route={route} columns={nodeColumns} empty="No node matches. Loosen the filters, or see Sources." />
      </Panel>
      <MaintenancePanel />
    </>
  );
}

const gpuColumns: Column<Gpu>[] = [
  { title: "GPU", cell: (gpu) => `${position(gpu.index, gpu.gpu_instance_id)} ${gpu.mig_profile ?? ""}` },
  { title: "State", cell: (gpu) => <><Badge state={gpu.state} /> {gpu.fault}</> },
  { title: "Held by", cell: (gpu) => gpu.workloads.length === 0 ? unknown
    : gpu.workloads.map((id, at) => <p key={id}><Link page="jobs" to={id}>{gpu.holders[at]}</Link></p>) },
  { title: "Utilization", field: "utilization", cell: (gpu) => <Gauge part={gpu.utilization} /> },
  { title: "Memory", field: "memory_used_bytes", format: bytes },
  { title: "Memory share", cell: (gpu) => <Gauge part={share(gpu.memory_used_bytes, gpu.memory_total_bytes)} /> },
  { title: "Temp.", field: "temperature_celsius", format: celsius },
  { title: "Power", field: "power_watts", format: power },
  { title: "Limit", field: "power_limit_watts", format: power },
  { title: "PCI address", field: "pci_bus_id" },
  { title: "Serial", field: "serial" },
  { title: "Driver", field: "driver_version" },
];

export const processColumns: Column<Process>[] = [
  { title: "Node", field: "node", cell: (process) => <Link page="nodes" to={process.node} /> },
  { title: "GPU", field: "gpu_index" },
  { title: "PID", field: "pid" },
  { title: "Name", field: "name" },
  { title: "User", field: "user", cell: (process) => <Link page="users" to={process.user} /> },
  { title: "Job", field: "workload", cell: (process) => <Link page="jobs" to={process.workload} /> },
  { title: "Environment", field: "genv_environment" },
  { title: "Memory", field: "memory_used_bytes", format: bytes },
  { title: "Utilization", field: "utilization", format: percent },
];

function NodeCharts({ node }: { node: string }): JSX.Element {
  const shared = { of: { node }, optional: true };
  const both = (name: string, first: string, second: string): Record<string, string> =>
    ({ [`${name}_${first}_bytes_per_second`]: first, [`${name}_${second}_bytes_per_second`]: second });
  return (
    <div class="charts">
      <Chart of={{ node }} title="Utilization" metrics={{ utilization: "" }} format={percent} />
      <Chart {...shared} title="Memory used" metrics={{ memory_used_bytes: "" }} format={bytes} />
      <Chart {...shared} title="Memory share" metrics={{ memory_used_bytes: "" }} over="memory_total_bytes"
        format={percent} />
      <Chart {...shared} title="Temperature" metrics={{ temperature_celsius: "" }} format={celsius} />
      <Chart {...shared} title="Power" metrics={{ power_watts: "" }} format={power} />
      <Chart {...shared} title="SM clock" metrics={{ sm_clock_hertz: "" }} format={hertz} />
      <Chart {...shared} title="Memory clock" metrics={{ memory_clock_hertz: "" }} format={hertz} />
      <Chart {...shared} title="Tensor activity" metrics={{ tensor_activity: "" }} format={percent} />
      <Chart {...shared} title="PCIe" metrics={both("pcie", "rx", "tx")} format={rate} />
      <Chart {...shared} title="NVLink" metrics={{ nvlink_bytes_per_second: "" }} format={rate} />
      <Chart {...shared} title="Host CPU" metrics={{ cpu_utilization: "busy" }} format={percent} />
      <Chart {...shared} title="Host memory" format={bytes}
        metrics={{ host_memory_used_bytes: "used", host_memory_total_bytes: "all" }} />
      <Chart {...shared} title="Disk IOPS" format={number}
        metrics={{ disk_reads_per_second: "reads", disk_writes_per_second: "writes" }} />
      <Chart {...shared} title="Network" metrics={both("network", "rx", "tx")} format={rate} />
      <Chart {...shared} title="InfiniBand or EFA" metrics={both("fabric", "rx", "tx")} format={rate} />
    </div>
  );
}

export function NodePage({ name }: { name: string }): JSX.Element {
  const live = useApi<List<FleetNode>>(withQuery("nodes", { name }));
  const node = live.data?.items[0];
  if (!live.data) return <Waiting live={live} />;
  if (!node) return <><p class="empty">No source has this node now; its past follows.</p><NodeCharts node={name} /></>;
  return (
    <>
      {(node.error ?? node.reason) && <p class="notice">{node.error ?? node.reason}</p>}
      <div class="stats">
        <Stat name="Status" value={statusOf(node)} alarm={!node.healthy}>{node.address} {node.instance_type}</Stat>
        <Stat name="GPUs allocated" value={`${node.gpus_allocated} / ${node.gpus}`}>{model(node.model)}</Stat>
        <Stat name="Utilization" value={percent(node.utilization)} part={node.utilization} />
        <Stat name="GPU memory used" value={bytes(node.memory_used_bytes)}>of {bytes(node.memory_total_bytes)}</Stat>
        <Stat name="Power" value={power(node.power_watts)} />
      </div>
      <FindingsOf query={{ node: name }} />
      <Panel title="GPUs">
        <Table route={withQuery("gpus", { node: name })} columns={gpuColumns}
          empty="Only its scheduler tells of this node's GPUs. Run gpusight agent on it to see them." />
      </Panel>
      <NodeCharts node={name} />
      <Panel title="Processes">
        <Table name="p" route={withQuery("processes", { node: name })} columns={processColumns.slice(1)}
          empty="None is listed. The agent and SSH list processes; dcgm-exporter does not." />
      </Panel>
      <MaintenancePanel node={name} inForce={node.maintenance} />
      {node.unchecked.length > 0 && (
        <Panel title="Checks with no data">{node.unchecked.map((how) => <p key={how} class="quiet">{how}</p>)}</Panel>
      )}
    </>
  );
}
