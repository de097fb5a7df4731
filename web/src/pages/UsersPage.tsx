import type { JSX } from "preact";
import { bytes, number } from "../format";
import { Gauge, Link, Panel } from "../parts/Bits";
import { type Column, Table } from "../parts/Table";
import { linkTo } from "../place";
import type { Owner } from "../types";

function columnsFor(by: "user" | "group"): Column<Owner>[] {
  const jobs = (title: string, field: "running" | "pending", state: string): Column<Owner> => ({ title, field, format: number,
    cell: (owner) => (owner[field]
      ? <a href={linkTo("jobs", "", { [by]: owner.name, state, unfold: "yes" })}>{number(owner[field])}</a> : "0") });
  return [
    { title: "Name", field: "name", fit: "name", firstOnPhone: true, cell: ({ name }) => <Link page={`${by}s`} to={name} /> },
    { title: "GPUs", field: "gpus", format: number, firstOnPhone: true },
    { title: "Idle GPUs", field: "idle_gpus", format: number, firstOnPhone: true },
    { title: "Memory", field: "memory_used_bytes", format: bytes },
    jobs("Running", "running", "running,suspended"),
    jobs("Pending", "pending", "pending"),
    { title: "Environments", field: "environments", format: number },
    { title: "Processes", field: "processes", format: number },
    { title: "Utilization", field: "utilization", firstOnPhone: true, cell: (owner) => <Gauge part={owner.utilization} /> },
  ];
}

export function UsersPage(): JSX.Element {
  return (
    <>
      <p class="quiet">What each holds now. <a href={linkTo("cost", "", { by: "user" })}>Cost</a> has the past.</p>
      <Panel title="Users">
        <Table route="users?sort=-gpus" columns={columnsFor("user")} keyOf={({ name }) => name}
          empty="No user is known to hold a GPU. The agent, SSH and Slurm name users; pods need --user-label." />
      </Panel>
      <Panel title="Groups">
        <Table name="g" route="groups?sort=-gpus" columns={columnsFor("group")} keyOf={({ name }) => name}
          empty="No group holds a GPU. Groups are namespaces, Slurm accounts, or what --groups makes." />
      </Panel>
    </>
  );
}
