/** From the API's history to a chart's lines. */
import type uPlot from "uplot";
import { ask, type Parameters, withQuery } from "../api";
import { number, position } from "../format";
import type { History, Maybe } from "../types";
import { type GpuId, gpuIdOf, isSingledOut } from "./singled";

const mostLines = 32;
const gapSpacings = 3;

export interface Plotted {
  metrics: Record<string, string>; // each metric's name in the legend
  when: Parameters;
  of?: Parameters;
  over?: string; // a metric to divide by
  counts?: boolean; // then each step shows its highest, since a mean of whole things is no count
}

export interface Lines {
  names: string[]; latest: Maybe[]; data: uPlot.AlignedData; more: number;
  gpus?: (GpuId | null)[]; // whose each line is
  hasBand?: boolean; // then the data ends with its lower and its upper edge
  note?: string | null;
}
/** With `gpus`, the hub has reduced that many. */
export interface Reduced extends History { gpus?: number; gpus_read?: number }
type Labels = History["items"][number]["labels"];

export const sampleNote = ({ gpus = 0, gpus_read: read = 0 }: Partial<Reduced>): string | null =>
  read < gpus ? `From a sample of ${number(read)} of ${number(gpus)} GPUs; a shorter period reads more.` : null;

export const gpuName = (labels: Labels): string => `${labels.node} GPU ${position(labels.index, labels.gpu_instance_id)}`;

function nameOf(labels: Labels, metric: string, manyNodes: boolean): string {
  const gpu = "gpu" in labels ? `GPU ${position(labels.index, labels.gpu_instance_id)}` : "";
  return [manyNodes && gpu && (labels.instance ?? labels.node), gpu, metric].filter(Boolean).join(" ");
}

/** uPlot joins across undefined, as between a slow source's readings, and breaks at null. */
function spread(points: [number, number][], count: number): { values: (Maybe | undefined)[]; latest: Maybe } {
  const values = Array<Maybe | undefined>(count).fill(null);
  const spacings = points.map(([place], index) => place - (points[index - 1]?.[0] ?? place));
  const gap = gapSpacings * (spacings.slice(1).sort((a, b) => a - b)[(points.length - 1) >> 1] ?? 1);
  points.forEach(([place, value], index) => {
    const spacing = spacings[index] ?? 0;
    // A stretch that was read at a slower pace, as a backfill is, has no gaps either.
    const alike = spacings.slice(Math.max(0, index - 3), index + 4).filter((near) => Math.abs(near - spacing) <= spacing / 4);
    if (spacing <= gap || alike.length > 3) values.fill(undefined, place - spacing + 1, place);
    if (place < count) values[place] = value;
  });
  const [lastPlace = -Infinity, last = null] = points.at(-1) ?? [];
  return { values, latest: count - 1 - lastPlace <= gap ? last : null };
}

export function stepsOf({ step = 1, from = 0, to = 0 }: Partial<History>): number[] {
  const first = Math.floor(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** On the steps of that answer. */
export function placePoints(points: [number, number][], { step, from, to }: History, divisor = 1): ReturnType<typeof spread> {
  const first = Math.floor(from / step);
  const placed = points.map(([at, value]): [number, number] => [Math.floor(at / step + 1e-6) - first, value / divisor]);
  return spread(placed, Math.floor(to / step) - first + 1);
}

function bandedLines(answer: Reduced): Lines {
  const read = answer.items.filter(({ points }) => points.length > 0);
  const edges = read.filter(({ labels }) => labels.statistic === "p10" || labels.statistic === "p90");
  const named = read.filter((item) => !edges.includes(item));
  const placed = [...named, ...edges].map(({ points }) => placePoints(points, answer));
  return {
    names: named.map(({ labels }) => (labels.statistic ? "Median" : gpuName(labels))),
    latest: placed.map((line) => line.latest), data: [stepsOf(answer), ...placed.map((line) => line.values)],
    gpus: named.map(({ labels }) => (labels.statistic ? null : gpuIdOf(labels))),
    more: 0, hasBand: edges.length === 2, note: sampleNote(answer),
  };
}

export async function loadLines({ metrics, of, over, when, counts }: Plotted): Promise<Lines> {
  const history = (metric: string): Promise<Reduced> =>
    ask(withQuery("history", { metric, stat: counts ? "max" : null, ...of, ...when }));
  const [whole, ...answers] = await Promise.all([over ? history(over) : null, ...Object.keys(metrics).map(history)]);
  if (answers[0]?.gpus) return bandedLines(answers[0]);
  const lines = answers.flatMap((answer, which) => answer.items.flatMap(({ labels, points }, item) => {
    const divisor = whole ? whole.items[item]?.points[0]?.[1] : 1;
    if (!divisor || points.length === 0) return [];
    const name = nameOf(labels, Object.values(metrics)[which] ?? "", !of?.node);
    return { name, gpu: "gpu" in labels ? gpuIdOf(labels) : null, ...placePoints(points, answers[0] ?? answer, divisor) };
  }));
  return { names: lines.map((line) => line.name), latest: lines.map((line) => line.latest), gpus: lines.map((line) => line.gpu),
    data: [stepsOf(answers[0] ?? {}), ...lines.map((line) => line.values)], more: 0 };
}

/** As many lines as can be drawn. The GPU that is singled out is always among them. */
export function drawable(lines: Lines): Lines {
  if (lines.names.length <= mostLines) return lines;
  const isKept = (_: unknown, at: number): boolean => at < mostLines || isSingledOut(lines.gpus?.[at]);
  const [times, ...values] = lines.data;
  const names = lines.names.filter(isKept);
  return { ...lines, names, latest: lines.latest.filter(isKept), gpus: lines.gpus?.filter(isKept),
    data: [times, ...values.filter(isKept)], more: lines.names.length - names.length };
}
