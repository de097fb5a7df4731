/** Budgets and the month's statement, on the Cost page. */
import type { JSX } from "preact";
import { requireYes, useAction } from "../action";
import { send, withQuery } from "../api";
import { hours, moneyIn, share } from "../format";
import { useApi } from "../live";
import { isKnownAdmin, readsEverything } from "../me";
import { Answered, Gauge, Panel, Problem } from "../parts/Bits";
import { Adjustments } from "../parts/Credits";
import { chooseMonth, chosenMonth } from "../parts/Period";
import { saveAs } from "../parts/save";
import { type Column, Rows } from "../parts/Table";
import { here, linkTo } from "../place";
import type { Budget, List, Statement, StatementLine } from "../types";

const groupIn = <T extends { group: string }>(month: string): Column<T> => ({ title: "Group", fit: "name", firstOnPhone: true,
  cell: ({ group }) => <a href={linkTo("groups", group, { month, range: null, from: null, to: null })}>{group}</a> });

interface BudgetList extends List<Budget> { month: string; currency: string; ended: boolean; warning?: string | null }

function budgetColumns({ month, currency, ended, items }: BudgetList): Column<Budget>[] {
  const format = moneyIn(currency);
  const parts = ([["Adjustment for time", "adjustments"], ["Adjustment for credits", "credits"]] as const)
    .filter(([, field]) => items.some((item) => item[field] !== 0)).map(([title, field]) => ({ title, field, format }));
  const forecast: Column<Budget> = { title: "Forecast", field: "forecast", format, firstOnPhone: true, cell: (item) =>
    (item.budget !== null && (item.forecast ?? 0) > item.budget
      ? <b class="alarm">{format(item.forecast)}, over</b> : format(item.forecast)) };
  return [
    groupIn(month), { title: "Budget", field: "budget", format, firstOnPhone: true },
    ...(parts.length ? [{ title: "Cost", field: "cost", format } as const, ...parts] : []),
    { title: "Spent", field: "spent", format, firstOnPhone: true, cell: ({ spent, unpriced_gpu_seconds: unpriced }) =>
      <>{format(spent)}{Boolean(unpriced) && <p class="quiet">{hours(unpriced)} with no price</p>}</> },
    { title: "Share spent", cell: ({ spent, budget }) => <Gauge part={share(spent, budget)} /> },
    ...(ended ? [] : [forecast]),
  ];
}

/** With `of`, only those groups', and nothing where they have none. */
export function Budgets({ of }: { of?: string[] }): JSX.Element | null {
  const cluster = of ? undefined : here().query.cluster;
  const live = useApi<BudgetList>(withQuery("budgets?limit=100000", { group: of, cluster, month: chosenMonth() || "this" }), 30);
  if (of && !(of.length && live.data?.total)) return null;
  return (
    <Panel title="Budgets">
      <Answered live={live}>
        {(list) => (list.items.length ? (
          <>
            <p class="quiet">
              What the statement of <b>{list.month}</b> bills{list.ended ? ", against today's budgets."
                : " so far. A forecast adds the last seven days' rate for the rest of the month."}
            </p>
            {list.warning && <p class="alarm">{list.warning}</p>}
            {cluster && <p class="quiet">This is what was spent in {cluster}. A budget is for all clusters together.</p>}
            <Rows columns={budgetColumns(list)} items={list.items} keyOf={({ group }) => group} />
          </>
        ) : !readsEverything() ? <p class="empty">No group of yours has a budget.</p>
          : <p class="empty">No group has a budget. Give the hub <code>--budgets 'vision=5000,*=1000'</code>.</p>)}
      </Answered>
    </Panel>
  );
}

function columnsOf({ month, currency, items }: Statement): Column<StatementLine>[] {
  const format = moneyIn(currency);
  const time = (title: string, field: "gpu_hours" | "unpriced_gpu_hours"): Column<StatementLine> =>
    ({ title, format: hours, cell: (line) => hours(3600 * line[field]) });
  const adjustment: Column<StatementLine> = { title: "Adjustment", field: "adjustment", format, cell: (line) =>
    (!line.adjustment && line.adjustment_unpriced_gpu_hours > 0 ? "no price" : format(line.adjustment)) };
  return [
    groupIn(month), time("GPU time", "gpu_hours"),
    ...(items.some((line) => line.unpriced_gpu_hours) ? [time("With no price", "unpriced_gpu_hours")] : []),
    { title: "Month before", field: "previous_amount", format },
    ...(items.some((line) => line.adjustment || line.adjustment_unpriced_gpu_hours) ? [adjustment] : []),
    { title: "Amount", format, firstOnPhone: true, cell: ({ amount }) => (amount === null ? "no price" : format(amount)) },
  ];
}

const downloads = { html: ["Page", ".html"], csv: ["CSV", ".csv"], focus: ["FOCUS", "-focus.csv"] };

const totalOf = ({ total, currency }: Statement): string => (total === null ? "No price" : moneyIn(currency)(total));

const nothingIn = ({ seen_by: viewer }: Statement): string =>
  (viewer ? `Nothing that ${viewer} may see was billed in this month.` : "No GPU was held in this month.");

/** What the ledger does not account for, as sentences. */
function shortfalls({ gaps = [], ledger_from: first }: Statement): string[] {
  const start = first ? [`The ledger begins on ${first.slice(0, 10)}, so nothing earlier is billed.`] : [];
  return [...gaps.map((gap) => gap.summary), ...start];
}

function closingQuestion(statement: Statement): string {
  const unpriced = statement.items.reduce((sum, line) => sum + line.unpriced_gpu_hours, 0);
  return [
    `Close ${statement.month}${statement.complete ? "" : ", although it is not complete"}?`,
    `Its statement is frozen at ${statement.total === null ? "no price" : totalOf(statement)}, and can never be changed again.`,
    ...(unpriced > 0 ? [`${hours(3600 * unpriced)} of GPU time has no price, and is not in that amount.`] : []),
    ...(statement.warning ? [statement.warning] : []),
    ...shortfalls(statement),
  ].join("\n\n");
}

function Actions({ statement }: { statement: Statement }): JSX.Element {
  const { month, cluster, closed, ended, complete } = statement;
  const { run, problem } = useAction();
  const save = async (format: string, ending = ""): Promise<void> =>
    saveAs(`gpusight-${month}${cluster ? `-${cluster}` : ""}${ending}`,
      await (await send(withQuery(`statements/${month}`, { format, cluster }))).blob());
  const close = (): void => run(`close ${month}`, async () => {
    requireYes(closingQuestion(statement));
    await send(`statements/${month}/close`, { force: !complete });
  });
  return (
    <div class="respond">
      {Object.entries(downloads).map(([format, [name, ending]]) =>
        <button key={format} onClick={() => run(`save ${month} ${format}`, () => save(format, ending))}>Save as {name}</button>)}
      {ended && !closed && !cluster && isKnownAdmin() &&
        <button onClick={close}>{complete ? "Close the month" : "Close it with its gaps"}</button>}
      <Problem text={problem} />
    </div>
  );
}

export function StatementPanel(): JSX.Element {
  const { cluster } = here().query;
  const route = `statements/${encodeURIComponent(chosenMonth() || "this")}`;
  const live = useApi<Statement>(withQuery(route, { by: "group", cluster }), 30);
  const months = useApi<List<{ month: string }>>("statements", 60).data?.items.map((one) => one.month) ?? [];
  const shown = live.data?.month ?? chosenMonth();
  const picker = (
    <select aria-label="Statement of" value={shown} onChange={(event) => chooseMonth(event.currentTarget.value)}>
      {[...new Set([...months, shown])].map((one) => <option key={one}>{one}</option>)}
    </select>
  );
  return (
    <Panel title="Statement" tools={picker}>
      <Answered live={live}>
        {(statement) => (
          <>
            <p class="verdict">
              <b>{totalOf(statement)}</b>{" "}
              <span class={`badge ${statement.closed ? "up" : "pending"}`}>{statement.closed ? "closed" : "open"}</span>{" "}
              {statement.complete === false && <span class="badge warning">not complete</span>}
            </p>
            {statement.cluster && <p class="quiet">Only the time in {statement.cluster}. All clusters are closed together.</p>}
            {statement.seen_by && <p class="quiet">This shows only what {statement.seen_by} may see.</p>}
            {statement.warning && <p class="alarm">{statement.warning}</p>}
            {shortfalls(statement).map((line) => <p key={line} class={statement.complete ? "quiet" : "alarm"}>{line}</p>)}
            {statement.items.length ? <Rows columns={columnsOf(statement)} items={statement.items} keyOf={({ group }) => group} />
              : <p class="empty">{nothingIn(statement)}</p>}
            <Adjustments statement={statement} />
            <Actions statement={statement} />
          </>
        )}
      </Answered>
    </Panel>
  );
}
