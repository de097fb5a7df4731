import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { ask, type Parameters, refreshAll, useApi, withQuery } from "../api";
import { lasted, moment, number, unknown } from "../format";
import { Badge, Choice, Field, Link, Panel, Stat, Waiting } from "../parts/Bits";
import { type Column, Rows, Table } from "../parts/Table";
import { change, here, linkTo, period } from "../place";
import type { Finding, List } from "../types";

function Answer({ finding }: { finding: Finding }): JSX.Element {
  const [note, setNote] = useState("");
  const [problem, setProblem] = useState("");
  const send = (verb: string, seconds?: number) => (): void => {
    ask(`findings/${finding.id}/${verb}`, { note: note || null, seconds })
      .then(refreshAll, (error: Error) => setProblem(error.message));
  };
  return (
    <details class="answer">
      <summary>Respond</summary>
      <input aria-label="Note" placeholder="Note" value={note}
        onInput={(event) => setNote(event.currentTarget.value)} />
      {finding.acknowledged_at === null
        ? <button onClick={send("ack")}>Acknowledge</button>
        : <button onClick={send("unack")}>Take back</button>}
      {!finding.maintenance && (
        <button onClick={send("silence", finding.silenced ? 0 : 86_400)}>
          {finding.silenced ? "End the silence" : "Silence for a day"}
        </button>
      )}
      {finding.kind === "xid" && <button onClick={send("repaired")}>Repaired</button>}
      {problem && <p class="alarm" role="alert">{problem}</p>}
    </details>
  );
}

function Story({ finding }: { finding: Finding }): JSX.Element {
  const marks = [finding.times_before > 0 && `${finding.times_before} times before`,
    finding.maintenance ? "in maintenance" : finding.silenced && "silenced",
    finding.acknowledged_at !== null && "acknowledged", finding.note].filter(Boolean);
  return <><p>{finding.summary}</p><p class="quiet">{finding.action} <b>{marks.join(", ")}</b></p></>;
}

const brief: Column<Finding>[] = [
  { title: "Severity", cell: ({ id, state, severity }) =>
    <Link page="findings" to={id}><Badge state={state === "open" ? severity : state} /></Link> },
  { title: "Finding", field: "kind", wraps: true, cell: (finding) => <Story finding={finding} /> },
  { title: "Node", field: "node", cell: (finding) => <Link page="nodes" to={finding.node} /> },
  { title: "Job", field: "workload", cell: (finding) => <Link page="jobs" to={finding.workload} /> },
  { title: "Lasted", field: "since",
    cell: ({ since, closed_at }) => <span title={`Since ${moment(since)}`}>{lasted(since, closed_at)}</span> },
];

const full: Column<Finding>[] = [
  ...brief,
  { title: "User", cell: (finding) => <Link page="users" to={finding.users[0]} /> },
  { title: "Action", cell: (finding) =>
    finding.closed_at === null ? <Answer key={finding.id} finding={finding} /> : moment(finding.closed_at) },
];

export function TopFindings({ count }: { count: number }): JSX.Element {
  const { data } = useApi<List<Finding>>("findings?limit=3");
  return (
    <Panel title="Needs attention" tools={<a href={linkTo("findings")}>All {count}</a>}>
      <Rows columns={brief} items={data?.items ?? []} empty="Loading…" />
    </Panel>
  );
}

export function FindingsOf({ query }: { query: Parameters }): JSX.Element | null {
  const { data } = useApi<List<Finding>>(withQuery("findings", { ...query, limit: 20 }));
  if (!data?.total) return null;
  const title = data.total > data.items.length ? `Findings: ${data.items.length} of ${data.total}` : "Findings";
  return <Panel title={title}><Rows columns={full} items={data.items} empty="" /></Panel>;
}

/** Where the link in an alert, a message or a mail leads. */
export function FindingPage({ id }: { id: string }): JSX.Element {
  const live = useApi<List<Finding>>(withQuery("findings", { id, state: "all", from: 0 }));
  const finding = live.data?.items[0];
  if (!live.data) return <Waiting live={live} />;
  if (!finding) return <p class="empty">No finding has this id. It may be another hub's, or past the retention.</p>;
  return (
    <>
      <div class="stats">
        <Stat name="Kind" value={finding.kind}>{finding.gpu}</Stat>
        <Stat name="Since" value={moment(finding.since)} />
        <Stat name="Group" value={finding.group ?? unknown} />
        {Object.entries(finding.evidence).map(([name, value]) =>
          <Stat key={name} name={name.replaceAll("_", " ")} value={number(value)} />)}
      </div>
      <Panel title="Finding"><Rows columns={full} items={[finding]} empty="" /></Panel>
    </>
  );
}

const kinds = ["xid", "ecc", "row_remap", "thermal", "power_brake", "pcie", "nvlink", "fabric", "gpu_missing",
  "node_down", "monitor", "idle", "unused_gpus", "straggler", "hung", "oversized", "stray_process"];

export function FindingsPage(): JSX.Element {
  const { past, kind, q } = here().query;
  const route = withQuery("findings", { kind, q, ...(past && { state: "closed", ...period("30d") }) });
  const tools = (
    <>
      <Choice name="past" label="When" choices={{ "": "Open", yes: "Past" }} />
      <select aria-label="Kind" value={kind ?? ""}
        onChange={(event) => change({ kind: event.currentTarget.value, offset: null })}>
        <option value="">Any kind</option>
        {kinds.map((one) => <option key={one}>{one}</option>)}
      </select>
      <Field name="q" label="Node, GPU or job" />
    </>
  );
  return (
    <Panel title="Findings" tools={tools}>
      <Table route={route} columns={full} empty="Nothing here needs doing." />
    </Panel>
  );
}
