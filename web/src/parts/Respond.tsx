import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { requireYes, useAction } from "../action";
import { ask } from "../api";
import { isAdmin, isNamed } from "../me";
import type { Answerable, Finding } from "../types";
import { Advice, Problem } from "./Bits";

const silences = { "1 hour": 1, "4 hours": 4, "1 day": 24, "3 days": 72, "1 week": 168, "30 days": 720 };
const nameKey = "gpusight-name";
/** By id, so that a note outlasts its row's move to another page. */
const drafts = new Map<string, string>();

interface Props { to: "findings" | "incidents"; subject: Answerable & { summary: string }; isRepairable: boolean }

interface Outcome { done: string; warning?: string | null }

const doneMilliseconds = 4000;

/** It stands apart from the form, which is gone once its subject has closed or moved. */
export function AnswerOutcome(): JSX.Element {
  const [outcome, setOutcome] = useState<Outcome>();
  useEffect(() => {
    const show = (event: Event): void => setOutcome((event as CustomEvent<Outcome>).detail);
    window.addEventListener("answered", show);
    return () => window.removeEventListener("answered", show);
  }, []);
  useEffect(() => {
    if (outcome?.warning) return window.scrollTo(0, 0);
    const timer = window.setTimeout(() => setOutcome(undefined), doneMilliseconds);
    return () => window.clearTimeout(timer);
  }, [outcome]);
  return outcome?.warning ? <p class="notice" role="alert">Warning: <Advice text={outcome.warning} /></p>
    : <p class="done" aria-live="polite">{outcome?.done}</p>;
}

const repairQuestion = ({ to, subject }: Props): string =>
  `Mark this as repaired?\n\n${subject.summary}\n\nThat closes ${to === "incidents" ? "its findings" : "the finding"}, ` +
  "and cannot be undone. GPUs that it took out of use come back, unless the next reading still shows the fault. " +
  "Then a new finding opens.";

/** Enter acknowledges, unless a silence's length or end has been chosen. */
export function Respond(props: Props): JSX.Element {
  const { id, silenced, acknowledged_at, maintenance } = props.subject;
  const { run, problem } = useAction();
  const form = useRef<HTMLFormElement>(null);
  // A silence has a length or an end, never both: choosing one drops the other.
  const [chosen, setChosen] = useState<"length" | "end">();
  const field = (name: string): HTMLInputElement => form.current?.elements.namedItem(name) as HTMLInputElement;

  async function send(verb: string, done: string, length: object = {}): Promise<void> {
    const by = isNamed() ? undefined : field("by").value;
    const note = field("note");
    if (by !== undefined) localStorage.setItem(nameKey, by);
    const { warning } = await ask<{ warning?: string | null }>(`${props.to}/${id}/${verb}`,
      { by, note: note.value || null, ...length });
    window.dispatchEvent(new CustomEvent("answered", { detail: { warning, done } }));
    drafts.delete(id);
    note.value = "";
  }
  async function sendSilence(): Promise<void> {
    const until = field("until");
    if (until.validity.badInput) throw new Error("Nothing was silenced. Give the end a whole date and a time, or clear it.");
    if (new Date(until.value).getTime() <= Date.now()) throw new Error("Nothing was silenced, because that time has passed.");
    await send("silence", "Silenced.",
      until.value ? { until: new Date(until.value).getTime() / 1000 } : { seconds: 3600 * Number(field("hours").value) });
    until.value = "";
    setChosen(undefined);
  }
  const sendAcknowledgement = (): Promise<void> => send("ack", "Acknowledged.");
  const acknowledge = (): void => run("acknowledge", sendAcknowledgement);
  const silence = (): void => run("silence", sendSilence);
  const takeBack = (): void => run("take back", () => send("unack", "Taken back."));
  const endSilence = (): void => run("end", () => send("silence", "The silence has ended.", { seconds: 0 }));
  const repair = (): void => run("repair", async () => {
    requireYes(repairQuestion(props));
    await send("repaired", "Marked as repaired.");
  });
  function submit(event: Event): void {
    event.preventDefault();
    const isSilence = !maintenance && (chosen || field("until").validity.badInput || document.activeElement === field("until"));
    // One name for both, since a silence clears the form, and a second Enter would then acknowledge.
    run("enter", isSilence ? sendSilence : sendAcknowledgement);
  }
  function chooseLength(): void {
    field("until").value = "";
    setChosen("length");
  }
  const button = (text: string, act: () => void): JSX.Element => <button type="button" onClick={act}>{text}</button>;
  return (
    <form ref={form} class="respond" onSubmit={submit} noValidate>
      <button hidden />
      <input name="note" aria-label="Note" placeholder="Note" autocomplete="off" defaultValue={drafts.get(id)}
        onInput={(event) => drafts.set(id, event.currentTarget.value)} />
      {!isNamed() &&
        <input name="by" aria-label="Your name" placeholder="Your name" defaultValue={localStorage.getItem(nameKey) ?? ""} />}
      {button(acknowledged_at === null ? "Acknowledge" : "Save the note", acknowledge)}
      {acknowledged_at !== null && button("Take back", takeBack)}
      {!maintenance && (
        <span class="silence">
          {button(chosen === "end" ? "Silence until then" : "Silence for", silence)}
          <select name="hours" aria-label="Length of the silence" onChange={chooseLength}
            value={chosen === "end" ? "" : chosen ? undefined : 1}>
            <option value="" hidden>a length</option>
            {Object.entries(silences).map(([text, hours]) => <option key={text} value={hours}>{text}</option>)}
          </select>
          <label>
            or until{" "}
            <input name="until" type="datetime-local"
              onInput={(event) => setChosen(event.currentTarget.value ? "end" : undefined)} />
          </label>
        </span>
      )}
      {silenced && !maintenance && button("End the silence", endSilence)}
      {isAdmin() && props.isRepairable && button("Repaired", repair)}
      <Problem text={problem} />
    </form>
  );
}

export function RespondToFinding({ finding }: { finding: Finding }): JSX.Element {
  const isRepairable = ["xid", "reset", "gpu_missing", "repeat_offender", "slow_gpu"].includes(finding.kind);
  return <Respond to="findings" subject={finding} isRepairable={isRepairable} />;
}
