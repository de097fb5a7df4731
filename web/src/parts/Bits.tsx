import type { ComponentChildren, JSX } from "preact";
import type { Live } from "../api";
import { percent, unknown } from "../format";
import { change, here, linkTo } from "../place";
import type { Maybe } from "../types";

interface Holder { children?: ComponentChildren }

export function Panel(props: Holder & { title: string; tools?: ComponentChildren }): JSX.Element {
  return (
    <section class="panel" aria-label={props.title}>
      <div class="panel-head"><h2>{props.title}</h2>{props.tools}</div>
      {props.children}
    </section>
  );
}

export function Stat(props: Holder & { name: string; value: string; part?: Maybe; alarm?: boolean }): JSX.Element {
  return (
    <div class="stat" role="group" aria-label={props.name}>
      <span class="quiet">{props.name}</span>
      <strong class={`${props.alarm ? "alarm" : ""} ${props.value.length > 11 ? "long" : ""}`}>{props.value}</strong>
      {props.part !== undefined && <Meter part={props.part} />}
      <span class="quiet">{props.children}</span>
    </div>
  );
}

export function Meter({ part }: { part: Maybe }): JSX.Element {
  return <span class="meter"><span style={{ width: `${100 * Math.min(1, part ?? 0)}%` }} /></span>;
}

export function Gauge({ part }: { part: Maybe }): JSX.Element {
  return <span class="gauge"><Meter part={part} />{percent(part)}</span>;
}

export function Badge({ state }: { state: string }): JSX.Element {
  return <span class={`badge ${state}`}>{state}</span>;
}

export function Link(props: Holder & { page: string; to: string | null | undefined }): JSX.Element {
  return props.to ? <a href={linkTo(props.page, props.to)}>{props.children ?? props.to}</a> : <>{unknown}</>;
}

/** What stands in for an answer that has not come. */
export function Waiting({ live }: { live: Live<unknown> }): JSX.Element {
  return <p class="empty">{live.problem?.message ?? "Loading…"}</p>;
}

/** A choice that is kept in the URL. The first is the usual one. */
export function Choice(props: { name: string; label: string; choices: Record<string, string> }): JSX.Element {
  const chosen = here().query[props.name] ?? Object.keys(props.choices)[0];
  return (
    <div class="choice" role="group" aria-label={props.label}>
      {Object.entries(props.choices).map(([value, text]) => (
        <button key={value} aria-pressed={value === chosen}
          onClick={() => change({ [props.name]: value, offset: null })}>{text}</button>
      ))}
    </div>
  );
}

export function Field({ name, label, type }: { name: string; label: string; type?: "number" }): JSX.Element {
  return (
    <input class="field" type={type ?? "text"} aria-label={label} placeholder={label} value={here().query[name] ?? ""}
      onInput={(event) => change({ [name]: event.currentTarget.value, offset: null })} />
  );
}
