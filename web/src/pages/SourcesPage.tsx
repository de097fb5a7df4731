import type { JSX } from "preact";
import { withQuery } from "../api";
import { lasted, unknown } from "../format";
import { Badge, Choice, Panel } from "../parts/Bits";
import { type Column, Table } from "../parts/Table";
import { here } from "../place";
import type { Source } from "../types";

const columns: Column<Source>[] = [
  { title: "Name", field: "name" },
  { title: "Kind", field: "kind" },
  { title: "Status", field: "up", cell: ({ up, error }) => <Badge state={up ? "up" : error ? "down" : "starting"} /> },
  { title: "Last read", field: "last_seen_at",
    cell: ({ last_seen_at: at }) => (at === null ? unknown : `${lasted(at, null)} ago`) },
  { title: "Cause and fix", field: "error", wraps: true },
];

export function SourcesPage(): JSX.Element {
  return (
    <Panel title="Sources" tools={<Choice name="up" label="Status" choices={{ "": "All", false: "Down" }} />}>
      <Table route={withQuery("sources?sort=up", { up: here().query.up })} columns={columns}
        empty="None. The hub takes them from -H, --scrape-file, --slurm, --kube and --prometheus." />
    </Panel>
  );
}
