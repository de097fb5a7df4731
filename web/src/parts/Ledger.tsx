/** A report's totals, and the columns of the rows that made them. */
import type { ComponentChildren, JSX } from "preact";
import { energy, hours, money, percent, unknown } from "../format";
import type { Live } from "../live";
import type { Report, ReportRow, Tally } from "../types";
import { Age, Gauge, Link, Stat } from "./Bits";
import { heldParts, splitHeld, Stack, sumOf } from "./Stack";
import type { Column } from "./Table";

/** Where the hub has rounded the rows so that they add up, that is shown. */
const costOf = (row: ReportRow): string => money(row.amount ?? row.cost);

/** What is said under a job's or a sweep's cost. What is not known is left out. */
export function costNotes({ idle_cost: idle, energy_joules: joules }: Pick<Tally, "idle_cost" | "energy_joules">): string[] {
  return [idle === null ? [] : `${money(idle)} of it idle`, joules === null ? [] : energy(joules)].flat();
}

export function Totals({ live, children }: { live: Live<Report>; children?: ComponentChildren }): JSX.Element {
  const total = live.data?.totals;
  if (!total) return <div class="stats"><Stat name="Held" value={unknown}>{live.problem ? "No answer" : "Loading…"}</Stat></div>;
  return (
    <>
      <Age live={live} />
      <div class="stats">
        <Stack name="Held" whole={splitHeld(total)} />
        <Stat name="Cost" value={costOf(total)}>
          {total.unpriced_gpu_seconds
            ? `${hours(total.unpriced_gpu_seconds)} have no price: give the hub --prices` : energy(total.energy_joules)}
        </Stat>
        <Stat name="Cost of idle" value={money(total.idle_cost)} alarm={Boolean(total.idle_cost)}>
          {total.idle_share !== null ? `idle for ${percent(total.idle_share)} of the time that was read`
            : total.gpu_seconds ? "none of the time was read" : "no GPU was held"}
        </Stat>
        {children}
      </div>
    </>
  );
}

const partFields = ["busy_gpu_seconds", undefined, "idle_gpu_seconds", "unobserved_gpu_seconds"] as const;

export const timeColumns: Column<ReportRow>[] = [
  { title: "Held", field: "gpu_seconds", format: hours, cell: (row) => sumOf(splitHeld(row)), firstOnPhone: true },
  ...heldParts.map(({ name }, at) => ({
    title: name.charAt(0).toUpperCase() + name.slice(1),
    field: partFields[at],
    format: hours,
    cell(row: ReportRow) {
      const { parts, format } = splitHeld(row);
      return format(parts[at]?.value);
    },
  })),
];

export const costColumns: Column<ReportRow>[] = [
  { title: "Energy", field: "energy_joules", format: energy },
  { title: "Cost", field: "cost", format: money, firstOnPhone: true, cell: (row) => (
    <>{costOf(row)}{Boolean(row.unpriced_gpu_seconds) && <p class="quiet">{hours(row.unpriced_gpu_seconds)} with no price</p>}</>
  ) },
  { title: "Cost of idle", field: "idle_cost", format: money },
  { title: "Utilization", field: "utilization", cell: (row) => <Gauge part={row.utilization} /> },
  { title: "SM activity", field: "sm_activity", format: percent },
];

export const runColumns: Column<ReportRow>[] = [
  { title: "Name", field: "name", fit: "name", firstOnPhone: true,
    cell: ({ key, name }) => <Link page="jobs" to={key}>{name ?? key}</Link> },
  { title: "Id", field: "key", fit: "name" },
  { title: "User", field: "user", fit: "name", cell: ({ user }) => <Link page="users" to={user} /> },
  { title: "Group", field: "group", fit: "name", cell: ({ group }) => <Link page="groups" to={group} /> },
];

export const keyOfRow = ({ key }: ReportRow): string => key;
