/** From the API's history to a chart's lines. */
import type uPlot from "uplot";
import { ask, type Parameters, withQuery } from "../api";
import { position } from "../format";
import type { History, Maybe } from "../types";

const mostLines = 32;
const gapSpacings = 3;

export interface Plotted {
  metrics: Record<string, string>; // each metric's name in the legend
  when: Parameters;
  of?: Parameters;
  over?: string; // a metric to divide by
  counts?: boolean; // then each step shows its highest, since a mean of whole things is no count
}

export interface Lines { names: string[]; latest: Maybe[]; data: uPlot.AlignedData; more: number }

function nameOf(labels: History["items"][number]["labels"], metric: string, manyNodes: boolean): string {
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

export async function loadLines({ metrics, of, over, when, counts }: Plotted): Promise<Lines> {
  const history = (metric: string): Promise<History> =>
    ask(withQuery("history", { metric, stat: counts ? "max" : null, ...of, ...when }));
  const [whole, ...answers] = await Promise.all([over ? history(over) : null, ...Object.keys(metrics).map(history)]);
  const { step = 1, from = 0, to = 0 } = answers[0] ?? {};
  const first = Math.floor(from / step);
  const times = Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
  const lines = answers.flatMap((answer, which) => answer.items.flatMap(({ labels, points }, item) => {
    const divisor = whole ? whole.items[item]?.points[0]?.[1] : 1;
    if (!divisor || points.length === 0) return [];
    const placed = points.map(([at, value]): [number, number] => [Math.floor(at / step + 1e-6) - first, value / divisor]);
    return { name: nameOf(labels, Object.values(metrics)[which] ?? "", !of?.node), ...spread(placed, times.length) };
  }));
  const shown = lines.slice(0, mostLines);
  return { names: shown.map((line) => line.name), latest: shown.map((line) => line.latest),
    data: [times, ...shown.map((line) => line.values)], more: lines.length - shown.length };
}
