import type { JSX } from "preact";
import { requireYes, useAction } from "../action";
import { ask, send } from "../api";
import { moment } from "../format";
import { useApi } from "../live";
import { isAdmin } from "../me";
import { Age, Panel, Problem } from "../parts/Bits";
import { type Column, Rows } from "../parts/Table";
import type { List, Maintenance } from "../types";

interface Planned { unknown_nodes: string[]; warning?: string }

const lengths = ["30m", "1h", "2h", "4h", "8h", "1d", "3d", "7d"];
const mostNamed = 8;
/** The browser's clock may be a little behind the hub's. */
const clockSlackSeconds = 60;

const spellNodes = (nodes: string[]): string =>
  nodes.slice(0, mostNamed).join(", ") + (nodes.length > mostNamed ? ` and ${nodes.length - mostNamed} more` : "");

const warningOf = ({ unknown_nodes, warning }: Planned): string =>
  warning ?? (unknown_nodes.length > 0 ? `Planned, but the hub has no node named ${unknown_nodes.join(", ")}.` : "");

const isToCome = ({ from }: Maintenance): boolean => from > Date.now() / 1000 + clockSlackSeconds;

/** Whoever ends a window expects its nodes to page again. */
function stillCovered(ended: Maintenance, others: Maintenance[]): string {
  const covered = new Set(others.filter((work) => !isToCome(work)).flatMap(({ nodes }) => nodes));
  const muted = isToCome(ended) ? [] : ended.nodes.filter((node) => covered.has(node));
  return muted.length > 0 ? `It has ended, but other planned work still covers ${spellNodes(muted)}.` : "";
}

/** On a node's page, it has that node's windows alone. */
export function MaintenancePanel(props: { node?: string; inForce?: string | null }): JSX.Element | null {
  const { node, inForce } = props;
  const live = useApi<List<Maintenance>>("maintenance");
  const { run, problem } = useAction();
  const windows = live.data?.items.filter(({ id, nodes }) => !node || id === inForce || nodes.includes(node)) ?? [];
  function plan(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = event.currentTarget;
    const { from, ...rest } = Object.fromEntries(new FormData(form));
    const start = from ? new Date(String(from)).getTime() / 1000 : null;
    run("plan", async () => {
      const planned = await ask<Planned>("maintenance", { ...rest, from: start });
      // A start that was left in the form would put off the next plan.
      form.reset();
      return warningOf(planned);
    });
  }
  const end = (work: Maintenance) => (): void => run(`end ${work.id}`, async () => {
    if (isToCome(work)) requireYes(`Cancel the work on ${spellNodes(work.nodes)} that is planned for ${moment(work.from)}?`);
    await send(`maintenance/${work.id}`, {}, "DELETE");
    return stillCovered(work, (await ask<List<Maintenance>>("maintenance")).items);
  });
  const columns: Column<Maintenance>[] = [
    { title: "Nodes", cell: ({ nodes }) => spellNodes(nodes), fit: "prose" },
    { title: "From", cell: ({ from }) => moment(from) },
    { title: "Until", cell: ({ until }) => moment(until) },
    { title: "Note", field: "note", fit: "prose" },
    { title: "Action", cell: (work) => <button onClick={end(work)}>{isToCome(work) ? "Cancel it" : "End it"}</button> },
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
      <Problem text={problem} />
    </Panel>
  );
}
