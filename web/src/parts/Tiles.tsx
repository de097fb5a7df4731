import type { JSX } from "preact";
import { useApi } from "../api";
import { bytes, celsius, model, percent, position, share } from "../format";
import { here, linkTo } from "../place";
import type { Gpu, List } from "../types";
import { Meter, Waiting } from "./Bits";
import { heatColour, lineColour } from "./colours";

const fields = "node,index,gpu_instance_id,model,state,fault,holders,utilization,memory_used_bytes," +
  "memory_total_bytes,temperature_celsius";

function Tile({ gpu, by, owners }: { gpu: Gpu; by: string; owners: string[] }): JSX.Element {
  const filled = share(gpu.memory_used_bytes, gpu.memory_total_bytes);
  const warmth = gpu.temperature_celsius === null ? null : (gpu.temperature_celsius - 30) / 60;
  const owner = owners.indexOf(gpu.holders[0]?.split("/")[0] ?? "");
  const [value, part] = by === "memory" ? [bytes(gpu.memory_used_bytes), filled]
    : by === "temperature" ? [celsius(gpu.temperature_celsius), warmth] : [percent(gpu.utilization), gpu.utilization];
  const colour = by === "owner" && owner >= 0 ? lineColour(owner) : by === "temperature" ? heatColour(1, true) : "";
  const holder = gpu.fault ?? (gpu.holders.join(", ") || gpu.state);
  return (
    <a class={`tile ${gpu.state}`} href={linkTo("nodes", gpu.node)} style={colour ? { "--fill": colour } : {}}
      title={`${gpu.state}: ${holder}`}>
      <span class="quiet">{position(gpu.index, gpu.gpu_instance_id)}</span>
      <b>{gpu.state === "idle" && by === "utilization" ? "idle" : value}</b>
      <Meter part={part} />
      <span class="holder">{holder}</span>
    </a>
  );
}

/** The heat map of a fleet that is small enough for each GPU to name its holder. */
export function Tiles(): JSX.Element {
  const live = useApi<List<Gpu>>(`gpus?fields=${fields}`);
  if (!live.data) return <Waiting live={live} />;
  const gpus = live.data.items;
  const by = here().query.heat ?? "utilization";
  const owners = [...new Set(gpus.flatMap((gpu) => gpu.holders[0]?.split("/")[0] ?? []))];
  return (
    <div class="racks">
      {[...new Set(gpus.map((gpu) => gpu.node))].map((node) => {
        const own = gpus.filter((gpu) => gpu.node === node);
        return (
          <div key={node} class="rack">
            <div><a href={linkTo("nodes", node)}>{node}</a><p class="quiet">{model(own[0]?.model ?? null)}</p></div>
            <div class="tiles">
              {own.map((gpu, at) => <Tile key={at} gpu={gpu} by={by} owners={owners} />)}
            </div>
          </div>
        );
      })}
    </div>
  );
}
