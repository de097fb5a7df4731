/** A GPU's name in a list, which singles it out. The list is one Tab stop, and the arrow keys move within it. */
import type { ComponentChildren, JSX } from "preact";
import { type GpuId, isSingledOut, showAllGpus, singledName, toggleGpu } from "./singled";

/** Which of a list's entries takes the Tab key. */
export function tabStopOf(gpus: (GpuId | null)[]): number {
  return gpus.some(isSingledOut) ? gpus.findIndex(isSingledOut) : gpus.findIndex(Boolean);
}

function onKey(event: JSX.TargetedKeyboardEvent<HTMLButtonElement>): void {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape" && singledName()) showAllGpus();
  const all = [...event.currentTarget.closest("ul")?.querySelectorAll("button") ?? []];
  const at = all.indexOf(event.currentTarget);
  const moves: Record<string, number> =
    { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: -1 };
  const next = moves[event.key];
  if (next === undefined) return;
  event.preventDefault();
  all.at(next % all.length)?.focus();
}

export function GpuButton(props: { gpu: GpuId; isTabStop: boolean; children: ComponentChildren }): JSX.Element {
  const isChosen = isSingledOut(props.gpu);
  return (
    <button class="gpu-button" aria-pressed={isChosen} tabIndex={props.isTabStop ? 0 : -1} onKeyDown={onKey}
      title={`${isChosen ? "Show all GPUs" : "Single out this GPU"}. The arrow keys lead to the others.`}
      onClick={() => toggleGpu(props.gpu)}>{props.children}</button>
  );
}
