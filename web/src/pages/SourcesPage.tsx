import type { JSX } from "preact";
import { withQuery } from "../api";
import { ago, countWith, unknown } from "../format";
import { Badge, Link, Panel } from "../parts/Bits";
import { Choice, Field, Select, useValues } from "../parts/Filters";
import { type Column, Table } from "../parts/Table";
import { here, linkTo } from "../place";
import type { Source } from "../types";

function nodesCell({ name, node, nodes }: Source): JSX.Element | string {
  if (node) return <Link page="nodes" to={node} />;
  return nodes ? <a href={linkTo("nodes", "", { source: name })}>{countWith(nodes, "node")}</a> : unknown;
}

export const sourceColumns: Column<Source>[] = [
  { title: "Name", field: "name", fit: "name", firstOnPhone: true },
  { title: "Kind", field: "kind" },
  { title: "Status", field: "up", firstOnPhone: true,
    cell: ({ up, error }) => <Badge state={up ? "up" : error ? "down" : "starting"} /> },
  { title: "Nodes", field: "nodes", fit: "name", cell: nodesCell },
  { title: "Last read", field: "last_seen_at", cell: (source) => ago(source.last_seen_at) },
  { title: "Cause and fix", field: "error", fit: "prose", firstOnPhone: true },
];

export const keyOfSource = ({ kind, name }: Source): string => `${kind} ${name}`;

export function SourcesPage(): JSX.Element {
  const { up, kind, q } = here().query;
  const tools = (
    <>
      <Choice name="up" label="Status" choices={{ "": "All", false: "Down" }} />
      <Select name="kind" label="Kind" {...useValues("sources", "kind")} />
      <Field name="q" label="Name, node or cause" />
    </>
  );
  return (
    <Panel title="Sources" tools={tools}>
      <Table route={withQuery("sources?sort=up", { up, kind, q })} columns={sourceColumns} keyOf={keyOfSource}
        empty={up || kind || q ? "No source matches."
          : "None. The hub takes them from -H, --scrape-file, --slurm, --kube and --prometheus."} />
    </Panel>
  );
}
