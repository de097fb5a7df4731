import { Fragment, type JSX } from "preact";
import { bytes, countWith, number, percent, power, share } from "../format";
import { seesAll } from "../me";
import { Panel, Stat } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { Choice, ClusterFilter } from "../parts/Filters";
import { HeatMap } from "../parts/HeatMap";
import { PeriodHeading } from "../parts/Period";
import { Stack } from "../parts/Stack";
import { Tiles } from "../parts/Tiles";
import { here, linkTo, period } from "../place";
import { type Cluster, jobStates } from "../types";
import { FirstSteps } from "./FirstSteps";
import { TopIncidents } from "./IncidentsPage";

const mostTiles = 96;
const heats = { utilization: "Utilization", memory: "Memory", temperature: "Temperature", owner: "Owner" };

function Figures({ cluster }: { cluster: Cluster }): JSX.Element {
  const { nodes, gpus, workloads, coverage } = cluster;
  const parts = (["busy", "idle", "free", "unavailable", "unknown"] as const)
    .map((state) => ({ name: state, colour: state, value: gpus[state], link: linkTo("gpus", "", { state }) }));
  const nodesWith = (query: Record<string, string>, text: string, alarm = false): JSX.Element =>
    <a class={alarm ? "alarm" : ""} href={linkTo("nodes", "", query)}>{text}</a>;
  return (
    <div class="stats">
      <Stack name="GPUs" whole={{ parts, format: number }} />
      <Stat name="GPUs allocated" value={`${number(gpus.allocated)} / ${number(gpus.total)}`}
        part={share(gpus.allocated, gpus.total)}>
        on {nodesWith({ allocated: "yes" }, `${number(nodes.allocated)} of ${countWith(nodes.total, "node")}`)} ·{" "}
        {nodesWith({ healthy: "false" }, `${number(nodes.unhealthy)} unhealthy`, nodes.unhealthy > 0)}
        {gpus.sick > 0 && <>
          {" · "}
          <a class="alarm" href={linkTo("gpus", "", { healthy: "false" })}>
            {countWith(gpus.sick, "sick GPU")}
          </a>
        </>}
        {coverage.owned < coverage.held && <> · {number(coverage.held - coverage.owned)} with no known owner</>}
      </Stat>
      <Stat name="Mean utilization" value={percent(cluster.utilization)} part={cluster.utilization}>
        of the GPUs that are read{cluster.power_watts !== null && `, which draw ${power(cluster.power_watts)}`}
        {coverage.read < coverage.known && <>
          {" · "}
          <span class={coverage.missed > 0 ? "alarm" : ""}>
            {number(coverage.known - coverage.read)} of {number(coverage.known)} not read
          </span>{" "}
          (<a href={linkTo("sources")}>see Sources</a>)
        </>}
      </Stat>
      <Stat name="GPU memory used" value={bytes(cluster.memory_used_bytes)}
        part={share(cluster.memory_used_bytes, cluster.memory_total_bytes)}>
        {cluster.memory_allocated_bytes !== null && `${bytes(cluster.memory_allocated_bytes)} allocated `}
        {cluster.memory_total_bytes !== null && <span class="whole">of {bytes(cluster.memory_total_bytes)}</span>}
      </Stat>
      <Stat name="Jobs running" value={number(workloads.running)}>
        {jobStates.filter((state) => state === "pending" || (state !== "running" && workloads[state] > 0)).map((state, at) => (
          <Fragment key={state}>
            {at > 0 && " · "}<a href={linkTo("jobs", "", { state })}>{number(workloads[state])} {state}</a>
          </Fragment>
        ))}
      </Stat>
    </div>
  );
}

export function ClusterPage({ cluster }: { cluster: Cluster }): JSX.Element {
  const { total } = cluster.gpus;
  const when = { cluster: here().query.cluster, ...period() };
  const counted = { when, format: number, counts: true };
  if (total === 0) return <FirstSteps />;
  return (
    <>
      <Figures cluster={cluster} />
      {cluster.incidents_unanswered > 0 && <TopIncidents />}
      <Panel title="Every GPU" tools={<Choice name="heat" label="Colour by" choices={heats} />}>
        {total <= mostTiles && cluster.gpus_read >= total ? <Tiles /> : <HeatMap />}
      </Panel>
      <PeriodHeading title="History" usual="Last 1h"><ClusterFilter /></PeriodHeading>
      <div class="charts">
        <Chart when={when} title="Mean utilization" metrics={{ utilization: "all GPUs" }} format={percent} />
        <Chart {...counted} title="GPUs"
          metrics={{ gpus_allocated: "allocated", gpus_idle: "idle", gpus_sick: "sick", gpus: "all" }} />
        <Chart when={when} title="GPU memory" format={bytes}
          metrics={{ memory_used_bytes: "used", memory_allocated_bytes: "allocated", memory_total_bytes: "all" }} />
        <Chart when={when} title="Power" metrics={{ power_watts: "all GPUs" }} format={power} />
        <Chart {...counted} title="Nodes"
          metrics={{ nodes_allocated: "allocated", nodes_unhealthy: "unhealthy", nodes: "all" }} />
        {seesAll() && <Chart {...counted} title="Jobs" metrics={{ workloads_running: "running", workloads_pending: "pending",
          workloads_succeeded: "succeeded", workloads_failed: "failed" }} />}
      </div>
    </>
  );
}
