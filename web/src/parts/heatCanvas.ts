/** Where the heat map's cells lie, and how they are painted. */
import { gpuStates, type Maybe } from "../types";
import { heatColour, lineColour, themeColour } from "./colours";

const labelHeight = 15;
const gutterWidth = 104;
const leastSliceWidth = 2;

/** The state is a place in `gpuStates`, and the owner one in `owner_names`. */
export type Reading = [state: number, value: Maybe, owner: number];

/** A cell is a device. `positions` and `slices` are by cell, for those that have any. */
export interface Heat {
  nodes: string[]; counts: number[]; states: string; values: Maybe[]; owners: number[]; owner_names: string[];
  sick: number[]; critical: number[]; critical_nodes: number[];
  positions: Record<number, Maybe>; slices: Record<number, Reading[]>;
  places: { name: string | null; nodes: number }[];
}

export interface Spot { node: number; gpu: number }
export interface Label { text: string; isPlace: boolean; x: number; y: number; width: number }

export interface Layout {
  across: number; cell: number; wide: number; tall: number; perRow: number; height: number;
  left: number; // of a gutter with the first name of some rows; 0 where every node has its name above it
  top: number;
  slots: number[]; // where each node is, counted along the rows
}

/** An empty slot parts two places, and one that the rest of a row cannot hold begins the next. */
function slotsOf({ nodes, places }: Heat, perRow: number): number[] {
  let next = 0;
  return (places.length ? places : [{ nodes: nodes.length }]).flatMap(({ nodes: count }) => {
    const used = next % perRow;
    if (used) next += used + 1 + count > perRow ? perRow - used : 1;
    return Array.from({ length: count }, () => next++);
  });
}

/** For each node. */
export const placesOf = (heat: Heat): (string | null)[] =>
  heat.places.flatMap(({ name, nodes }) => Array<string | null>(nodes).fill(name));

/** A node is a block of four cells by two, or more for a node with more. */
export function layOut(heat: Heat, width: number): Layout {
  const most = Math.max(1, ...heat.counts);
  const across = most <= 8 ? 4 : Math.ceil(Math.sqrt(2 * most));
  const down = Math.ceil(most / across);
  const room = Math.sqrt((width * 420) / (heat.nodes.length * (across + 0.5) * (down + 0.5)));
  const namesEach = room >= 13;
  const cell = namesEach ? Math.max(17, Math.min(22, Math.floor(room))) : Math.max(3, Math.floor(room));
  const [left, top] = namesEach ? [0, labelHeight * (heat.places.length ? 2 : 1)] : [gutterWidth, 0];
  const [wide, tall] = [across * cell + Math.ceil(cell / 2), top + down * cell + Math.ceil(cell / 2)];
  const perRow = Math.max(1, Math.floor((width - left) / wide));
  const slots = slotsOf(heat, perRow);
  return { across, cell, wide, tall, perRow, left, top, slots, height: Math.ceil(((slots.at(-1) ?? -1) + 1) / perRow) * tall };
}

export function cornerOf({ across, cell, wide, tall, perRow, left, top, slots }: Layout, { node, gpu }: Spot): [number, number] {
  const slot = slots[node] ?? 0;
  return [left + (slot % perRow) * wide + (gpu % across) * cell,
    top + Math.floor(slot / perRow) * tall + Math.floor(gpu / across) * cell];
}

/** Off its cells, a node's `gpu` is -1. */
export function spotAt(heat: Heat, layout: Layout, x: number, y: number): Spot | undefined {
  const { across, cell, wide, tall, perRow, left, top } = layout;
  const column = Math.max(0, Math.floor((x - left) / wide));
  const node = layout.slots.indexOf(Math.floor(y / tall) * perRow + column);
  const [over, down] = [Math.floor((x - left - column * wide) / cell), Math.floor(((y % tall) - top) / cell)];
  const isOnCell = over >= 0 && over < across && down >= 0 && down * across + over < (heat.counts[node] ?? 0);
  return column < perRow && node >= 0 ? { node, gpu: isOnCell ? down * across + over : -1 } : undefined;
}

export function labelsOf(heat: Heat, { wide, tall, perRow, left, top, slots }: Layout): Label[] {
  const places = placesOf(heat);
  const every = left ? perRow * Math.ceil(labelHeight / tall) : 1;
  const corner = (slot: number): { x: number; y: number } => ({ x: (slot % perRow) * wide, y: Math.floor(slot / perRow) * tall });
  return slots.flatMap((slot, node) => {
    if (slot % every) return [];
    const [{ x, y }, name, place] = [corner(slot), heat.nodes[node] ?? "", places[node]];
    if (left) return [{ text: place ?? name, isPlace: Boolean(place), x, y, width: left - 4 }];
    const own = { text: name, isPlace: false, x, y: y + top - labelHeight, width: wide - 4 };
    const isFirst = slot % perRow === 0 || place !== places[node - 1];
    return place !== undefined && isFirst ? [{ ...own, text: place ?? "Elsewhere", isPlace: true, y }, own] : [own];
  });
}

function painter(heat: Heat, by: string): (reading: Reading) => string {
  const colours = Object.fromEntries(gpuStates.map((name) => [name, themeColour(name)]));
  const ramp = Array.from({ length: 101 }, (_, value) =>
    by === "temperature" ? heatColour((value - 30) / 60, true) : heatColour(value / 100, false));
  return ([stateNumber, value, owner]) => {
    const state = gpuStates[stateNumber] ?? "unknown";
    if (by === "owner" && heat.owner_names[owner]) return lineColour(owner);
    const showsValue = by === "utilization" ? state === "busy" : by !== "owner" && state !== "unavailable";
    return (showsValue ? (value === null ? colours.unknown : ramp[Math.min(100, value)]) : colours[state]) ?? "";
  };
}

export function draw(canvas: HTMLCanvasElement, heat: Heat, layout: Layout, by: string): void {
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, layout.height * devicePixelRatio];
  const context = canvas.getContext("2d");
  if (!context) return;
  const colourOf = painter(heat, by);
  const [critical, sick, faultColour] = [new Set(heat.critical), new Set(heat.sick), themeColour("fault")];
  const [paths, crosses, frames] = [new Map<string, Path2D>(), new Path2D(), new Path2D()];
  const side = layout.cell - (layout.cell > 9 ? 2 : 1);
  function fill(colour: string, x: number, y: number, width: number, height: number): void {
    if (!paths.has(colour)) paths.set(colour, new Path2D());
    paths.get(colour)?.rect(x, y, width, height);
  }
  /** Slices lie along the foot of their device, where there is room to tell them apart. */
  function fillDevice(cell: number, x: number, y: number): void {
    const slices = heat.slices[cell] ?? [];
    const step = (side + 1) / slices.length;
    const foot = slices.length > 0 && side > 6 && step >= leastSliceWidth ? Math.floor(side / 3) : 0;
    const colour = colourOf([Number(heat.states[cell]), heat.values[cell] ?? null, heat.owners[cell] ?? 0]);
    fill(colour, x, y, side, foot ? side - foot - 1 : side);
    if (foot) slices.forEach((slice, at) => fill(colourOf(slice), x + at * step, y + side - foot, step - 1, foot));
  }
  let next = 0;
  heat.counts.forEach((count, node) => {
    for (let gpu = 0; gpu < count; gpu++, next++) {
      const [x, y] = cornerOf(layout, { node, gpu });
      if (critical.has(next) || sick.has(next)) fill(faultColour, x, y, side, side);
      else fillDevice(next, x, y);
      if (critical.has(next) && side > 6) crosses.addPath(new Path2D(`M${x} ${y}l${side} ${side}m0 ${-side}l${-side} ${side}`));
    }
  });
  for (const node of heat.critical_nodes) {
    const [x, y] = cornerOf(layout, { node, gpu: 0 });
    frames.rect(x, y, layout.across * layout.cell - 1, Math.ceil((heat.counts[node] || 1) / layout.across) * layout.cell - 1);
  }
  context.scale(devicePixelRatio, devicePixelRatio);
  for (const [colour, path] of paths) {
    context.fillStyle = colour;
    context.fill(path);
  }
  context.lineWidth = 2;
  context.strokeStyle = themeColour("card");
  context.stroke(crosses);
  context.strokeStyle = faultColour;
  context.stroke(frames);
  canvas.dataset.drawn = String(next);
}
