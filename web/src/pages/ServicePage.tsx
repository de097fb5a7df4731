import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { withQuery } from "../api";
import {
  brief, duration, type Format, hours, latency, model, money, moneyRate, number, percent, share, unknown,
} from "../format";
import { useApi } from "../live";
import { Answered, Badge, Facts, Gauge, Link, Panel, Stat } from "../parts/Bits";
import { Plot } from "../parts/Chart";
import { type Lines, stepsOf } from "../parts/lines";
import { PeriodHeading } from "../parts/Period";
import { ReplicaDay } from "../parts/ReplicaDay";
import { type Column, Rows } from "../parts/Table";
import { here, linkToChanged, period, week } from "../place";
import type { Maybe, Replica, ServiceCard, ServiceHour } from "../types";
import { FindingsOf } from "./FindingsPage";
import { needed, SideBySide } from "./ServicesPage";

const hourSeconds = 3600;

function stateOf({ read, asleep, role, quiet_seconds: quiet }: Replica): JSX.Element {
  if (!read) return <span class="badge down">not read</span>;
  if (asleep) return <Badge state="asleep" />;
  if (quiet !== null && quiet > 60) return <span class="badge idle">quiet for {duration(quiet)}</span>;
  return <span class="badge up">{role === "whole" ? "up" : role}</span>;
}

const replicaColumns: Column<Replica>[] = [
  { title: "Replica", field: "name", firstOnPhone: true },
  { title: "State", cell: stateOf, firstOnPhone: true },
  { title: "Nodes", fit: "name",
    cell: ({ nodes }) => (nodes.length ? nodes.map((node) => <p key={node}><Link page="nodes" to={node} /></p>) : unknown) },
  { title: "GPUs", field: "gpus", format: number },
  { title: "Running", field: "requests_running", format: number, firstOnPhone: true },
  { title: "Queue", field: "requests_waiting", format: number, firstOnPhone: true },
  { title: "Tokens a second", field: "generated_tokens_per_second", format: brief },
  { title: "KV cache", cell: (replica) => <Gauge part={replica.kv_cache_usage} /> },
];

type Drawn = Record<string, keyof ServiceHour>;

/** An hour that is not on record breaks the line. */
function linesOf(all: ServiceHour[], to: number, drawn: Drawn): Lines {
  const byStart = new Map(all.map((hour) => [hour.at, hour]));
  const steps = stepsOf({ step: hourSeconds, from: all[0]?.at ?? to, to: Math.min(to - 1, Date.now() / 1000) });
  const known = Object.entries(drawn).filter(([, field]) => steps.length > 1 && all.some((hour) => hour[field] !== null));
  const values = known.map(([, field]) => steps.map((at) => byStart.get(at)?.[field] ?? null));
  return { names: known.map(([name]) => name), latest: values.map((line) => line.at(-1) ?? null),
    data: [steps, ...values], more: 0 };
}

/** The sum of an hour that the period cuts would look like a fall, so a chart of sums has only whole hours. */
function wholeHours({ hours: all, from, to }: ServiceCard): [ServiceHour[], number] {
  const end = hourSeconds * Math.floor(Math.min(to, Date.now() / 1000) / hourSeconds);
  return [all.filter(({ at }) => at >= from && at < end), end];
}

interface HourlyProps { service: ServiceCard; drawn: Drawn; title: string; format: Format; sums?: boolean }

function Hourly({ service, drawn, sums, ...shown }: HourlyProps): JSX.Element {
  const data = useMemo(
    () => (sums ? linesOf(...wholeHours(service), drawn) : linesOf(service.hours, service.to, drawn)), [service]);
  return <Plot {...shown} live={{ data }} optional />;
}

function Summary({ service }: { service: ServiceCard }): JSX.Element {
  const others = service.models.filter((name) => name !== null && name !== service.model);
  const gpus = service.gpus !== null && number(service.gpus);
  return (
    <Panel title={service.model ?? "Its server names no model"} tools={<Badge state={service.running ? "running" : "ended"} />}>
      <Facts of={{
        Job: <Link page="jobs" to={service.workload}>{service.name}</Link>,
        Engine: service.engine,
        User: service.user && <Link page="users" to={service.user} />,
        Group: service.group && <Link page="groups" to={service.group} />,
        GPUs: [gpus, service.gpu_models.map(model).join(", ")].filter(Boolean).join(" × "),
        "Also serves": others.length > 0 &&
          others.map((name) => <p key={name}><a href={linkToChanged({ model: name })}>{name}</a></p>),
      }} />
    </Panel>
  );
}

/** Words about a figure, or none where it is not known: a dash does not read inside a sentence. */
const about = (value: Maybe, words: string): string | null => (value === null ? null : words);

function Figures({ service }: { service: ServiceCard }): JSX.Element {
  const { joules_per_token: joules, first_token_p50_seconds: median, most_requests_waiting: mostWaiting } = service;
  const counted = share(service.counted_gpu_seconds, service.gpu_seconds);
  const partly = counted !== null && counted < 0.99 && `counted for ${percent(counted)} of the time`;
  return (
    <div class="stats">
      <Stat name="Cost of a million tokens" value={moneyRate(service.cost_per_million_tokens)}>
        {[about(joules, `${brief(joules)} J a token`), partly].filter(Boolean).join(" · ")}
      </Stat>
      <Stat name="Tokens generated" value={brief(service.generated_tokens)}>
        {about(service.prompt_tokens, `${brief(service.prompt_tokens)} in prompts`)}
      </Stat>
      <Stat name="Cost" value={money(service.cost)}>
        {about(service.gpu_seconds, `${hours(service.gpu_seconds)} of GPU time`)}
      </Stat>
      <Stat name="First token, 95%" value={latency(service.first_token_p95_seconds)}>
        {about(median, `half within ${latency(median)}`)}
      </Stat>
      <Stat name="Queue now" value={number(service.requests_waiting)} alarm={Boolean(service.requests_waiting)}>
        {about(mostWaiting, `${number(mostWaiting)} at most in the period`)}
      </Stat>
      <Stat name="Replicas needed" value={needed(service)}>
        {service.running ? about(service.replicas, `it has ${number(service.replicas)} now`) : "it has ended"}
      </Stat>
    </div>
  );
}

/** Replicas mostly fail alike, so each cause is told once. */
function Unread({ replicas }: { replicas: Replica[] }): JSX.Element {
  const firsts = replicas.filter(({ error }, at) => error && replicas.findIndex((other) => other.error === error) === at);
  return <>{firsts.map(({ name, error }) => <p key={name} class="notice" role="status">{name} is not read: {error}</p>)}</>;
}

export function ServicePage({ id }: { id: string }): JSX.Element {
  const route = withQuery(`services/${encodeURIComponent(id)}`, { model: here().query.model, ...period(week) });
  const live = useApi<ServiceCard>(route, 10);
  return (
    <>
      <PeriodHeading title="In the period" usual="Last 7d" />
      <Answered live={live}>
        {(service) => (
          <>
            <Unread replicas={service.replica_list} />
            {service.cost_note && <p class="notice" role="status">{service.cost_note}</p>}
            <Summary service={service} />
            <Figures service={service} />
            <FindingsOf query={{ workloads: service.workload }} />
            {service.replicas_summary && (
              <Panel title="Replicas by the hour of the day">
                <p class="verdict">{service.replicas_summary}</p>
                {service.replicas_by_hour && <ReplicaDay hours={service.replicas_by_hour} />}
              </Panel>
            )}
            {service.replica_list.length > 0 && (
              <Panel title="Replicas now">
                <Rows columns={replicaColumns} items={service.replica_list} keyOf={({ name }) => name} />
              </Panel>
            )}
            <div class="charts">
              <Hourly service={service} title="Tokens in each hour" format={brief} sums
                drawn={{ Generated: "generated_tokens", "In prompts": "prompt_tokens" }} />
              <Hourly service={service} title="Cost of a million tokens" format={moneyRate}
                drawn={{ "": "cost_per_million_tokens" }} />
              <Hourly service={service} title="First token, 95%" format={latency} drawn={{ "": "first_token_p95_seconds" }} />
              <Hourly service={service} title="Requests at once" format={brief}
                drawn={{ Running: "requests_running", Waiting: "requests_waiting" }} />
              <Hourly service={service} title="KV cache in use" format={percent} drawn={{ "": "kv_cache_usage" }} />
              <Hourly service={service} title="Replicas" format={number} drawn={{ "": "replicas" }} />
            </div>
            {service.model !== null && <SideBySide of={service.model} />}
          </>
        )}
      </Answered>
    </>
  );
}
