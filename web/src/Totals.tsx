import type { JSX } from "preact";
import { type Cluster, gpuStates, type GpuState } from "./api";
import { count, memory, percent, power } from "./format";

const meanings: Record<GpuState, string> = {
  busy: "Held, and at 5% or more",
  idle: "Held, but under 5%",
  free: "Nobody holds it",
  unavailable: "Faulty, and nobody holds it",
  unknown: "No fresh reading of its use",
};

function Figure(props: { title: string; value: string; note: string }): JSX.Element {
  return (
    <div class="figure">
      <dt>{props.title}</dt>
      <dd class="value">{props.value}</dd>
      <dd class="note">{props.note}</dd>
    </div>
  );
}

export function Totals({ cluster }: { cluster: Cluster }): JSX.Element {
  const { gpus, nodes } = cluster;
  return (
    <dl class="totals">
      <Figure title="GPUs held" value={`${gpus.allocated} / ${gpus.total}`}
        note={`by ${count(cluster.workloads.running, "workload")}`} />
      <Figure title="Utilization" value={percent(cluster.utilization)} note="mean of all GPUs" />
      <Figure title="GPU memory" value={memory(cluster.memory_used_bytes, cluster.memory_total_bytes)}
        note="in use" />
      <Figure title="Power" value={power(cluster.power_watts)} note="GPUs only" />
      <Figure title="Nodes up" value={`${nodes.up} / ${nodes.total}`}
        note={nodes.unhealthy ? `${nodes.unhealthy} unhealthy` : "none unhealthy"} />
    </dl>
  );
}

interface StateFilterProps {
  cluster: Cluster;
  chosen: GpuState | null;
  onChoose: (state: GpuState | null) => void;
}

export function StateFilter({ cluster, chosen, onChoose }: StateFilterProps): JSX.Element {
  return (
    <div class="states" role="group" aria-label="Show only GPUs that are">
      {gpuStates.map((state) => (
        <button key={state} class={state} aria-pressed={state === chosen} title={meanings[state]}
          onClick={() => onChoose(state === chosen ? null : state)}>
          <b>{cluster.gpus[state]}</b> {state}
        </button>
      ))}
    </div>
  );
}
