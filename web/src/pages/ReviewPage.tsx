/** The hub makes every sentence and rounds every figure; this only lays them out. */
import type { JSX } from "preact";
import { useAction } from "../action";
import { type Parameters, send, withQuery } from "../api";
import { useApi } from "../live";
import { Answered, Panel } from "../parts/Bits";
import { ClusterFilter, Select, useOffer } from "../parts/Filters";
import { stamp } from "../parts/Period";
import { saveAs } from "../parts/save";
import { type Column, Rows } from "../parts/Table";
import { here, noPeriod, period, refine } from "../place";
import type { List } from "../types";

interface Figures { share: number; percent: string; hours: string; cost: string }
interface Row { part?: string; label: string; meaning?: string; now: Figures; before?: Figures }
interface Chart { now: string; before: string | null; has_money: boolean; rows: Row[]; total: Row }
interface Saving { summary: string; ask: string; worth: string; link: string | null }
interface Model { name: string; answer: string; reason: string }
interface Lead { title: string; period: string; notices: string[]; headline: string[] }
type Answers = Record<"got" | "lost" | "advice" | "buying" | "notes", string[]> & { chart: Chart; models: Model[] };
interface Review { from: number; to: number; label: string | null; savings: Saving[]; words: Lead | (Lead & Answers) }

const usual = { since: "30d" };

function asked(): Parameters {
  const { quarter, cluster, group } = here().query;
  return { ...(quarter ? { quarter } : period(usual)), cluster, group };
}

const quarterOf = (month: string): string => `${month.slice(0, 4)}-Q${Math.ceil(Number(month.slice(5)) / 3)}`;

/** Its months are the hub's, whose time zone need not be the browser's. Each choice is `parameter=value`. */
function PeriodChoice(): JSX.Element {
  const months = useApi<List<{ month: string }>>("statements", 60).data?.items.map(({ month }) => month) ?? [];
  const { quarter, from, to, month, range } = here().query;
  const given = Object.entries({ quarter, from, month, range }).find(([, value]) => value);
  const chosen = given?.join("=") ?? "range=30d";
  const choices = new Map([
    ["range=7d", "Last 7 days"], ["range=30d", "Last 30 days"],
    ...[...new Set(months.map(quarterOf))].map((one): [string, string] => [`quarter=${one}`, one]),
    ...months.map((one): [string, string] => [`month=${one}`, one]),
  ]);
  if (given && !choices.has(chosen))
    choices.set(chosen, given[0] === "from" ? `${stamp(Number(from))} to ${to ? stamp(Number(to)) : "now"}`
      : quarter ?? month ?? `Last ${range}`);
  function choose(choice: string): void {
    const [name = "", value] = choice.split("=");
    refine({ ...noPeriod, quarter: null, [name]: value }, true);
  }
  return (
    <select aria-label="Period" value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
      {[...choices].map(([value, text]) => <option key={value} value={value}>{text}</option>)}
    </select>
  );
}

function GroupChoice(): JSX.Element {
  const groups = useOffer(withQuery("report?by=group&since=1y&limit=1000&sort=key", { cluster: here().query.cluster }), "key");
  return <Select name="group" label="Group" {...groups} />;
}

function Bar({ name, rows, side }: { name: string; rows: Row[]; side: "now" | "before" }): JSX.Element {
  const shown = rows.filter((row) => row[side]?.share);
  const title = (row: Row): string => `${row.label} ${row[side]?.percent}`;
  return (
    <>
      <span class="quiet">{name}</span>
      <span class="stack" role="img" aria-label={`${name}: ${shown.map(title).join(", ")}`}>
        {shown.map((row) =>
          <span key={row.part} class={`part-${row.part}`} title={title(row)}
            style={{ flexGrow: 100 * (row[side]?.share ?? 0) }} />)}
      </span>
    </>
  );
}

function Parts({ chart }: { chart: Chart }): JSX.Element {
  const figure = (title: string, cell: (row: Row) => string | undefined): Column<Row> => ({ title, cell, format: String });
  const columns: Column<Row>[] = [
    { title: "Time", firstOnPhone: true,
      cell: ({ part, label }) => (part ? <><i class={`part-${part}`} />{label}</> : <b>{label}</b>) },
    { title: "Meaning", fit: "prose", cell: ({ meaning }) => <span class="quiet">{meaning}</span> },
    ...(chart.before ? [{ ...figure("Before", ({ before }) => before?.percent), firstOnPhone: true }] : []),
    { ...figure("Share", ({ now }) => now.percent), firstOnPhone: true },
    { ...figure("GPU-hours", ({ now }) => now.hours), firstOnPhone: !chart.has_money },
    ...(chart.has_money ? [{ ...figure("Worth", ({ now }) => now.cost), firstOnPhone: true }] : []),
  ];
  return (
    <>
      <div class="sides">
        <Bar name={chart.now} rows={chart.rows} side="now" />
        {chart.before && <Bar name={chart.before} rows={chart.rows} side="before" />}
      </div>
      <Rows columns={columns} items={[...chart.rows, chart.total]} keyOf={({ label }) => label} />
    </>
  );
}

function FourAnswers({ words, savings }: { words: Answers; savings: Saving[] }): JSX.Element {
  return (
    <>
      <Panel title="What did we get?"><p>{words.got.join(" ")}</p><Parts chart={words.chart} /></Panel>
      <Panel title="What did we lose, and to what?"><p>{words.lost.join(" ")}</p></Panel>
      <Panel title="What should we do?">
        <p>{words.advice.join(" ")}</p>
        <ul class="items">
          {savings.map(({ summary, ask, worth, link }, at) => (
            <li key={at}><b>{worth}</b><p>{link ? <a href={link}>{summary}</a> : summary} {ask}</p></li>
          ))}
        </ul>
      </Panel>
      <Panel title="Should we buy more?">
        <p>{words.buying.join(" ")}</p>
        <ul class="items">
          {words.models.map(({ name, answer, reason }, at) =>
            <li key={at}><span>{name}</span><p><b>{answer}</b> {reason}</p></li>)}
        </ul>
      </Panel>
      <p class="quiet">{words.notes.join(" ")}</p>
    </>
  );
}

async function save({ label, from, to }: Review): Promise<void> {
  const { cluster, group } = here().query;
  const name = ["gpusight-review", label ?? `${stamp(from)}-to-${stamp(to)}`, cluster, group].filter(Boolean).join("-");
  saveAs(`${name}.html`, await (await send(withQuery("review", { ...asked(), format: "html" }))).blob());
}

export function ReviewPage(): JSX.Element {
  const live = useApi<Review>(withQuery("review", asked()), 60);
  const { run, problem } = useAction();
  function trySaving(): void {
    const review = live.data;
    if (review) run(`save ${JSON.stringify(asked())}`, () => save(review));
  }
  return (
    <div class="page review">
      <div class="period">
        <PeriodChoice /><ClusterFilter /><GroupChoice />
        <button disabled={!live.data} onClick={trySaving}>Save as a page to print</button>
      </div>
      {problem && <p class="alarm" role="alert">Nothing was saved. {problem}</p>}
      <Answered live={live}>
        {({ words, savings }) => (
          <>
            <Panel title={words.title}>
              <p class="verdict">{words.headline.join(" ")}</p>
              <p class="quiet">{[words.period, ...words.notices].join(" ")}</p>
            </Panel>
            {"chart" in words && <FourAnswers words={words} savings={savings} />}
          </>
        )}
      </Answered>
    </div>
  );
}
