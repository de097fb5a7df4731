/** What stands on the first page while the hub knows of no GPU. */
import type { JSX } from "preact";
import { readsEverything } from "../me";
import { Panel } from "../parts/Bits";
import { Table } from "../parts/Table";
import { keyOfSource, sourceColumns } from "./SourcesPage";

const steps: Record<string, string> = {
  "Let gpusight find your clusters. Run this where Slurm's commands, kubectl or your SSH keys work:": "gpusight init hub.yml",
  "Stop this hub, and start it with the file that init wrote:": "gpusight hub --config hub.yml",
};

export function FirstSteps(): JSX.Element {
  if (!readsEverything()) return <p class="empty">The hub knows of no GPU yet. Ask its admin, who can see why.</p>;
  return (
    <>
      <Panel title="No GPUs yet">
        <p>If a source below is down, follow its fix. The hub keeps trying, and this page fills in by itself.</p>
        <p>If your GPUs are on machines that are not listed:</p>
        <ol class="steps">
          {Object.entries(steps).map(([text, command]) => <li key={command}>{text}<pre>{command}</pre></li>)}
        </ol>
        <p>To look around first, <code>gpusight hub --demo</code> shows a simulated fleet.</p>
      </Panel>
      <Panel title="What this hub reads">
        <Table route="sources?sort=up" size={10} columns={sourceColumns} keyOf={keyOfSource}
          empty="Nothing. Its list of targets is empty, and is read again when it changes." />
      </Panel>
    </>
  );
}
