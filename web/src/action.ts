/** What a button does, it does once. */
import { useRef, useState } from "preact/hooks";
import { refreshAll } from "./live";

/** Within this, the same action again is a double click or a bouncing key. */
const repeatMilliseconds = 1000;

let lastActedAt = -Infinity;

// The first click may have moved the rows, so the second would land on another row's button.
window.addEventListener("click", (event) => {
  if (event.detail < 2 || event.timeStamp - lastActedAt > repeatMilliseconds) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

/** It may give a warning, which is shown as a failure's message is. */
type Work = () => Promise<string | undefined> | Promise<void>;

export interface Action {
  /** `what` tells one action from another. */
  run: (what: string, work: Work) => void;
  problem: string;
}

export function useAction(): Action {
  const [problem, setProblem] = useState("");
  const blockedUntil = useRef(new Map<string, number>()).current;
  async function run(what: string, work: Work): Promise<void> {
    if (performance.now() < (blockedUntil.get(what) ?? 0)) return;
    const startedAt = (lastActedAt = performance.now());
    blockedUntil.set(what, Infinity);
    setProblem("");
    try {
      setProblem((await work()) ?? "");
      blockedUntil.set(what, startedAt + repeatMilliseconds);
      refreshAll();
    } catch (error) {
      blockedUntil.delete(what);
      if (!(error instanceof Declined)) setProblem((error as Error).message);
    }
  }
  return { run: (what, work) => void run(what, work), problem };
}

/** They thought better of it. */
class Declined extends Error {}

/** For what cannot be undone. A "no" ends the action. */
export function requireYes(question: string): void {
  if (!confirm(question)) throw new Declined();
}

export function requireAnswer(question: string, usual: string): string {
  const answer = prompt(question, usual);
  if (answer === null) throw new Declined();
  return answer;
}
