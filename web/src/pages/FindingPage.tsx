/** Where the link in an alert, a message or a mail leads. */
import type { JSX } from "preact";
import { type Parameters, withQuery } from "../api";
import { bytes, celsius, duration, type Format, hertz, lasted, moment, money, number, percent, power } from "../format";
import { useApi } from "../live";
import { mayAnswer, readsEverything, seesAll } from "../me";
import { Advice, Answered, Facts, Link, Panel, When } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { PeriodHeading } from "../parts/Period";
import { RespondToFinding } from "../parts/Respond";
import { type Column, Rows } from "../parts/Table";
import { period } from "../place";
import type { Answer, Finding, List } from "../types";
import { marksOf, remedies, severityOf } from "./FindingsPage";
import { JobTable } from "./JobsPage";

const aroundSeconds = 1800;
/** A job dies with its GPU, often before the fault is read. */
const victimSeconds = 60;

const units: [RegExp, Format][] = [[/_bytes$/, bytes], [/^seconds/, duration], [/_celsius$/, celsius], [/_hertz$/, hertz],
  [/_watts$/, power], [/^(budget|spent|forecast)$/, money], [/(utilization|activity|share)$/, percent]];

function spellEvidence([name, value]: [string, number]): [string, string] {
  const format = units.find(([pattern]) => pattern.test(name))?.[1] ?? number;
  const words = name === "seconds" ? "seen for"
    : name.replace(/_(bytes|celsius|hertz|watts)$|^seconds_/, "").replaceAll("_", " ");
  return [words, format(value)];
}

const answerColumns: Column<Answer>[] = [
  { title: "When", fit: "date", cell: ({ at }) => <When at={at} /> },
  { title: "Who", fit: "name", firstOnPhone: true, cell: ({ by }) => by ?? "no name given" },
  { title: "How", fit: "date", firstOnPhone: true, cell: ({ how, until }) => (until ? `${how} until ${moment(until)}` : how) },
  { title: "Note", field: "note", fit: "prose" },
];

function Moment({ finding }: { finding: Finding }): JSX.Element | null {
  const { node, gpu, workload, since } = finding;
  const of: Parameters = node ? { node, gpu } : { workload };
  const to = Math.ceil(since + aroundSeconds);
  const when = period({ from: Math.floor(since - aroundSeconds), to: to < Date.now() / 1000 ? to : null });
  const shared = { of, when, marks: [{ at: since, isAlarm: true }] };
  if (!node && !workload) return null;
  return (
    <>
      <PeriodHeading title="History" usual="Around its start" />
      <div class="charts">
        <Chart {...shared} title="Utilization" metrics={{ utilization: "" }} format={percent} />
        <Chart {...shared} optional title="Temperature" metrics={{ temperature_celsius: "" }} format={celsius} />
        <Chart {...shared} optional title="Power" metrics={{ power_watts: "" }} format={power} />
      </div>
    </>
  );
}

function Story({ finding }: { finding: Finding }): JSX.Element {
  const { node, gpu, since, closed_at, workloads, answers } = finding;
  const whileOpen = { from: Math.floor(since - victimSeconds), to: closed_at, ...(gpu ? { gpu, node } : { node }) };
  return (
    <>
      <Panel title={finding.kind} tools={severityOf(finding)}>
        <p class="verdict">{finding.summary}</p>
        <p><Advice text={finding.action} /> <b>{marksOf(finding)}</b></p>
        <Facts of={{
          Incident: finding.incident && <Link page="incidents" to={finding.incident} />,
          Remedy: remedies[finding.remedy],
          Since: `${moment(since)}, for ${lasted(since, closed_at)}`,
          Closed: moment(closed_at),
          Node: node && <Link page="nodes" to={node} query={{ gpu }} />,
          "GPU's UUID": gpu,
          "GPU's serial": gpu && (finding.serial ?? "not given by its source"),
          Group: finding.group && <Link page="groups" to={finding.group} />,
          "Jobs that it hit": workloads.length > 0 &&
            workloads.map((id) => <p key={id}><Link page="jobs" to={id} query={{ at: since }} /></p>),
        }} />
        {closed_at === null && mayAnswer(finding) && <RespondToFinding finding={finding} />}
      </Panel>
      {Object.keys(finding.evidence).length > 0 && (
        <Panel title="Evidence"><Facts of={Object.fromEntries(Object.entries(finding.evidence).map(spellEvidence))} /></Panel>
      )}
      {answers.length > 0 && (
        <Panel title="Answers">
          <Rows columns={answerColumns} items={answers} keyOf={(answer) => String(answers.indexOf(answer))} />
        </Panel>
      )}
      <Moment finding={finding} />
      {node && (
        <Panel title={`Jobs on this ${gpu ? "GPU" : "node"} while it was open`}>
          <JobTable route={withQuery("workloads", whileOpen)} empty="None." />
        </Panel>
      )}
    </>
  );
}

/** The hub does not say whether one that is hidden exists. */
function whyNotShown(): string {
  if (readsEverything() || seesAll()) return "No finding has this id. It may be another hub's, or past the retention.";
  return "No finding that you may see has this id. It may be someone else's, another hub's, or past the retention.";
}

export function FindingPage({ id }: { id: string }): JSX.Element {
  return (
    <Answered live={useApi<List<Finding>>(withQuery("findings", { id, state: "all", from: 0 }))}>
      {({ items: [finding] }) => (finding ? <Story finding={finding} /> : <p class="empty">{whyNotShown()}</p>)}
    </Answered>
  );
}
