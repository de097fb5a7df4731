/** Putting a bill right: a statement's adjustments, the credits, and the jobs that are ready to refund. */
import type { JSX } from "preact";
import { requireAnswer, requireYes, useAction } from "../action";
import { ask, withQuery } from "../api";
import { hours, moment, moneyIn, unknown } from "../format";
import { useApi } from "../live";
import { isKnownAdmin, readsEverything } from "../me";
import { here, linkTo } from "../place";
import type { List, Maybe } from "../types";
import { Answered, Panel, Problem } from "./Bits";
import { type Column, Rows } from "./Table";

interface Adjustment {
  month: string; cause: string; amount: Maybe; gpu_hours: number; credit?: number; workload?: string | null; note?: string;
  other_group?: string;
}
interface Credit {
  id: number; at: number; kind: string; month: string; about_month: string; group: string; amount: number; currency: string;
  workload: string | null; by: string | null; note: string; undoes: Maybe; undone_by: Maybe;
}
interface Offer {
  workload: string; name: string | null; group: string | null; node: string | null; gpu_seconds: number;
  amount: Maybe; credit: Maybe;
}
type Order = Record<string, string | number | undefined>;
type Give = (order: Order, options?: { usualNote?: string; onGiven?: () => void }) => void;

const causes: Record<string, string> = {
  late_job: "Time that was recorded late", less_time: "Time that was billed in error",
  first_price: "A first price for time that had none",
  credit: "Credit", refund: "Refund", move: "Moved charge", mended_price: "Corrected price", undo: "Credit undone",
};

function causeOf({ cause, amount, gpu_hours: time, credit, workload, note, other_group: other }: Adjustment): string {
  const words = cause === "credit" && (amount ?? 0) > 0 ? "Charge" : causes[cause] ?? cause;
  if (credit === undefined) return time ? `${words} (${hours(3600 * Math.abs(time))})` : words;
  const way = other ? ` ${(amount ?? 0) > 0 ? "from" : "to"} ${other}` : "";
  return `${words}${way}${workload ? ` for ${workload}` : ""} (no. ${credit})${note ? `: ${note}` : ""}`;
}

interface Adjusted { currency: string; items: { group: string; adjustments?: Adjustment[] }[] }

export function Adjustments({ statement }: { statement: Adjusted }): JSX.Element | null {
  const rows = statement.items.flatMap(({ group, adjustments = [] }) => adjustments.map((one) => ({ ...one, group })));
  const format = moneyIn(statement.currency);
  const columns: Column<Adjustment & { group: string }>[] = [
    { title: "Adjustment of", field: "group", fit: "name", firstOnPhone: true },
    { title: "For", field: "month" },
    { title: "Cause", fit: "prose", cell: causeOf },
    { title: "Amount", format, firstOnPhone: true,
      cell: ({ amount, credit }) => (amount !== null ? format(amount) : credit ? "in another currency" : "no price") },
  ];
  if (!rows.length) return null;
  return <Rows columns={columns} items={rows} keyOf={(row) => [row.group, row.month, row.cause, row.credit].join()} />;
}

const effectOf = ({ amount, currency, month, group, workload }: Credit): string =>
  `It ${amount > 0 ? "lowers" : "raises"} the ${month} statement of ${group} ` +
  `by ${moneyIn(currency)(Math.abs(amount))}${workload ? `, for ${workload}` : ""}.`;

/** Shows what it would give, and asks for the reason if it has none. */
async function previewAndGive(order: Order, usualNote: string): Promise<void> {
  const { items } = await ask<{ items: Credit[] }>("credits", { ...order, preview: true });
  if (!items.length) throw new Error("Today's prices make no further difference to that month.");
  const effects = items.map(effectOf).join("\n");
  if (order.note) requireYes(`${effects}\n\nGive it?`);
  const note = order.note ?? requireAnswer(`${effects}\n\nWhy?`, usualNote);
  await ask("credits", { ...order, note });
}

const job = (id: string | null): JSX.Element | null => (id ? <a href={linkTo("jobs", id)}>{id}</a> : null);

function creditColumns(give: Give): Column<Credit>[] {
  const standing = ({ id, undoes, undone_by: undoneBy }: Credit): JSX.Element | string => {
    if (undoes) return `undoes no. ${undoes}`;
    if (undoneBy) return `undone by no. ${undoneBy}`;
    if (!isKnownAdmin()) return "stands";
    return <button aria-label={`Undo credit ${id}`} onClick={() => give({ undo: id })}>Undo</button>;
  };
  return [
    { title: "No.", field: "id" },
    { title: "Given", cell: ({ at, by }) => `${moment(at)}${by ? ` by ${by}` : ""}` },
    { title: "Group", field: "group", fit: "name", firstOnPhone: true },
    { title: "Statement", field: "month" },
    { title: "Given back", format: String, firstOnPhone: true, cell: ({ amount, currency }) => moneyIn(currency)(amount) },
    { title: "Why", fit: "prose", cell: ({ kind, workload, about_month: about, amount, note }) => (
      <span>
        {kind === "credit" && amount < 0 ? "Charge" : causes[kind]}{workload && " for "}{job(workload)}
        {kind === "mended_price" && ` of ${about}`}: {note}
      </span>) },
    { title: "State", cell: standing },
  ];
}

function Offers({ month, give }: { month: string; give: Give }): JSX.Element {
  const live = useApi<List<Offer> & { month: string; currency: string }>(
    withQuery("refunds?limit=100000", { month, cluster: here().query.cluster }), 30);
  const refund = ({ workload, node, amount, credit }: Offer): JSX.Element | string => {
    if (credit) return `refunded by no. ${credit}`;
    if (!amount || !isKnownAdmin()) return "not refunded";
    const usualNote = `Killed by a hardware fault${node ? ` on ${node}` : ""}`;
    return <button aria-label={`Refund ${workload}`} onClick={() => give({ workload }, { usualNote })}>Refund</button>;
  };
  const columns = (currency: string): Column<Offer>[] => [
    { title: "Killed by hardware", fit: "name", firstOnPhone: true, cell: ({ workload }) => job(workload) },
    { title: "Name", field: "name", fit: "name" },
    { title: "Group", field: "group", fit: "name" },
    { title: "Node", cell: ({ node }) => node ?? unknown },
    { title: "GPU time", field: "gpu_seconds", format: hours },
    { title: "Billed", format: String, firstOnPhone: true,
      cell: ({ amount }) => (amount === null ? "no price" : moneyIn(currency)(amount)) },
    { title: "State", cell: refund },
  ];
  return (
    <Answered live={live}>
      {({ items, currency, month: shown }) => (items.length
        ? <Rows columns={columns(currency)} items={items} keyOf={({ workload }) => workload} />
        : <p class="quiet">No job is known to have been killed by hardware in {shown}.</p>)}
    </Answered>
  );
}

interface Month { month: string; closed: boolean }

function Form({ month, give }: { month: string; give: Give }): JSX.Element {
  const months = useApi<List<Month>>("statements", 60).data?.items ?? [];
  const shown = months[["this", "last"].indexOf(month)] ?? months.find((one) => one.month === month);
  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = event.currentTarget;
    const said = Object.fromEntries([...new FormData(form)].filter(([, value]) => value)) as Order;
    const place = { cluster: here().query.cluster || undefined, month: shown?.closed === false ? shown.month : undefined };
    give({ ...said, ...place }, { onGiven: () => form.reset() });
  }
  return (
    <form class="respond" onSubmit={submit}>
      <input name="group" aria-label="Group to credit" placeholder="Group" required />
      <input name="amount" aria-label="Amount" placeholder="Amount, or -amount" required autocomplete="off" />
      <input name="to_group" aria-label="Group to charge instead" placeholder="Charge it to (optional)" />
      <input name="note" aria-label="Why" placeholder="Why" required autocomplete="off" />
      <button>Give a credit</button>
      {shown?.closed &&
        <button type="button" onClick={() => give({ reprice: shown.month })}>Mend {shown.month} to today's prices</button>}
    </form>
  );
}

const mostShown = 50;

/** `month` is that of the statement beside it, and may be `this` or `last`. */
export function CreditsPanel({ month }: { month: string }): JSX.Element {
  const live = useApi<List<Credit>>(withQuery("credits", { limit: mostShown, cluster: here().query.cluster }), 30);
  const { run, problem } = useAction();
  const give: Give = (order, { usualNote = "", onGiven } = {}) => run(JSON.stringify(order), async () => {
    await previewAndGive(order, usualNote);
    onGiven?.();
  });
  return (
    <Panel title="Credits and refunds">
      {isKnownAdmin() && <Form month={month} give={give} />}
      <Problem text={problem} />
      <Answered live={live}>
        {({ items, total }) => (items.length ? (
          <>
            <Rows columns={creditColumns(give)} items={items} keyOf={({ id }) => String(id)} />
            {total > items.length &&
              <p class="quiet">These are the newest {items.length} of {total}. <code>gpusight credits</code> lists them all.</p>}
          </>
        ) : <p class="quiet">No credit {!readsEverything() && "that you may see "}has been given.</p>)}
      </Answered>
      {readsEverything() && <Offers month={month} give={give} />}
    </Panel>
  );
}
