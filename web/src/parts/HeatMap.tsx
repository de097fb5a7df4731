import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { withQuery } from "../api";
import { countWith, position } from "../format";
import { useApi, useMedia } from "../live";
import { here, linkTo } from "../place";
import { gpuStates } from "../types";
import { Answered } from "./Bits";
import { lineColour } from "./colours";
import {
  cornerOf, draw, type Heat, labelsOf, type Layout, layOut, placesOf, type Reading, type Spot, spotAt,
} from "./heatCanvas";

const cellOf = (heat: Heat, { node, gpu }: Spot): number => heat.counts.slice(0, node).reduce((sum, count) => sum + count, gpu);

function positionOf(heat: Heat, spot: Spot): string {
  const cell = cellOf(heat, spot);
  return position(cell in heat.positions ? heat.positions[cell] : spot.gpu, null);
}

const linkOf = (heat: Heat, spot: Spot): string =>
  linkTo("nodes", heat.nodes[spot.node], { gpu: spot.gpu < 0 ? null : positionOf(heat, spot) });

function spellSlices(slices: Reading[]): string {
  const counts = gpuStates.map((name, state) => ({ name, count: slices.filter(([own]) => own === state).length }));
  const parts = counts.filter(({ count }) => count > 0).map(({ name, count }) => `${count} ${name}`);
  return `${countWith(slices.length, "slice")}: ${parts.join(", ")}`;
}

function spell(heat: Heat, spot: Spot, by: string): string {
  const cell = spot.gpu < 0 ? -1 : cellOf(heat, spot);
  const value = heat.values[cell] ?? null;
  const [place, slices] = [placesOf(heat)[spot.node], heat.slices[cell]];
  return [place && `in ${place}`, cell >= 0 && `GPU ${positionOf(heat, spot)}`, gpuStates[Number(heat.states[cell])],
    value !== null && `${value}${by === "temperature" ? " °C" : "%"}`, heat.owner_names[heat.owners[cell] ?? -1],
    slices && spellSlices(slices), heat.sick.includes(cell) && !heat.critical.includes(cell) && "sick",
    (heat.critical.includes(cell) || heat.critical_nodes.includes(spot.node)) && "critical finding"].filter(Boolean).join(" · ");
}

/** Left and right go from GPU to GPU, and up and down from row to row. */
function moved(heat: Heat, { perRow, slots }: Layout, { node, gpu }: Spot, key: string): Spot | undefined {
  const lastOf = (place: number): number => (heat.counts[place] ?? 0) - 1;
  const [slot, lastRow] = [slots[node] ?? 0, Math.floor((slots.at(-1) ?? 0) / perRow)];
  // A row may have gaps, so the nearest node to the left is taken.
  const atOrBefore = (wanted: number): number => slots.filter((each) => each <= wanted).length - 1;
  const spots: Record<string, Spot> = {
    ArrowRight: gpu < lastOf(node) ? { node, gpu: gpu + 1 } : { node: node + 1, gpu: 0 },
    ArrowLeft: gpu > 0 ? { node, gpu: gpu - 1 } : { node: node - 1, gpu: Infinity },
    ArrowDown: { node: Math.floor(slot / perRow) < lastRow ? atOrBefore(slot + perRow) : node, gpu },
    ArrowUp: { node: atOrBefore(slot - perRow), gpu },
  };
  const next = spots[key];
  return next && (next.node in heat.nodes ? { ...next, gpu: Math.min(next.gpu, lastOf(next.node)) } : { node, gpu });
}

function Legend({ heat, by }: { heat: Heat; by: string }): JSX.Element {
  const states = [by === "utilization" && "idle", ["utilization", "owner"].includes(by) && "free", "unavailable", "unknown"];
  const owners = heat.owner_names.flatMap((name, index) => (name ? { name, index } : []));
  return (
    <ul class="legend">
      {by === "owner" ? owners.slice(0, 8).map(({ name, index }) => (
        <li key={name}><i style={{ background: lineColour(index) }} />{name}</li>
      )) : <li><i class={`ramp ${by}`} />{by === "temperature" ? "30 to 90 °C" : "0 to 100%"}</li>}
      {owners.length > 8 && <li>and {owners.length - 8} more, in the same colours</li>}
      {states.map((state) => state && <li key={state}><i class={state} />{state}</li>)}
      <li><i class="critical" />sick, or critical finding</li>
    </ul>
  );
}

function Cells({ heat, by }: { heat: Heat; by: string }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [width, setWidth] = useState(0);
  const [spot, setSpot] = useState<Spot>();
  // A finger covers many cells, so its touch only chooses one, and a link opens that.
  const [isTouch, setTouch] = useState(false);
  const isDark = useMedia("(prefers-color-scheme: dark)");
  const layout = layOut(heat, width);
  useLayoutEffect(() => {
    const watcher = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (canvas.current) watcher.observe(canvas.current);
    return () => watcher.disconnect();
  }, []);
  useLayoutEffect(() => void (canvas.current && width && draw(canvas.current, heat, layout, by)), [heat, width, isDark]);
  const under = (event: MouseEvent): Spot | undefined => spotAt(heat, layout, event.offsetX, event.offsetY);
  function open(chosen?: Spot): void {
    if (chosen) location.assign(linkOf(heat, chosen));
  }
  function point(event: PointerEvent, at?: Spot): void {
    if (event.pointerType !== "mouse") return;
    setTouch(false);
    setSpot(at);
  }
  function onKeyDown(event: KeyboardEvent): void {
    const next = moved(heat, layout, spot ?? { node: 0, gpu: 0 }, event.key);
    if (event.key === "Enter") open(spot);
    if (!next) return;
    event.preventDefault();
    setSpot(next);
  }
  const [left, top] = spot ? cornerOf(layout, { ...spot, gpu: Math.max(0, spot.gpu) }) : [];
  const about = spot && <><b>{heat.nodes[spot.node]}</b> {spell(heat, spot, by)}</>;
  return (
    <>
      <p class="pointed quiet" aria-live="polite">
        {(!isTouch && about) || "Point at a GPU or touch it, or use the arrow keys and Enter."}
      </p>
      <div class="heat">
        <canvas ref={canvas} style={{ height: width && layout.height }} role="application" tabIndex={0} onKeyDown={onKeyDown}
          aria-label={`${countWith(heat.values.length, "GPU")} by ${by}`}
          onPointerDown={(event) => setTouch(event.pointerType !== "mouse")}
          onClick={(event) => (isTouch ? setSpot : open)(under(event))}
          onFocus={() => setSpot(spot ?? { node: 0, gpu: 0 })} onBlur={() => isTouch || setSpot(undefined)}
          onPointerMove={(event) => point(event, under(event))} onPointerLeave={(event) => point(event)} />
        {width > 0 && labelsOf(heat, layout).map(({ text, isPlace, x, y, width: room }) => (
          <span key={`${x} ${y}`} class={isPlace ? "label place" : "label"} style={{ left: x, top: y, maxWidth: room }}>
            <bdi>{text}</bdi>
          </span>
        ))}
        {spot && spot.gpu >= 0 && <span class="cursor" style={{ left, top, width: layout.cell - 1, height: layout.cell - 1 }} />}
      </div>
      <div class="touched" role="status">
        {isTouch && spot && <><span>{about}</span><a href={linkOf(heat, spot)}>Open {heat.nodes[spot.node]}</a></>}
      </div>
      <Legend heat={heat} by={by} />
    </>
  );
}

export function HeatMap(): JSX.Element {
  const by = here().query.heat ?? "utilization";
  return <Answered live={useApi<Heat>(withQuery("heatmap", { by }))}>{(heat) => <Cells heat={heat} by={by} />}</Answered>;
}
