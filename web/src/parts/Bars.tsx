/** The axes around a row of bars. */
import type { ComponentChildren, JSX } from "preact";
import type { Format } from "../format";
import { useMedia } from "../live";

const mostSteps = 4;

/** Round values from 0 to the first that is not under `highest`. They are whole multiples of `finest`. */
export function ticksTo(highest: number, finest: number): number[] {
  const rough = Math.max(1, highest / finest / mostSteps);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = finest * power * ([1, 2, 5].find((digit) => digit * power >= rough) ?? 10);
  return Array.from({ length: Math.max(1, Math.ceil(highest / step)) + 1 }, (_, at) => at * step);
}

interface AxesProps {
  ticks: number[]; // the last is the top of the bars' box
  format: Format;
  names: string[]; // one for each bar, of which as many show as have room
  strides: number[]; // how many bars may lie between two names that show
  children: ComponentChildren;
}

export function BarAxes({ ticks, format, names, strides, children }: AxesProps): JSX.Element {
  const room = useMedia("(max-width: 760px)") ? 4 : 10;
  const stride = strides.find((one) => names.length <= one * room) ?? Math.ceil(names.length / room);
  return (
    <div class="bar-axes quiet">
      <div class="value-axis">{ticks.map((tick) => <span key={tick}>{format(tick)}</span>)}</div>
      <div class="bar-box" style={{ backgroundSize: `100% ${100 / (ticks.length - 1)}%` }}>{children}</div>
      <div class="name-axis">
        {names.map((name, at) =>
          at % stride === 0 && <span key={at} style={{ left: `${(100 * (at + 0.5)) / names.length}%` }}>{name}</span>)}
      </div>
    </div>
  );
}
