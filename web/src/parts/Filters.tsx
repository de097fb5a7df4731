/** Controls whose value is kept in the URL. */
import type { JSX } from "preact";
import { withQuery } from "../api";
import { useApi } from "../live";
import { here, refine } from "../place";
import type { List } from "../types";

/** As the report names time that has no user or group. */
export const isNobody = (name: string): boolean => /^\(no \w+\)$/.test(name);

/** What was typed, as an API filter's values. With a `separator`, any of several. */
export function typed(name: string, separator?: string): string[] {
  const text = here().query[name] ?? "";
  const values = (separator ? text.split(separator) : [text]).map((value) => value.trim()).filter(Boolean);
  return values.map((value) => (isNobody(value) ? "" : value));
}

/** The values that a field has in a list. */
export function useValues(route: string, field: string): string[] {
  const { data } = useApi<List<{ value: string | null }>>(withQuery(route, { values: field }), 30);
  return data?.items.flatMap(({ value }) => value ?? []) ?? [];
}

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

export function Select({ name, label, values }: { name: string; label: string; values: readonly string[] }): JSX.Element {
  const chosen = here().query[name] ?? "";
  return (
    <select aria-label={label} value={chosen} onChange={(event) => refine({ [name]: event.currentTarget.value })}>
      <option value="">Any {label.toLowerCase()}</option>
      {[...new Set([...values, chosen])].filter(Boolean).map((value) => <option key={value}>{value}</option>)}
    </select>
  );
}

interface FieldProps { name: string; label: string; type?: "number"; list?: string }

export function Field({ name, label, type, list }: FieldProps): JSX.Element {
  return (
    <input class="field" type={type ?? "text"} aria-label={label} placeholder={label} list={list} autocomplete="off"
      value={here().query[name] ?? ""} onInput={(event) => refine({ [name]: event.currentTarget.value })} />
  );
}

/** It offers the values that its `field` has in the list at `route`. */
export function OfferingField(props: FieldProps & { route: string; field?: string }): JSX.Element {
  const values = useValues(props.route, props.field ?? props.name);
  const id = `values-of-${props.name}`;
  return (
    <>
      <Field {...props} list={id} />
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
