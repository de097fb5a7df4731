import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { withQuery } from "../api";
import { bytes, celsius, hertz, model, number, percent, power, rate } from "../format";
import { useApi } from "../live";
import { readsEverything } from "../me";
import { Answered, Panel, Stat } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { PeriodHeading } from "../parts/Period";
import { Places } from "../parts/Places";
import { Processes } from "../parts/Processes";
import { isSingledOut } from "../parts/singled";
import { type Column, PagedRows, usePaged } from "../parts/Table";
import { Timeline, useMarks } from "../parts/Timeline";
import { period } from "../place";
import type { FleetNode, Gpu, List } from "../types";
import { FindingsOf } from "./FindingsPage";
import { gpuColumns, keyOfGpu, placeOf } from "./GpusPage";
import { MaintenancePanel } from "./Maintenance";
import { countOf, statusOf } from "./NodesPage";
import { EvidenceButton } from "./ReliabilityPage";

const mostGpus = 256;

const columns: Column<Gpu>[] = [
  { title: "GPU", firstOnPhone: true, cell: (gpu) => `GPU ${placeOf(gpu)} ${gpu.mig_profile ?? ""}` },
  ...gpuColumns,
  { title: "Limit", field: "power_limit_watts", format: power },
  { title: "PCI address", field: "pci_bus_id" },
  { title: "Serial", field: "serial", fit: "name" },
  { title: "Driver", field: "driver_version" },
];

const fabricStates = ["none", "not started", "in progress", "joined", "failed"];
const fabricHealths = ["", "", ", unhealthy", ", limited"];
const recoveries = ["nothing", "a reset", "a reboot", "no peer traffic", "a drain and a reset", "IMEX recovery"];

function fabricOf(gpu: Gpu): string {
  const state = gpu.fabric_state === null ? "unknown" : fabricStates[gpu.fabric_state];
  return `${state ?? "unknown"}${fabricHealths[gpu.fabric_health ?? 0] ?? ""}`;
}

function recoveryOf(gpu: Gpu): string {
  return gpu.recovery_action === null ? "unknown" : recoveries[gpu.recovery_action] ?? "a recovery";
}

/** Most nodes have nothing to say in these. */
function healthColumns(gpus: Gpu[]): Column<Gpu>[] {
  const shown: Column<Gpu>[] = [];
  if (gpus.some((gpu) => gpu.recovery_action)) shown.push({ title: "Driver asks for", cell: recoveryOf });
  if (gpus.some((gpu) => gpu.fabric_state)) shown.push({ title: "NVLink fabric", cell: fabricOf });
  if (gpus.some((gpu) => gpu.clique)) shown.push({ title: "Clique", field: "clique", fit: "name" });
  return shown;
}

function Gpus({ node }: { node: string }): JSX.Element {
  const paged = usePaged<List<Gpu>>(withQuery("gpus", { node }), { size: mostGpus });
  // Only on arrival: a choice in a legend must not scroll the page away from its chart.
  useEffect(() => void document.querySelector("tr[aria-current]")?.scrollIntoView({ block: "nearest" }),
    [Boolean(paged.live.data)]);
  return (
    <Panel title="GPUs" tools={readsEverything() && <EvidenceButton node={node} />}>
      <PagedRows paged={paged} columns={[...columns, ...healthColumns(paged.live.data?.items ?? [])]} keyOf={keyOfGpu}
        isMarked={(gpu) => isSingledOut({ node, place: placeOf(gpu), uuid: gpu.uuid ?? "" })}
        empty="None is read. Where only its scheduler tells of them, run gpusight agent on this node." />
    </Panel>
  );
}

function NodeCharts({ node }: { node: string }): JSX.Element {
  const shared = { of: { node }, when: period(), optional: true, marks: useMarks({ node, ...period() }) };
  const both = (name: string, first: string, second: string): Record<string, string> =>
    ({ [`${name}_${first}_bytes_per_second`]: first, [`${name}_${second}_bytes_per_second`]: second });
  return (
    <div class="charts">
      <Chart {...shared} optional={false} title="Utilization" metrics={{ utilization: "" }} format={percent} />
      <Chart {...shared} title="Memory used" metrics={{ memory_used_bytes: "" }} format={bytes} />
      <Chart {...shared} title="Memory share" metrics={{ memory_used_bytes: "" }} over="memory_total_bytes"
        format={percent} />
      <Chart {...shared} title="Temperature" metrics={{ temperature_celsius: "" }} format={celsius} />
      <Chart {...shared} title="Power" metrics={{ power_watts: "" }} format={power} />
      <Chart {...shared} title="SM clock" metrics={{ sm_clock_hertz: "" }} format={hertz} />
      <Chart {...shared} title="Memory clock" metrics={{ memory_clock_hertz: "" }} format={hertz} />
      <Chart {...shared} title="SM activity" metrics={{ sm_activity: "" }} format={percent} />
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

function Present({ node }: { node: FleetNode }): JSX.Element {
  const allocated = `${number(countOf(node, "gpus_allocated"))} / ${number(countOf(node, "gpus"))}`;
  const isClosed = node.closed && node.status === "up";
  const trouble = node.error ?? (isClosed ? null : node.reason);
  return (
    <>
      {trouble && <p class="notice">{trouble}</p>}
      {isClosed && node.gpus > 0 && (
        <p class="panel">Its scheduler keeps it closed to ordinary jobs ({node.reason ?? node.scheduler_state}).</p>
      )}
      {node.fault && node.status === "up" && (
        <p class="notice">No GPU here counts as free, because of a fault ({node.fault}).</p>
      )}
      {node.not_understood.length > 0 && (
        <p class="notice">
          No GPU here counts as free, because gpusight does not understand {node.not_understood.join(", ")}.
        </p>
      )}
      <div class="stats">
        <Stat name="Status" value={statusOf(node)} alarm={!node.healthy}>{node.address} {node.instance_type}</Stat>
        <Stat name="GPUs allocated" value={allocated}>{node.model && model(node.model)}</Stat>
        <Stat name="Utilization" value={percent(node.utilization)} part={node.utilization} />
        <Stat name="GPU memory used" value={bytes(node.memory_used_bytes)}>
          {node.memory_total_bytes !== null && `of ${bytes(node.memory_total_bytes)}`}
        </Stat>
        <Stat name="Power" value={power(node.power_watts)} />
      </div>
      {node.places.length > 0 && <p class="panel">Its places, the nearest first: <Places names={node.places} /></p>}
      <Gpus node={node.name} />
      <FindingsOf query={{ node: node.name }} />
      <Processes of={{ node: node.name }} />
      <MaintenancePanel node={node.name} inForce={node.maintenance} />
      {node.unchecked.length > 0 && (
        <Panel title="Checks with no data">{node.unchecked.map((how) => <p key={how} class="quiet">{how}</p>)}</Panel>
      )}
    </>
  );
}

export function NodePage({ name }: { name: string }): JSX.Element {
  return (
    <>
      <Answered live={useApi<List<FleetNode>>(withQuery("nodes", { name }))}>
        {({ items: [node] }) => (node ? <Present node={node} />
          : <p class="empty">No node has this name now. If one had it, its past follows.</p>)}
      </Answered>
      <PeriodHeading title="History" usual="Last 1h" />
      <Timeline of={{ node: name, ...period() }} />
      <NodeCharts node={name} />
    </>
  );
}
