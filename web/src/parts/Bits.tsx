import type { ComponentChildren, JSX } from "preact";
import type { Parameters } from "../api";
import { ago, day, percent, spellTime, unknown } from "../format";
import type { Live } from "../live";
import { linkTo } from "../place";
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
      <strong class={`${props.alarm ? "alarm" : ""} ${props.value.length > 10 ? "long" : ""}`}>{props.value}</strong>
      {props.part !== undefined && <Meter part={props.part} />}
      <span class="quiet">{props.children}</span>
    </div>
  );
}

/** Names and values. One with no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(of).map(([name, value]) =>
        Boolean(value) && value !== unknown && <div key={name}><dt class="quiet">{name}</dt><dd>{value}</dd></div>)}
    </dl>
  );
}

/** An empty bar would read as 0, so an unknown part has none. */
export function Meter({ part }: { part: Maybe }): JSX.Element {
  return (
    <span class={part === null ? "meter absent" : "meter"}><span style={{ width: `${100 * Math.min(1, part ?? 0)}%` }} /></span>
  );
}

export function Gauge({ part }: { part: Maybe }): JSX.Element {
  return <span class="gauge"><Meter part={part} />{percent(part)}</span>;
}

/** In a narrow column it breaks after the day, and nowhere else. */
export function When({ at }: { at: Maybe }): JSX.Element {
  return at === null ? <>{unknown}</> : <time><span>{day(at)}</span> <span>{spellTime(at, { timeStyle: "short" })}</span></time>;
}

export function Badge({ state }: { state: string }): JSX.Element {
  return <span class={`badge ${state}`}>{state}</span>;
}

export function Link(props: Holder & { page: string; to: string | null | undefined; query?: Parameters }): JSX.Element {
  return props.to ? <a href={linkTo(props.page, props.to, props.query)}>{props.children ?? props.to}</a> : <>{unknown}</>;
}

/** The hub puts a command between backticks. */
export function Advice({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</>;
}

export function Problem({ text }: { text: string }): JSX.Element | null {
  return text ? <p class="alarm" role="alert"><Advice text={text} /></p> : null;
}

/** What stands in for an answer that has not come. */
export function Waiting({ live }: { live: Live<unknown> }): JSX.Element {
  return <p class="empty">{live.problem?.message ?? "Loading…"}</p>;
}

export const asOf = (at: number): string => `as of ${spellTime(at, { timeStyle: "medium" })}, ${ago(at)}`;

/** Marks an answer that could not be renewed. */
export function Age({ live: { at, problem } }: { live: Live<unknown> }): JSX.Element | null {
  return problem && at ? <p class="age">Shown {asOf(at)}. {problem.message}</p> : null;
}

export function Answered<T>(props: { live: Live<T>; children: (data: T) => ComponentChildren }): JSX.Element {
  const { live, children } = props;
  return live.data ? <><Age live={live} />{children(live.data)}</> : <Waiting live={live} />;
}
