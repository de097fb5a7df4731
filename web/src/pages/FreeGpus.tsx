import type { JSX } from "preact";
import { withQuery } from "../api";
import { bytes, countWith, gib, model, moment, number, unknown } from "../format";
import { useApi } from "../live";
import { Answered, Link, Panel } from "../parts/Bits";
import { Field, OfferingField } from "../parts/Filters";
import { Places } from "../parts/Places";
import { type Column, Rows } from "../parts/Table";
import { here } from "../place";
import type { FreeAnswer, NearMiss, Offer, SickNode, SilentScheduler } from "../types";

const mostShown = 10;
/** The hub's limits. */
const most = { gpus: 256, nodes: 16_384 };

const where: Column<Offer | NearMiss>[] = [
  { title: "Node", fit: "name", firstOnPhone: true,
    cell: (row) => <span class="unabridged"><Link page="nodes" to={row.node} /></span> },
  { title: "Model", fit: "name", cell: (row) => `${model(row.model)} ${row.mig_profile ?? ""}` },
  { title: "Free", field: "gpus_free", format: number, firstOnPhone: true },
  { title: "Unused on each", field: "memory_unused_bytes", format: bytes },
];

const offerColumns: Column<Offer>[] = [...where,
  { title: "How to get them", fit: "prose", firstOnPhone: true, cell: ({ scheduler, ask_for, indexes, warning }) => (
    <>{scheduler ? <>Ask {scheduler}: <code>{ask_for}</code></> : `GPU ${indexes.map((one) => one ?? unknown).join(", ")}`}
      {warning && <span class="alarm"> But {warning}.</span>}</>) }];

const placeColumn: Column<Offer> = { title: "Places", fit: "prose", cell: ({ places }) => <Places names={places} /> };

const nearColumns: Column<NearMiss>[] = [...where,
  { title: "Idle holders in the way", fit: "prose", firstOnPhone: true, cell: ({ idle_holders: holders }) => (holders.length
    ? holders.map(({ workload, name, user, gpus }) => (
      <p key={workload} class="quiet"><Link page="jobs" to={workload}>{name}</Link>{user && ` of ${user}`},
        on {countWith(gpus, "GPU")}</p>))
    : "None") }];

const keyOf = (row: Offer | NearMiss): string => [row.node, row.model, row.mig_profile].join();

const warnedLast = (a: Offer, b: Offer): number => Number(Boolean(a.warning)) - Number(Boolean(b.warning));

const schedulerNames: Record<string, string> = { slurm: "Slurm", kubernetes: "Kubernetes" };

function Silence({ scheduler, cluster, answered_at }: SilentScheduler): JSX.Element {
  const name = `${schedulerNames[scheduler] ?? "A scheduler"}${cluster ? ` (${cluster})` : ""}`;
  return (
    <p class="alarm">
      {name} is silent, so which of its GPUs are free is not known.{" "}
      {answered_at === null ? "It has not answered yet." : `Its last answer: ${moment(answered_at)}.`}
    </p>
  );
}

function OutOfUse({ node, gpus, fault }: SickNode): JSX.Element {
  return <p class="quiet">A fault keeps {countWith(gpus, "GPU")} on <Link page="nodes" to={node} /> out of use: {fault}.</p>;
}

function Together({ items, nearest, together, reason }: FreeAnswer): JSX.Element {
  const columns = items.some(({ places }) => places.length) ? [...offerColumns, placeColumn] : offerColumns;
  return (
    <>
      <p class={items.length ? "" : "empty"}>
        {together?.summary}{reason && ` ${reason}`}{nearest.length > 0 && " These are the nearest of the others."}
      </p>
      {together?.ask_for && <p>Ask Slurm for them with <code>{together.ask_for}</code></p>}
      {items.length > 0 && <Rows columns={columns} items={items} keyOf={keyOf} />}
      {nearest.length > 0 && <Rows columns={nearColumns} items={nearest} keyOf={keyOf} />}
    </>
  );
}

function Fits({ items, total, nearest, silent_schedulers: silent, reason }: FreeAnswer): JSX.Element | null {
  if (total) {
    return (
      <>
        <Rows columns={offerColumns} items={[...items].sort(warnedLast)} keyOf={keyOf} />
        {total > items.length && <p class="quiet">The {items.length} tightest fits of {number(total)}.</p>}
      </>
    );
  }
  if (silent.length && !nearest.length) return null;
  return (
    <>
      <p class="empty">
        Nothing fits {silent.length ? "elsewhere" : "now"}.{nearest.length > 0 && " These are nearest."}
        {reason && <><br />{reason}</>}
      </p>
      {nearest.length > 0 && <Rows columns={nearColumns} items={nearest} keyOf={keyOf} />}
    </>
  );
}

function Answer({ route }: { route: string }): JSX.Element {
  return (
    <Answered live={useApi<FreeAnswer>(route)}>
      {(answer) => (
        <>
          {answer.silent_schedulers.map((silent) => <Silence key={[silent.scheduler, silent.cluster].join()} {...silent} />)}
          {answer.together ? <Together {...answer} /> : <Fits {...answer} />}
          {answer.sick_nodes.slice(0, mostShown).map((sick) => <OutOfUse key={sick.node} {...sick} />)}
        </>
      )}
    </Answered>
  );
}

function countProblem(text: string, what: "GPUs on one node" | "nodes", limit: number): string | undefined {
  const count = Number(text);
  if (!text || (Number.isInteger(count) && count >= 1 && count <= limit)) return undefined;
  return count > limit ? `Ask for at most ${number(limit)} ${what}.` : `Give the ${what} as a whole number, 1 or more.`;
}

function memoryProblem(text: string): string | undefined {
  const size = Number(text);
  return Number.isFinite(size * gib) && size >= 0 ? undefined : "Give the memory as a number of GiB, 0 or more.";
}

export function FreeGpusPanel({ usualGpus }: { usualGpus?: number }): JSX.Element {
  const { need_gpus: gpus = String(usualGpus ?? ""), need_gib: memory = "", need_model: words, need_nodes: nodes = "" } =
    here().query;
  const problems = { gpus: countProblem(gpus, "GPUs on one node", most.gpus), nodes: countProblem(nodes, "nodes", most.nodes),
    memory: memoryProblem(memory) };
  const said = Object.values(problems).filter(Boolean).join(" ");
  const problemOf = (field: keyof typeof problems): string | undefined => problems[field] && "need-problem";
  // Less a rounding's worth, so that a size which is copied from the table finds its node.
  const memory_bytes = memory && Math.round(Math.max(0, Number(memory) - 0.05) * gib);
  const route = withQuery("free", { gpus: gpus && Number(gpus), nodes: nodes && Number(nodes), memory_bytes, model: words,
    limit: Number(nodes) > 1 ? Number(nodes) : mostShown });
  const tools = (
    <>
      <Field name="need_gpus" label="How many" type="number" problem={problemOf("gpus")} />
      <Field name="need_nodes" label="On each of N nodes" type="number" problem={problemOf("nodes")} />
      <Field name="need_gib" label="GiB unused" type="number" problem={problemOf("memory")} />
      <OfferingField route="nodes" name="need_model" field="model" label="Of which kind" takesWords />
    </>
  );
  return (
    <Panel title="Where can I run now?" tools={tools}>
      {said ? <p id="need-problem" class="alarm" role="alert">{said}</p>
        : gpus || nodes || memory || words ? <Answer route={route} />
          : <p class="quiet">Say what you need, to see where it is free and healthy.</p>}
    </Panel>
  );
}
