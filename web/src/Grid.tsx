import type { JSX } from "preact";
import type { FleetNode, Gpu } from "./api";
import { memory, model, percent, power, temperature } from "./format";

function Tile({ gpu }: { gpu: Gpu }): JSX.Element {
  const holders = gpu.holders.join(", ");
  const details = [gpu.model, gpu.uuid, holders, power(gpu.power_watts)].filter(Boolean).join("\n");
  return (
    <li class={`tile ${gpu.state}`} title={details} data-uuid={gpu.uuid}>
      <div class="line">
        <span class="index">{gpu.index}{gpu.mig_profile !== null && ` · ${gpu.mig_profile}`}</span>
        <span class="state">{gpu.state}</span>
        <b>{percent(gpu.utilization)}</b>
      </div>
      <div class="bar"><div style={{ width: `${(gpu.utilization ?? 0) * 100}%` }} /></div>
      <div class="holder">{holders}{gpu.fault !== null && <span class="fault">{gpu.fault}</span>}</div>
      <div class="line readings">
        <span>{memory(gpu.memory_used_bytes, gpu.memory_total_bytes)}</span>
        <span>{temperature(gpu.temperature_celsius)}</span>
      </div>
    </li>
  );
}

function NodeRow({ node, gpus }: { node: FleetNode; gpus: Gpu[] }): JSX.Element {
  const models = [...new Set(gpus.map((gpu) => model(gpu.model)))].join(", ");
  return (
    <section class="node">
      <div>
        <h2>{node.name}</h2>
        <p>{models}</p>
        {!node.healthy && <p class="fault">{node.status === "up" ? "unhealthy" : node.status}</p>}
      </div>
      {gpus.length > 0 ? (
        <ul>{gpus.map((gpu) => <Tile key={`${gpu.uuid}/${gpu.gpu_instance_id}`} gpu={gpu} />)}</ul>
      ) : (
        <p>No GPU has been read on this node.</p>
      )}
    </section>
  );
}

export function Grid(props: { nodes: FleetNode[]; gpus: Gpu[]; filtered: boolean }): JSX.Element {
  const byNode = new Map<string, Gpu[]>(props.nodes.map((node) => [node.name, []]));
  for (const gpu of props.gpus) byNode.get(gpu.node)?.push(gpu);
  const shown = props.nodes.filter((node) => !props.filtered || byNode.get(node.name)?.length);
  if (shown.length === 0) {
    return <p class="empty">{props.filtered ? "No GPU matches." : "Waiting for the first reading…"}</p>;
  }
  return (
    <div class="grid">
      {shown.map((node) => <NodeRow key={node.name} node={node} gpus={byNode.get(node.name) ?? []} />)}
    </div>
  );
}
