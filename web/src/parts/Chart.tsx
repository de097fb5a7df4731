import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { ask, type Parameters, useLive, withQuery } from "../api";
import { bytes, type Format, moment, percent, position } from "../format";
import { change, here, period } from "../place";
import type { History } from "../types";
import { lineColour, themeColour } from "./colours";

const mostLines = 32;
const height = 170;

interface Lines { names: string[]; data: uPlot.AlignedData; more: number }

export interface ChartProps {
  title: string;
  metrics: Record<string, string>; // each metric's name in the legend
  format: Format;
  of?: Parameters;
  over?: string; // a metric to divide by
  when?: Parameters;
  optional?: boolean; // then it is left out when there is nothing to show
}

function nameOf(labels: History["items"][number]["labels"], metric: string, manyNodes: boolean): string {
  const gpu = "gpu" in labels ? position(labels.index, labels.gpu_instance_id) : "";
  return [manyNodes && gpu && (labels.instance ?? labels.node), gpu, metric].filter(Boolean).join(" ");
}

async function load({ metrics, of, over, when }: ChartProps): Promise<Lines> {
  const query = { ...of, ...(when ?? period()) };
  const history = (metric: string): Promise<History> => ask(withQuery("history", { metric, ...query }));
  const [whole, ...answers] = await Promise.all([over ? history(over) : null, ...Object.keys(metrics).map(history)]);
  const { step = 1, from = 0, to = 0 } = answers[0] ?? {};
  const first = Math.floor(from / step);
  const times = Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
  const lines = answers.flatMap((answer, which) => answer.items.map(({ labels, points }, item) => {
    const values: (number | null | undefined)[] = times.map(() => null);
    const divisor = whole ? whole.items[item]?.points[0]?.[1] : 1;
    const places = points.map(([at]) => Math.floor(at / step + 1e-6) - first);
    const spacings = places.slice(1).map((place, index) => place - (places[index] ?? 0)).sort((a, b) => a - b);
    const usual = spacings[spacings.length >> 1] ?? 1;
    places.forEach((place, index) => {
      // uPlot joins across undefined, as between a slow source's readings, and breaks at null.
      const before = places[index - 1] ?? place;
      if (place - before <= 3 * usual) values.fill(undefined, before + 1, place);
      if (divisor && place < times.length) values[place] = (points[index]?.[1] ?? 0) / divisor;
    });
    const name = nameOf(labels, Object.values(metrics)[which] ?? "", of?.node === undefined);
    return { name, values, shown: points.length > 0 };
  })).filter((line) => line.shown);
  const shown = lines.slice(0, mostLines);
  const data: uPlot.AlignedData = [times, ...shown.map((line) => line.values)];
  return { names: shown.map((line) => line.name), data, more: lines.length - shown.length };
}

function options(lines: Lines, format: Format, onCursor: (index: number | null) => void): uPlot.Options {
  const axis = { stroke: () => themeColour("quiet"), font: "11px system-ui", ticks: { show: false } };
  return {
    width: 300,
    height,
    legend: { show: false },
    cursor: { sync: { key: "all" }, y: false, drag: { setScale: false }, points: { size: 6 } },
    scales: { y: { range: (_, __, most) => [0, format === percent ? Math.max(1, most) : (most || 1) * 1.08] } },
    axes: [
      { ...axis, size: 34, space: 70, grid: { show: false } },
      { ...axis, size: 72, grid: { stroke: () => themeColour("line"), width: 1 }, values: (_, at) => at.map(format),
        ...(format === bytes && { incrs: Array.from({ length: 60 }, (_, power) => 2 ** power) }) },
    ],
    series: [{}, ...lines.names.map((_, index) => ({
      stroke: lineColour(index),
      width: 1.5,
      fill: lines.names.length === 1 ? `${lineColour(0)}1f` : undefined,
    }))],
    hooks: {
      setCursor: [(plot) => onCursor(plot.cursor.idx ?? null)],
      setSelect: [(plot) => {
        const { left, width } = plot.select;
        if (width < 5 || !plot.cursor.event) return;
        const [from, to] = [Math.floor(plot.posToVal(left, "x")), Math.ceil(plot.posToVal(left + width, "x"))];
        change({ from, to, range: null }, true);
      }],
    },
  };
}

export function Chart(props: ChartProps): JSX.Element | null {
  const key = JSON.stringify([props.metrics, props.of, props.when ?? period()]);
  const { data: lines, problem } = useLive(key, () => load(props), here().query.to ? 60 : 10);
  const [cursor, setCursor] = useState<number | null>(null);
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  useEffect(() => {
    const element = frame.current;
    if (!lines?.names.length || !element) return;
    const made = (plot.current = new uPlot(options(lines, props.format, setCursor), lines.data, element));
    const watcher = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    watcher.observe(element);
    return () => {
      watcher.disconnect();
      made.destroy();
      plot.current = undefined;
    };
  }, [lines?.names.join()]);
  useEffect(() => {
    if (lines) plot.current?.setData(lines.data);
    plot.current?.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  }, [lines]);
  if (props.optional && !lines?.names.length) return null;
  const valueOf = (line: number): string => {
    const values = Array.from(lines?.data[line + 1] ?? []).slice(0, cursor === null ? undefined : cursor + 1);
    const shown = values.reverse().find((value) => value !== undefined && (cursor !== null || value !== null));
    return props.format(shown);
  };
  return (
    <figure class="chart">
      <figcaption>
        {props.title}<span class="quiet">{cursor !== null && moment(lines?.data[0][cursor])}</span>
      </figcaption>
      {lines?.names.length ? <div ref={frame} class="plot" /> : (
        <p class="empty plot">{problem?.message ?? (lines ? "Nothing was read in this period." : "Loading…")}</p>
      )}
      <ul class="legend">
        {lines?.names.map((name, index) => (
          <li key={index}><i style={{ background: lineColour(index) }} />{name} <b>{valueOf(index)}</b></li>
        ))}
        {Boolean(lines?.more) && <li>and {lines?.more} more</li>}
      </ul>
    </figure>
  );
}
