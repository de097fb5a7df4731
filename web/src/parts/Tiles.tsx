/** The heat map of a fleet that is small enough for each device to name its holder. */
import { Fragment, type JSX } from "preact";
import { ask } from "../api";
import { bytes, celsius, countWith, model, percent, position, share } from "../format";
import { useLive } from "../live";
import { here, linkTo } from "../place";
import type { Finding, Gpu, List } from "../types";
import { ArrowKeys } from "./ArrowKeys";
import { Answered, Badge, Meter } from "./Bits";
import { heatColour, lineColour } from "./colours";
import { type Heat, placesOf } from "./heatCanvas";

const fields = "uuid,node,index,gpu_instance_id,model,state,fault,holders,utilization,memory_used_bytes," +
  "memory_total_bytes,temperature_celsius,mig_profile";

function spellSlice(slice: Gpu): string {
  const about = [slice.mig_profile, slice.state, ...slice.holders].filter(Boolean).join(", ");
  return `Slice ${position(slice.index, slice.gpu_instance_id)}: ${about}`;
}

/** MIG slices or AMD partitions, each as wide as its memory. */
function Slices({ slices }: { slices: Gpu[] }): JSX.Element {
  const isSized = slices.every((slice) => slice.memory_total_bytes);
  return (
    <span class="slices">
      {slices.map((slice) => (
        <span key={slice.gpu_instance_id} class={slice.state} role="img" title={spellSlice(slice)}
          style={{ flexGrow: isSized ? (slice.memory_total_bytes ?? 0) / 2 ** 20 : 1 }} />
      ))}
    </span>
  );
}

interface Device { gpu: Gpu; slices: Gpu[]; owners: string[]; critical?: Finding }

function Tile({ gpu, slices, owners, critical }: Device): JSX.Element {
  const by = here().query.heat ?? "utilization";
  const filled = share(gpu.memory_used_bytes, gpu.memory_total_bytes);
  const warmth = gpu.temperature_celsius === null ? null : (gpu.temperature_celsius - 30) / 60;
  const owner = owners.indexOf(gpu.holders[0]?.split("/")[0] ?? "");
  const [value, part] = by === "memory" ? [bytes(gpu.memory_used_bytes), filled]
    : by === "temperature" ? [celsius(gpu.temperature_celsius), warmth] : [percent(gpu.utilization), gpu.utilization];
  const colour = by === "owner" && owner >= 0 ? lineColour(owner) : by === "temperature" ? heatColour(1, true) : "";
  const holder = [gpu.fault, gpu.holders.join(", ")].filter(Boolean).join(": ") || gpu.state;
  const place = position(gpu.index, null);
  return (
    <a class={`tile ${gpu.state} ${critical || gpu.fault ? "critical" : ""}`}
      href={linkTo("nodes", gpu.node, { gpu: place })}
      style={colour ? { "--fill": colour } : {}} title={critical?.summary ?? `${gpu.state}: ${holder}`}>
      <span>{critical && <b class="alarm" role="img" aria-label="critical finding">✕ </b>}GPU {place}</span>
      <b>{gpu.state === "idle" && by === "utilization" ? "idle" : value}</b>
      {slices.length > 0 ? <Slices slices={slices} /> : <Meter part={part} />}
      <span class="holder">{slices.length > 0 && !gpu.fault && `${countWith(slices.length, "slice")}: `}{holder}</span>
    </a>
  );
}

function Racks({ gpus, slices, findings, heat }: { gpus: Gpu[]; slices: Gpu[]; findings: Finding[]; heat: Heat }): JSX.Element {
  const owners = [...new Set(gpus.flatMap((gpu) => gpu.holders[0]?.split("/")[0] ?? []))];
  const critical = (node: string, uuid: string | null): Finding | undefined =>
    findings.find((finding) => finding.node === node && finding.gpu === uuid);
  const places = placesOf(heat);
  const nodes = heat.nodes.map((node, at) => ({ node, place: places[at], own: gpus.filter((gpu) => gpu.node === node) }))
    .filter(({ own }) => own.length > 0);
  return (
    <ArrowKeys class="racks" label="GPUs by node">
      {nodes.map(({ node, place, own }, at) => (
        <Fragment key={node}>
          {place !== nodes[at - 1]?.place && <p class="place">{place ?? "Elsewhere"}</p>}
          <div class="rack">
            <div>
              <a href={linkTo("nodes", node)}>{node}</a> {critical(node, null) && <Badge state="critical" />}
              <p class="quiet">{model(own[0]?.model ?? null)}</p>
            </div>
            <div class="tiles">
              {own.map((gpu) => (
                <Tile key={`${gpu.uuid} ${gpu.index}`} gpu={gpu} owners={owners}
                  slices={slices.filter((slice) => slice.node === node && slice.uuid === gpu.uuid)}
                  critical={gpu.uuid ? critical(node, gpu.uuid) : undefined} />
              ))}
            </div>
          </div>
        </Fragment>
      ))}
    </ArrowKeys>
  );
}

export function Tiles(): JSX.Element {
  const live = useLive("tiles", () => Promise.all([ask<List<Gpu>>(`gpus?by=device&fields=${fields}`),
    ask<List<Gpu>>(`gpus?gpu_instance_id.min=0&fields=${fields}`),
    ask<List<Finding>>("findings?severity=critical&fields=node,gpu,summary"), ask<Heat>("heatmap")]));
  return (
    <Answered live={live}>
      {([gpus, slices, findings, heat]) =>
        <Racks gpus={gpus.items} slices={slices.items} findings={findings.items} heat={heat} />}
    </Answered>
  );
}
