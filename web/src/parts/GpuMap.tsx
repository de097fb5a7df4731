/** A job's GPUs down the side, and time across. The hub reduces them to a few dozen rows. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ask, type Parameters, withQuery } from "../api";
import { countWith, endsOf, moment, number, percent } from "../format";
import { useLive, useMedia } from "../live";
import type { Maybe } from "../types";
import { Age } from "./Bits";
import { heatColour, themeColour } from "./colours";
import { GpuButton, tabStopOf } from "./GpuButton";
import { gpuName, placePoints, type Reduced, sampleNote, stepsOf } from "./lines";
import { type GpuId, gpuIdOf, isSingledOut, toggleGpu } from "./singled";

const mostLabels = 24;
const labelHeight = 16;

interface Row { name: string; gpus: number; only: GpuId | null; isNamed: boolean; values: Maybe[] }
interface Rows { rows: Row[]; times: number[]; note: string | null }

/** A reading lasts until the next, unless there is a gap between them. */
function filled(values: (Maybe | undefined)[]): Maybe[] {
  let last: Maybe = null;
  return values.map((value) => (last = value === undefined ? last : value));
}

async function loadRows(query: Parameters): Promise<Rows> {
  const answer = await ask<Reduced>(withQuery("history", { metric: "utilization", by: "rows", ...query }));
  const times = stepsOf(answer);
  const all = answer.items.map(({ labels, points }) => ({
    name: gpuName(labels), gpus: Number(labels.gpus ?? 1), isNamed: !("gpus" in labels),
    only: Number(labels.gpus ?? 1) === 1 ? gpuIdOf(labels) : null, values: filled(placePoints(points, answer).values),
  }));
  const [named, rest] = [all.filter((row) => row.isNamed), all.filter((row) => !row.isNamed)];
  const isNamedRow = (row: Row): boolean => row.gpus === 1 && named.some(({ name }) => name === row.name);
  const isRead = answer.items.some(({ points }) => points.length > 0);
  return { rows: isRead ? [...named, ...rest.filter((row) => !isNamedRow(row))] : [], times, note: sampleNote(answer) };
}

const describe = ({ name, gpus }: Row): string => (gpus > 1 ? `The least used of ${number(gpus)} GPUs from ${name}` : name);

function Strip({ rows, times, onPoint }: Omit<Rows, "note"> & { onPoint: (text: string | null) => void }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const isDark = useMedia("(prefers-color-scheme: dark)");
  const rowsToALabel = Math.ceil(rows.length / mostLabels);
  const rowHeight = Math.ceil(labelHeight / rowsToALabel);
  useEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    const card = themeColour("card");
    context.clearRect(0, 0, times.length, rows.length * rowHeight);
    rows.forEach(({ values }, row) => values.forEach((value, step) => {
      if (value === null) return;
      // Opaque, so that the hatching behind shows only where nothing was read.
      context.fillStyle = card;
      context.fillRect(step, row * rowHeight, 1, rowHeight);
      context.fillStyle = heatColour(value, false);
      context.fillRect(step, row * rowHeight, 1, rowHeight - 1);
    }));
  }, [rows, isDark]);
  function point({ offsetX, offsetY, currentTarget }: JSX.TargetedPointerEvent<HTMLCanvasElement>): void {
    const [row, step] = [rows[Math.floor(offsetY / rowHeight)], Math.floor(offsetX / currentTarget.clientWidth * times.length)];
    const value = row?.values[step] ?? null;
    onPoint(row ? `${describe(row)} · ${moment(times[step])} · ${value === null ? "not read" : percent(value)}` : null);
  }
  function choose({ offsetY }: MouseEvent): void {
    const only = rows[Math.floor(offsetY / rowHeight)]?.only;
    if (only) toggleGpu(only);
  }
  const labelled = rows.filter((_, index) => index % rowsToALabel === 0);
  const tabStop = tabStopOf(labelled.map(({ only }) => only));
  const chosen = rows.findIndex(({ only }) => isSingledOut(only));
  return (
    <div class="strip">
      <ul>
        {labelled.map(({ name, only, isNamed }, index) => (
          <li key={index} class={isNamed ? "named" : ""} style={{ height: rowHeight * rowsToALabel }}>
            {only ? <GpuButton gpu={only} isTabStop={index === tabStop}>{name}</GpuButton> : name}
          </li>
        ))}
      </ul>
      {chosen >= 0 && <span class="chosen-row" style={{ top: chosen * rowHeight, height: rowHeight - 1 }} />}
      <canvas ref={canvas} width={times.length} height={rows.length * rowHeight} style={{ height: rows.length * rowHeight }}
        role="img" aria-label={`Utilization over time, in ${countWith(rows.length, "row")}`} onClick={choose}
        onPointerMove={point} onPointerDown={point} onPointerLeave={() => onPoint(null)} />
    </div>
  );
}

export function GpuMap({ of, when }: { of: Parameters; when: Parameters }): JSX.Element | null {
  const live = useLive(JSON.stringify([of, when]), () => loadRows({ ...of, ...when }), when.to ? 60 : 10);
  const [pointed, setPointed] = useState<string | null>(null);
  const { rows = [], times = [], note = null } = live.data ?? {};
  if (rows.length < 2) return null;
  const each = Math.max(...rows.map(({ gpus }) => gpus));
  const strips = [rows.filter((row) => row.isNamed), rows.filter((row) => !row.isNamed)];
  return (
    <figure class="chart gpu-map">
      <figcaption>GPUs over time<span class="quiet">{pointed}</span></figcaption>
      <Age live={live} />
      {strips.map((own, index) => own.length > 0 && <Strip key={index} rows={own} times={times} onPoint={setPointed} />)}
      <p class="quiet ends">{endsOf(times[0] ?? 0, times.at(-1) ?? 0).map((end, at) => <span key={at}>{end}</span>)}</p>
      <ul class="legend">
        <li>Busy 0% <i class="ramp" />100%</li>
        <li><i class="gap" />not read</li>
        {each > 1 && <li>A row shows the least used of {number(each)} GPUs.</li>}
        {note && <li>{note}</li>}
      </ul>
    </figure>
  );
}
