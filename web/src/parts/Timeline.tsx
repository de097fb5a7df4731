/** What happened to a job or a node: as a table, and as marks for its charts. */
import type { JSX } from "preact";
import { type Parameters, withQuery } from "../api";
import { useApi } from "../live";
import type { List, TimelineEvent } from "../types";
import { Link, Panel, When } from "./Bits";
import type { Mark } from "./Chart";
import { type Column, Table } from "./Table";

const mostMarks = 100;

function story({ at, finding, workload, kind, summary }: TimelineEvent): JSX.Element | string {
  if (finding) return <Link page="findings" to={finding}>{summary}</Link>;
  return kind.startsWith("job_") ? <Link page="jobs" to={workload} query={{ at }}>{summary}</Link> : summary;
}

const columns: Column<TimelineEvent>[] = [
  { title: "When", field: "at", fit: "date", firstOnPhone: true, cell: ({ at }) => <When at={at} /> },
  { title: "Kind", field: "kind", cell: ({ kind }) => kind.replace("_", " ") },
  { title: "Node", field: "node", fit: "name", cell: ({ node }) => <Link page="nodes" to={node} /> },
  { title: "What", fit: "prose", firstOnPhone: true, cell: story },
];

export function useMarks(of: Parameters): Mark[] {
  const { data } = useApi<List<TimelineEvent>>(withQuery("events", { ...of, fields: "at,kind", limit: mostMarks }), 10);
  return data?.items.map(({ at, kind }) => ({ at, isAlarm: kind === "finding_opened" })) ?? [];
}

export function Timeline({ of }: { of: Parameters }): JSX.Element {
  return (
    <Panel title="Events" tools={<span class="quiet">The latest {mostMarks} are lines on the charts; a finding's is red.</span>}>
      <Table name="e" size={10} seconds={10} route={withQuery("events", of)} columns={columns} empty="None in this period."
        keyOf={({ at, kind, summary, finding, workload }) => [at, kind, finding ?? workload ?? summary].join(" ")} />
    </Panel>
  );
}
