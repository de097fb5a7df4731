import type { JSX } from "preact";
import { type Parameters, withQuery } from "../api";
import { countWith, lasted, moment } from "../format";
import { mayAnswer } from "../me";
import { Advice, Badge, Link, Panel, When } from "../parts/Bits";
import { Choice, ClusterFilter, Field, Select, useValues } from "../parts/Filters";
import { Range } from "../parts/Period";
import { RespondToFinding } from "../parts/Respond";
import { type Column, type Paged, PagedRows, Table, usePaged } from "../parts/Table";
import { here, period } from "../place";
import type { Answer, Answerable, Finding, List, Maybe } from "../types";

export function marksOf(finding: Finding): string {
  const latest = (how: string): Answer | undefined => finding.answers.filter((answer) => answer.how === how).at(-1);
  const signed = (how: string): string => (latest(how)?.by ? `${how} by ${latest(how)?.by}` : how);
  return [finding.closed_at !== null && (latest("repaired") ? signed("repaired") : "closed"),
    finding.times_before > 0 && `${countWith(finding.times_before, "time")} before`,
    finding.maintenance ? "in maintenance" : finding.silenced && `${signed("silenced")} until ${moment(finding.silenced_until)}`,
    finding.acknowledged_at !== null && signed("acknowledged"), finding.note].filter(Boolean).join(", ");
}

export const severityOf = ({ severity }: Answerable): JSX.Element => <Badge state={severity} />;

/** Only a list with something closed in it gets the column. */
export function withClosing<T extends { closed_at: Maybe }>(columns: Column<T>[], isWanted: boolean): Column<T>[] {
  const closed: Column<T> = { title: "Closed", field: "closed_at", fit: "date", cell: (item) => <When at={item.closed_at} /> };
  return isWanted ? [...columns, closed] : columns;
}

/** What an empty list of findings or incidents says. `answered` counts the matches that are listed below it. */
export function whyEmpty(isPast: boolean, isFiltered: boolean, answered: number | undefined): string {
  if (!isFiltered) return isPast ? "None closed in this period." : "Nothing here needs doing.";
  return isPast || answered === 0 ? "None matches. Loosen the filters." : "No unanswered one matches.";
}

export const remedies: Record<string, string> = {
  none: "None", watch: "Have a look", ask_owner: "Up to the owner", restart_job: "Restart the job", reset_gpu: "Reset the GPU",
  reboot: "Reboot", drain: "Drain", replace: "Replace", check_place: "Check the place", check_monitor: "Check the monitor",
};

const columns: Column<Finding>[] = [
  { title: "Severity", firstOnPhone: true, cell: severityOf },
  { title: "Finding", field: "kind", fit: "prose", firstOnPhone: true, cell: (finding) => (
    <>
      <p><Link page="findings" to={finding.id}>{finding.summary}</Link></p>
      <p class="quiet"><Advice text={finding.action} /> <b>{marksOf(finding)}</b></p>
      {finding.closed_at === null && mayAnswer(finding) &&
        <details><summary>Respond</summary><RespondToFinding finding={finding} /></details>}
    </>
  ) },
  { title: "Node", field: "node", fit: "name",
    cell: (finding) => <Link page="nodes" to={finding.node} query={{ gpu: finding.gpu }} /> },
  { title: "Job", field: "workload", fit: "name",
    cell: (finding) => <Link page="jobs" to={finding.workload} query={{ at: finding.since }}>{finding.workload_names[0]}</Link> },
  { title: "User", fit: "name", cell: (finding) => <Link page="users" to={finding.users[0]} /> },
  { title: "Since", field: "since", fit: "date", cell: ({ since }) => <When at={since} /> },
  { title: "Lasted", cell: ({ since, closed_at }) => lasted(since, closed_at) },
];

const keyOf = ({ id }: Finding): string => id;

const useFindings = (query: Parameters): Paged<List<Finding>> => usePaged(withQuery("findings", query), { name: "f", size: 20 });

/** Left out where there are none. */
function Some({ title, paged }: { title: string; paged: Paged<List<Finding>> }): JSX.Element | null {
  const isTurning = !paged.live.data && (paged.sort !== undefined || paged.offset > 0);
  if (!paged.live.data?.total && !isTurning) return null;
  const hasClosed = paged.live.data?.items.some(({ closed_at }) => closed_at !== null) ?? false;
  const shape = { columns: withClosing(columns, hasClosed), keyOf };
  return <Panel title={title}><PagedRows {...shape} paged={paged} empty="" /></Panel>;
}

export function FindingsOf({ query, title = "Findings" }: { query: Parameters; title?: string }): JSX.Element | null {
  return <Some title={title} paged={useFindings(query)} />;
}

export function FindingsPage(): JSX.Element {
  const { past, kind, severity, q, cluster } = here().query;
  const scope = past ? { state: "closed", ...period({ since: "30d" }) } : {};
  const filters = { kind, severity, q, cluster };
  const answered = useFindings({ ...filters, answered: "true" });
  const tools = (
    <>
      <Choice name="past" label="When" choices={{ "": "Open", yes: "Past" }} />
      {past && <Range usual="Last 30d" />}
      <ClusterFilter />
      <Select name="severity" label="Severity" values={["critical", "warning", "info"]} />
      <Select name="kind" label="Kind" {...useValues(withQuery("findings", scope), "kind")} />
      <Field name="q" label="Node, job or user" />
    </>
  );
  return (
    <>
      <Panel title="Findings" tools={tools}>
        <Table columns={withClosing(columns, Boolean(past))} keyOf={keyOf}
          route={withQuery("findings", { ...scope, ...filters, answered: past ? null : "false" })}
          empty={whyEmpty(Boolean(past), Object.values(filters).some(Boolean), answered.live.data?.total)} />
      </Panel>
      {!past && <Some title="Answered, and still open" paged={answered} />}
    </>
  );
}
