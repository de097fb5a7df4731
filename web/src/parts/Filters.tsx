/** Controls whose value is kept in the URL.
 *
 * A text filter finds what is typed as a part of a value, and between double quotes as the whole of one. The hub reads the
 * quotes, in `search`, `q` and `FIELD.has`. A value that is picked from a list, or that a link counted, is put in them. */
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { askUnless, type Parameters, withQuery } from "../api";
import { here, refine } from "../place";
import type { List } from "../types";

/** As the report names time that has no user or group. */
export const isNobody = (name: string): boolean => /^\(no \w+\)$/.test(name);

/** What was typed, as an API filter's values. With a `separator`, any of several. */
export function typed(name: string, separator?: string): string[] {
  const text = here().query[name] ?? "";
  const values = (separator ? text.split(separator) : [text]).map((value) => value.trim()).filter(Boolean);
  return values.map((value) => (isNobody(value.replaceAll('"', "")) ? "" : value));
}

export const quoted = (value: string): string => `"${value}"`;

/** For a `linked` field: a link's `user=lab` is exact, and what is typed is kept as `user.has`. */
export const linkedOrTyped = (name: string, separator?: string): Parameters =>
  ({ [name]: typed(name, separator), [`${name}.has`]: typed(`${name}.has`, separator) });

/** Once a control is filled, its label stands on its edge. */
function Labelled(props: { label: string; isFilled: boolean; children: ComponentChildren }): JSX.Element {
  return <span class="labelled" data-label={props.isFilled ? props.label : undefined}>{props.children}</span>;
}

interface Opening { onFocus?: () => void; onPointerDown?: () => void; onBlur?: () => void }
/** With no values, a `note` says why. */
interface Offer { values: string[]; note?: string; opening: Opening }

/** The `member` of each item at `route`. That may read the whole store, so it is asked for only when a list is opened. */
export function useOffer(route: string, member = "value"): Offer {
  const [isOpen, setOpen] = useState(false);
  const [got, setGot] = useState<{ route: string; values: string[]; note?: string }>();
  useEffect(() => {
    if (!isOpen) return;
    const asking = new AbortController();
    askUnless<List<Record<string, string | null>>>(asking.signal, route).then(
      ({ items }) => setGot({ route, values: items.flatMap((item) => item[member] ?? []) }),
      () => asking.signal.aborted || setGot({ route, values: [], note: "Could not be listed" }));
    return () => asking.abort();
  }, [isOpen, route]);
  const open = (): void => setOpen(true);
  return { ...(got?.route === route ? got : { values: [], note: isOpen ? "Loading…" : undefined }),
    opening: { onFocus: open, onPointerDown: open, onBlur: () => setOpen(false) } };
}

/** The values that a field has in a list. */
export const useValues = (route: string, field: string): Offer => useOffer(withQuery(route, { values: field }));

/** The first is the usual one. */
export function Choice(props: { name: string; label: string; choices: Record<string, string> }): JSX.Element {
  const chosen = here().query[props.name] ?? Object.keys(props.choices)[0];
  return (
    <div class="choice" role="group" aria-label={props.label}>
      {Object.entries(props.choices).map(([value, text]) => (
        <button key={value} aria-pressed={value === chosen} onClick={() => refine({ [props.name]: value })}>{text}</button>
      ))}
    </div>
  );
}

interface SelectProps { name: string; label: string; values: readonly string[]; note?: string; opening?: Opening }

export function Select({ name, label, values, note, opening }: SelectProps): JSX.Element {
  const chosen = here().query[name] ?? "";
  return (
    <Labelled label={label} isFilled={chosen !== ""}>
      <select aria-label={label} value={chosen} {...opening} onChange={(event) => refine({ [name]: event.currentTarget.value })}>
        <option value="">Any {label.toLowerCase()}</option>
        {[...new Set([...values, chosen])].filter(Boolean).map((value) => <option key={value}>{value}</option>)}
        {note && <option disabled>{note}</option>}
      </select>
    </Labelled>
  );
}

interface FieldProps {
  name: string; label: string; type?: "number"; list?: string; opening?: Opening;
  linked?: boolean; // see `linkedOrTyped`
  separator?: string; // between a link's several values
  takesWords?: boolean; // it is no filter of a list, so quotes mean nothing
  problem?: string; // the id of what says why its value cannot be used
}

/** A pick from a datalist is no keystroke: browsers send it with no `inputType`, or as a replacement. */
const isPick = (event: Event): boolean =>
  !(event instanceof InputEvent) || ["", "insertReplacementText"].includes(event.inputType);

export function Field(props: FieldProps & { offered?: string[] }): JSX.Element {
  const { name, label, type, list, opening, linked, separator, takesWords, problem, offered } = props;
  const { query } = here();
  const own = query[name] ?? "";
  const ofLink = (separator ? own.split(separator) : [own]).filter(Boolean).map(quoted).join(separator);
  const value = linked ? query[`${name}.has`] ?? ofLink : own;
  const isFilter = !type && !takesWords;
  function take(event: JSX.TargetedEvent<HTMLInputElement>): void {
    const text = event.currentTarget.value;
    const meant = isFilter && isPick(event) && offered?.includes(text) ? quoted(text) : text;
    refine(linked ? { [name]: null, [`${name}.has`]: meant } : { [name]: meant });
  }
  return (
    <Labelled label={label} isFilled={value !== ""}>
      <input class="field" type={type ?? "text"} aria-label={label} placeholder={label} list={list} autocomplete="off"
        title={isFilter ? "Type any part, or the whole in double quotes." : undefined} {...opening}
        aria-invalid={Boolean(problem)} aria-describedby={problem} value={value} onInput={take} />
    </Labelled>
  );
}

/** It offers the values that its `field` has in the list at `route`. */
export function OfferingField(props: FieldProps & { route: string; field?: string }): JSX.Element {
  const { values, opening } = useValues(props.route, props.field ?? props.name);
  const id = `values-of-${props.name}`;
  return (
    <>
      <Field {...props} list={id} opening={opening} offered={values} />
      <datalist id={id}>{values.map((value) => <option key={value} value={value} />)}</datalist>
    </>
  );
}

/** A filter that came with a link, and has no control of its own. */
export function Chip({ name }: { name: string }): JSX.Element | null {
  const value = here().query[name];
  if (!value) return null;
  return <button class="chip" title="Drop this filter" onClick={() => refine({ [name]: null })}>{name}: {value} ×</button>;
}

let clusters: string[] = [];
export const setClusters = (names: string[]): void => void (clusters = names);
export const hasClusters = (): boolean => clusters.length > 1;

export const ClusterFilter = (): JSX.Element | null =>
  hasClusters() || here().query.cluster ? <Select name="cluster" label="Cluster" values={clusters} /> : null;
