import type { JSX } from "preact";
import { ago, moment } from "../format";
import type { Scheduler } from "../types";

function spell({ kind, name, stale, last_seen_at: at, error }: Scheduler): string {
  const source = `The ${kind} source ${name}`;
  if (!stale) return `${source} warns: ${error}`;
  const silence = at === null ? "has not answered yet, so nothing of it is here"
    : `last answered at ${moment(at)}, ${ago(at)}, so what it told of is stale`;
  return `${source} ${silence}. ${error ?? ""}`;
}

/** For a page that shows a scheduler's word, which stays while the scheduler hangs. */
export function SchedulerNotice({ schedulers }: { schedulers: Scheduler[] }): JSX.Element {
  return (
    <>
      {schedulers.filter(({ stale, error }) => stale || error).map((one) => (
        <p key={`${one.kind} ${one.name}`} class="notice" role="status">{spell(one)}</p>
      ))}
    </>
  );
}
