import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useApi } from "../api";
import { number, unknown } from "../format";
import { here, linkTo } from "../place";
import { gpuStates, type Heat } from "../types";
import { Waiting } from "./Bits";
import { heatColour, lineColour, themeColour } from "./colours";

function spell(heat: Heat, cell: number, by: string): string {
  const value = heat.values[cell] ?? null;
  const owner = heat.owner_names[heat.owners[cell] ?? 0];
  const amount = value === null ? unknown : `${value}${by === "temperature" ? " °C" : "%"}`;
  return [gpuStates[Number(heat.states[cell])], amount, owner].filter(Boolean).join(" · ");
}

function painter(heat: Heat, by: string): (cell: number) => string {
  const ofState = gpuStates.map(themeColour);
  const empty = themeColour("line");
  const ramp = Array.from({ length: 101 }, (_, value) =>
    by === "temperature" ? heatColour((value - 30) / 60, true) : heatColour(value / 100, false));
  return (cell) => {
    const state = gpuStates[Number(heat.states[cell])];
    const owner = heat.owners[cell] ?? 0;
    const value = heat.values[cell] ?? null;
    if (state === "unavailable" || (by === "utilization" && state === "idle"))
      return ofState[Number(heat.states[cell])] ?? empty;
    if (by === "owner") return heat.owner_names[owner] ? lineColour(owner) : empty;
    return value === null || (by === "utilization" && state === "free") ? empty : (ramp[Math.min(100, value)] ?? empty);
  };
}

/** A node is a block of four cells by two, or more for a node with more. */
function layOut(heat: Heat, width: number) {
  const most = Math.max(1, ...heat.counts);
  const across = most <= 8 ? Math.min(4, most) : Math.ceil(Math.sqrt(2 * most));
  const down = Math.ceil(most / across);
  const room = Math.sqrt((width * 420) / (heat.nodes.length * (across + 0.5) * (down + 0.5)));
  const cell = Math.max(3, Math.min(22, Math.floor(room)));
  const [wide, tall] = [across * cell + Math.ceil(cell / 2), down * cell + Math.ceil(cell / 2)];
  const perRow = Math.max(1, Math.floor(width / wide));
  return { across, cell, wide, tall, perRow, height: Math.ceil(heat.nodes.length / perRow) * tall };
}

function draw(canvas: HTMLCanvasElement, heat: Heat, by: string): void {
  const { across, cell, wide, tall, perRow, height } = layOut(heat, canvas.clientWidth);
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, height * devicePixelRatio];
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  const colourOf = painter(heat, by);
  const paths = new Map<string, Path2D>();
  const side = cell - (cell > 9 ? 2 : 1);
  let next = 0;
  heat.counts.forEach((count, node) => {
    for (let gpu = 0; gpu < count; gpu++) {
      const colour = colourOf(next++);
      if (!paths.has(colour)) paths.set(colour, new Path2D());
      const x = (node % perRow) * wide + (gpu % across) * cell;
      paths.get(colour)?.rect(x, Math.floor(node / perRow) * tall + Math.floor(gpu / across) * cell, side, side);
    }
  });
  if (!context) return;
  context.scale(devicePixelRatio, devicePixelRatio);
  for (const [colour, path] of paths) {
    context.fillStyle = colour;
    context.fill(path);
  }
  canvas.dataset.drawn = String(next);
}

export function HeatMap(): JSX.Element {
  const by = here().query.heat ?? "utilization";
  const live = useApi<Heat>(`heatmap?by=${encodeURIComponent(by)}`);
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, setPointed] = useState<{ node: string; text: string }>();
  const heat = live.data;
  useLayoutEffect(() => {
    const redraw = (): void => void (canvas.current && heat && draw(canvas.current, heat, by));
    redraw();
    window.addEventListener("resize", redraw);
    return () => window.removeEventListener("resize", redraw);
  }, [heat]);
  if (!heat) return <Waiting live={live} />;
  function point(event: JSX.TargetedMouseEvent<HTMLCanvasElement>): void {
    if (!heat) return;
    const { across, cell, wide, tall, perRow } = layOut(heat, event.currentTarget.clientWidth);
    const column = Math.floor(event.offsetX / wide);
    const place = Math.floor(event.offsetY / tall) * perRow + column;
    const gpu = Math.floor((event.offsetY % tall) / cell) * across + Math.floor((event.offsetX % wide) / cell);
    const node = column < perRow ? heat.nodes[place] : undefined;
    const first = heat.counts.slice(0, place).reduce((sum, count) => sum + count, 0);
    const text = gpu < (heat.counts[place] ?? 0) ? `GPU ${gpu} · ${spell(heat, first + gpu, by)}` : "";
    setPointed(node === undefined ? undefined : { node, text });
  }
  return (
    <>
      <canvas ref={canvas} class="heat" role="img" onMouseMove={point} onMouseLeave={() => setPointed(undefined)}
        aria-label={`${number(heat.values.length)} GPUs by ${by}; the Nodes page has the same as a table`}
        onClick={() => pointed && location.assign(linkTo("nodes", pointed.node))} />
      <ul class="legend">
        {pointed ? <li><b>{pointed.node}</b> {pointed.text}</li> : by === "owner" ? (
          heat.owner_names.slice(0, 8).map((name, index) =>
            name && <li key={name}><i style={{ background: lineColour(index) }} />{name}</li>)
        ) : <li><i class={`ramp ${by}`} />{by === "temperature" ? "30 to 90 °C" : "0 to 100%"}</li>}
        {!pointed && by === "utilization" && <li><i class="idle" />held and idle</li>}
        {!pointed && <li><i class="unavailable" />unavailable</li>}
        {!pointed && <li><i class="blank" />free or unknown</li>}
      </ul>
    </>
  );
}
