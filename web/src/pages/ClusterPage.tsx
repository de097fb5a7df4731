import type { JSX } from "preact";
import { bytes, number, percent, power, share } from "../format";
import { Choice, Panel, Stat } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { HeatMap } from "../parts/HeatMap";
import { Tiles } from "../parts/Tiles";
import { linkTo } from "../place";
import type { Cluster } from "../types";
import { TopFindings } from "./FindingsPage";

const mostTiles = 96;
const heats = { utilization: "Utilization", memory: "Memory", temperature: "Temperature", owner: "Owner" };

export function ClusterPage({ cluster }: { cluster: Cluster }): JSX.Element {
  const { nodes, gpus, workloads } = cluster;
  if (gpus.total === 0)
    return <p class="empty">No GPU has been read yet. <a href={linkTo("sources")}>Sources</a> says why.</p>;
  return (
    <>
      <div class="stats">
        <Stat name="GPUs allocated" value={`${number(gpus.allocated)} / ${number(gpus.total)}`}
          part={share(gpus.allocated, gpus.total)}>
          {number(gpus.busy)} busy · <a href={linkTo("findings", "", { kind: "idle" })}>{number(gpus.idle)} idle</a>
          {" · "}<a href={linkTo("nodes", "", { free: "yes" })}>{number(gpus.free)} free</a>
        </Stat>
        <Stat name="Mean utilization" value={percent(cluster.utilization)} part={cluster.utilization}>of all GPUs</Stat>
        <Stat name="GPU memory used" value={bytes(cluster.memory_used_bytes)}
          part={share(cluster.memory_used_bytes, cluster.memory_total_bytes)}>
          {bytes(cluster.memory_allocated_bytes)} allocated of {bytes(cluster.memory_total_bytes)}
        </Stat>
        <Stat name="GPU nodes" value={number(nodes.total)} part={share(nodes.allocated, nodes.total)}>
          {number(nodes.allocated)} allocated ·{" "}
          <a class={nodes.unhealthy ? "alarm" : ""} href={linkTo("nodes", "", { healthy: "false" })}>
            {number(nodes.unhealthy)} unhealthy
          </a>
        </Stat>
        <Stat name="Jobs running" value={number(workloads.running)}>
          {number(workloads.pending)}&nbsp;pending · {number(workloads.succeeded)}&nbsp;succeeded ·{" "}
          {number(workloads.failed)}&nbsp;failed
        </Stat>
        <Stat name="Power" value={power(cluster.power_watts)}>drawn by the GPUs</Stat>
      </div>
      {cluster.findings > 0 && <TopFindings count={cluster.findings} />}
      <Panel title="Every GPU" tools={<Choice name="heat" label="Colour by" choices={heats} />}>
        {gpus.total <= mostTiles && cluster.gpus_read >= gpus.total ? <Tiles /> : <HeatMap />}
      </Panel>
      <div class="charts">
        <Chart title="Mean utilization" metrics={{ utilization: "all GPUs" }} format={percent} />
        <Chart title="GPUs" metrics={{ gpus_allocated: "allocated", gpus_idle: "idle", gpus: "all" }} format={number} />
        <Chart title="GPU memory" format={bytes}
          metrics={{ memory_used_bytes: "used", memory_allocated_bytes: "allocated", memory_total_bytes: "all" }} />
        <Chart title="Power" metrics={{ power_watts: "all GPUs" }} format={power} />
        <Chart title="Nodes" format={number}
          metrics={{ nodes_allocated: "allocated", nodes_unhealthy: "unhealthy", nodes: "all" }} />
        <Chart title="Jobs" format={number} metrics={{ workloads_running: "running", workloads_pending: "pending",
          workloads_succeeded: "succeeded", workloads_failed: "failed" }} />
      </div>
    </>
  );
}
