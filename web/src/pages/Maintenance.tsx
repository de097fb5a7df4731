import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { ask, send } from "../api";
import { moment } from "../format";
import { refreshAll, useApi } from "../live";
import { isAdmin } from "../me";
import { Age, Panel } from "../parts/Bits";
import { type Column, Rows } from "../parts/Table";
import type { List, Maintenance } from "../types";

interface Planned { unknown_nodes: string[]; warning?: string }

const lengths = ["30m", "1h", "2h", "4h", "8h", "1d", "3d", "7d"];
const mostNamed = 8;

const spellNodes = ({ nodes }: Maintenance): string =>
  nodes.slice(0, mostNamed).join(", ") + (nodes.length > mostNamed ? ` and ${nodes.length - mostNamed} more` : "");

const warningOf = ({ unknown_nodes, warning }: Planned): string =>
  warning ?? (unknown_nodes.length > 0 ? `Planned, but the hub has no node named ${unknown_nodes.join(", ")}.` : "");

/** On a node's page, it has that node's windows alone. */
export function MaintenancePanel(props: { node?: string; inForce?: string | null }): JSX.Element | null {
  const { node, inForce } = props;
  const live = useApi<List<Maintenance>>("maintenance");
  const [problem, setProblem] = useState("");
  const windows = live.data?.items.filter(({ id, nodes }) => !node || id === inForce || nodes.includes(node)) ?? [];
  function act(done: Promise<string>): void {
    void done.catch((error: Error) => error.message).then(setProblem).then(refreshAll);
  }
  function plan(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const { from, ...rest } = Object.fromEntries(new FormData(event.currentTarget));
    const start = from ? new Date(String(from)).getTime() / 1000 : null;
    act(ask<Planned>("maintenance", { ...rest, from: start }).then(warningOf));
  }
  const end = (id: string) => (): void => act(send(`maintenance/${id}`, {}, "DELETE").then(() => ""));
  const columns: Column<Maintenance>[] = [
    { title: "Nodes", cell: spellNodes, fit: "prose" },
    { title: "From", cell: ({ from }) => moment(from) },
    { title: "Until", cell: ({ until }) => moment(until) },
    { title: "Note", field: "note", fit: "name" },
    { title: "Action", cell: ({ id }) => <button onClick={end(id)}>End it</button> },
  ];
  if (!isAdmin())
    return windows.length === 0 ? null
      : <Panel title="Maintenance"><Rows columns={columns.slice(0, -1)} items={windows} keyOf={({ id }) => id} /></Panel>;
  return (
    <Panel title="Maintenance">
      <Age live={live} />
      {windows.length > 0 && <Rows columns={columns} items={windows} keyOf={({ id }) => id} />}
      <form class="plan" onSubmit={plan}>
        <label>Nodes <input name="nodes" placeholder="gpu[03-06]" defaultValue={node} required /></label>
        <label>For <select name="for">{lengths.map((one) => <option key={one}>{one}</option>)}</select></label>
        <label>From, if not now <input name="from" type="datetime-local" /></label>
        <label>Work to be done <input name="note" /></label>
        <button>Plan it</button>
        <span class="quiet">Their findings are recorded, and page nobody until it ends.</span>
      </form>
      {problem && <p class="alarm" role="alert">{problem}</p>}
    </Panel>
  );
}
