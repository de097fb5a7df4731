import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { bytes, exactMoment, type Format, gib, moment, percent, spellTime } from "../format";
import { type Live, useLive, useMedia } from "../live";
import { here, isZoomed, resetZoom, zoomTo } from "../place";
import { Age } from "./Bits";
import { lineColour, themeColour } from "./colours";
import { GpuButton, tabStopOf } from "./GpuButton";
import { drawable, type Lines, loadLines, type Plotted } from "./lines";
import { deviceOf, isSingledOut, singledName } from "./singled";

const height = 176;
const bandColour = `${lineColour(0)}40`;
const wholeSteps = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));

/** A moment to draw a line at. */
export interface Mark { at: number; isAlarm: boolean }

interface ChartProps extends Pick<Plotted, "counts"> {
  title: string;
  format: Format;
  marks?: Mark[];
  optional?: boolean; // then it is left out when there is nothing to show
}

/** uPlot's own are in American English. A time has its day under it where that changes. */
function spellTicks(ticks: number[], seconds: number): string[] {
  const day = (at: number): string =>
    spellTime(at, seconds < 28 * 86_400 ? { month: "short", day: "numeric" } : { month: "short", year: "numeric" });
  const time = (at: number): string => spellTime(at, { timeStyle: seconds < 60 ? "medium" : "short" });
  return ticks.map((at, index) =>
    seconds >= 86_400 ? day(at) : index > 0 && day(at) === day(ticks[index - 1] ?? at) ? time(at) : `${time(at)}\n${day(at)}`);
}

function drawMarks({ ctx, bbox, valToPos }: uPlot, marks: Mark[]): void {
  for (const { at, isAlarm } of [...marks].sort((a, b) => Number(a.isAlarm) - Number(b.isAlarm))) {
    const x = valToPos(at, "x", true);
    ctx.fillStyle = themeColour(isAlarm ? "alarm" : "unknown");
    // A job's end, and the fault that caused it, come just after its last point.
    const inside = Math.max(bbox.left, Math.min(bbox.left + bbox.width, x));
    if (Math.abs(x - inside) < bbox.width / 50) ctx.fillRect(inside, bbox.top, (isAlarm ? 2 : 1) * devicePixelRatio, bbox.height);
  }
}

interface Look { line: number; colour: string; isChosen: boolean; isFaint: boolean }

/** A line that is no GPU's, such as the median, stays for comparison. */
function looksOf({ names, gpus = [] }: Lines): Look[] {
  const chosen = names.map((_, line) => line).filter((line) => isSingledOut(gpus[line]));
  return names.map((_, line) => {
    const rank = chosen.indexOf(line);
    // Two lines of one GPU, eight apart, would have the same colour.
    const colour = lineColour(rank < 0 ? line : (chosen[0] ?? 0) + rank);
    return { line, colour, isChosen: rank >= 0, isFaint: rank < 0 && Boolean(gpus[line] && singledName()) };
  });
}

/** What is singled out is drawn last, and so on top. */
const inDrawingOrder = (lines: Lines): Look[] => looksOf(lines).sort((a, b) => Number(a.isChosen) - Number(b.isChosen));

function dataOf(lines: Lines): uPlot.AlignedData {
  const [times, ...values] = lines.data;
  return [times, ...inDrawingOrder(lines).map(({ line }) => values[line] ?? []), ...values.slice(lines.names.length)];
}

function options(lines: Lines, props: ChartProps, onCursor: (index: number | null) => void): uPlot.Options {
  const { format, counts, marks = [] } = props;
  const axis = { stroke: () => themeColour("quiet"), font: "11px system-ui", ticks: { show: false } };
  const edge = { stroke: "transparent", points: { show: false } };
  const unit = format === bytes ? gib : 1;
  return {
    width: 300,
    height,
    legend: { show: false },
    cursor: { sync: { key: "all" }, y: false, drag: { setScale: false }, points: { size: 6 } },
    scales: { y: { range: (_, __, most) => [0, Math.max(unit, most * (format === percent ? 1 : 1.08))] } },
    axes: [
      { ...axis, size: 40, space: 80, grid: { show: false }, values: (_, ticks, __, ___, step) => spellTicks(ticks, step) },
      { ...axis, space: 22, grid: { stroke: () => themeColour("line"), width: 1 }, values: (_, at) => at.map(format),
        size: (_, labels: string[] | null) => Math.max(64, 14 + 6.5 * (labels?.at(-1)?.length ?? 0)),
        ...((counts || format === bytes) && { incrs: wholeSteps.map((step) => step * unit) }) },
    ],
    series: [{}, ...inDrawingOrder(lines).map(({ colour, isChosen, isFaint }) => ({
      stroke: isFaint ? `${colour}30` : colour,
      width: isChosen ? 2.5 : 1.5,
      fill: lines.names.length === 1 && !lines.hasBand ? `${lineColour(0)}1f` : undefined,
    })), ...(lines.hasBand ? [edge, { ...edge }] : [])],
    bands: lines.hasBand ? [{ series: [lines.names.length + 2, lines.names.length + 1], fill: bandColour }] : [],
    hooks: {
      draw: [(plot) => drawMarks(plot, marks)],
      setCursor: [(plot) => onCursor(plot.cursor.idx ?? null)],
      setSelect: [(plot) => {
        const { left, width } = plot.select;
        if (width < 5 || !plot.cursor.event) return;
        zoomTo(Math.floor(plot.posToVal(left, "x")), Math.ceil(plot.posToVal(left + width, "x")));
      }],
    },
  };
}

export function Chart(props: ChartProps & Plotted): JSX.Element | null {
  // Of a large job the hub gives a band, and a line only for the GPUs that it is asked for.
  const [added, setAdded] = useState<string | null>(null);
  const of = added ? { ...props.of, named: [props.of?.named ?? [], added].flat().map(String) } : props.of;
  const live = useLive(JSON.stringify([props.metrics, of, props.when]), () => loadLines({ ...props, of }),
    props.when.to ? 60 : 10);
  const { gpu, node } = here().query;
  const wanted = gpu && node ? `${node}:${deviceOf(gpu)}` : null;
  const isLacking = Boolean(live.data?.hasBand && !live.data.gpus?.some(isSingledOut));
  useEffect(() => void ((isLacking || !wanted) && setAdded(wanted)), [isLacking, wanted]);
  return <Plot {...props} live={live} />;
}

function Legend({ lines, valueOf }: { lines: Lines; valueOf: (line: number) => string }): JSX.Element {
  const { names, gpus = [] } = lines;
  const tabStop = tabStopOf(gpus);
  const looks = looksOf(lines);
  const isAbsent = singledName() !== null && gpus.some(Boolean) && !gpus.some(isSingledOut);
  return (
    <ul class="legend">
      {looks.map(({ line, colour, isFaint }) => {
        const gpu = gpus[line];
        const entry = <><i style={{ background: colour }} />{names[line]} <b>{valueOf(line)}</b></>;
        return (
          <li key={`${names[line]} ${gpu?.uuid} ${gpu?.node}`} class={isFaint ? "faint" : ""}>
            {gpu && names.length > 1 ? <GpuButton gpu={gpu} isTabStop={line === tabStop}>{entry}</GpuButton> : entry}
          </li>
        );
      })}
      {lines.hasBand && <li><i style={{ background: bandColour }} />The middle 80% of GPUs</li>}
      {lines.note && <li>{lines.note}</li>}
      {lines.more > 0 && <li>and {lines.more} more</li>}
      {isAbsent && <li>{singledName()} has no line here.</li>}
    </ul>
  );
}

function spellCursor(times: ArrayLike<number>, cursor: number): string {
  const step = (times[1] ?? Infinity) - (times[0] ?? 0);
  return (step < 60 ? exactMoment : moment)(times[cursor]);
}

export function Plot(props: ChartProps & { live: Live<Lines> }): JSX.Element | null {
  const { live } = props;
  const singled = singledName();
  const lines = useMemo(() => live.data && drawable(live.data), [live.data, singled]);
  const [cursor, setCursor] = useState<number | null>(null);
  const isDark = useMedia("(prefers-color-scheme: dark)");
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  useEffect(() => {
    const element = frame.current;
    if (!lines?.names.length || !element) return;
    const made = (plot.current = new uPlot(options(lines, props, setCursor), dataOf(lines), element));
    const watcher = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    watcher.observe(element);
    return () => {
      watcher.disconnect();
      made.destroy();
      plot.current = undefined;
      setCursor(null);
    };
  }, [lines?.names.join(), lines?.hasBand, singled, isDark, JSON.stringify(props.marks)]);
  useEffect(() => {
    if (lines) plot.current?.setData(dataOf(lines));
    plot.current?.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  }, [lines]);
  if (props.optional && !lines?.names.length) return null;
  const valueOf = (line: number): string => props.format(cursor === null ? lines?.latest[line]
    : Array.from(lines?.data[line + 1] ?? []).slice(0, cursor + 1).reverse().find((value) => value !== undefined));
  return (
    <figure class="chart">
      <figcaption>
        {props.title}
        <span class="quiet">
          {cursor === null ? props.counts && "highest in each step" : spellCursor(lines?.data[0] ?? [], cursor)}
          {/* The period's own button, which takes the Tab key, may be far above. */}
          {isZoomed() && <button class="unzoom" tabIndex={-1} onClick={resetZoom}>Reset zoom</button>}
        </span>
      </figcaption>
      <Age live={live} />
      {lines?.names.length ? <div ref={frame} class="plot" /> : (
        <p class="empty plot">{live.problem?.message ?? (lines ? "Nothing was read in this period." : "Loading…")}</p>
      )}
      {lines && <Legend lines={lines} valueOf={valueOf} />}
    </figure>
  );
}
