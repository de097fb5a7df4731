/** One cause, and all that came of it. */
import type { JSX } from "preact";
import { lasted, moment, number } from "../format";
import { useApi } from "../live";
import { mayAnswer } from "../me";
import { Advice, Answered, Facts, Link, Panel } from "../parts/Bits";
import { Respond } from "../parts/Respond";
import type { Incident } from "../types";
import { FindingsOf, remedies, severityOf } from "./FindingsPage";
import { marksOf } from "./IncidentsPage";

const mostLinks = 12;

function linksTo(page: string, names: string[]): JSX.Element | false {
  return names.length > 0 && (
    <>
      {names.slice(0, mostLinks).map((name) => <p key={name}><Link page={page} to={name} /></p>)}
      {names.length > mostLinks && <p>and {number(names.length - mostLinks)} more</p>}
    </>
  );
}

function Story({ incident }: { incident: Incident }): JSX.Element {
  const { id, since, closed_at } = incident;
  return (
    <>
      <Panel title="What happened" tools={severityOf(incident)}>
        <p class="verdict">{incident.summary}</p>
        <p><Advice text={incident.action} /> <b>{marksOf(incident)}</b></p>
        <Facts of={{
          Remedy: remedies[incident.remedy],
          Since: `${moment(since)}, for ${lasted(since, closed_at)}`,
          Closed: moment(closed_at),
          Place: incident.nearest_place,
          Nodes: linksTo("nodes", incident.nodes),
          Jobs: linksTo("jobs", incident.workloads),
        }} />
        {closed_at === null && mayAnswer(incident) && (
          <>
            <Respond to="incidents" subject={incident} isRepairable={!incident.is_waste} />
            <p class="quiet">An answer here goes to each of its open findings.</p>
          </>
        )}
      </Panel>
      <FindingsOf query={{ incident: id, state: "all", from: Math.floor(since), sort: "since" }} />
    </>
  );
}

export function IncidentPage({ id }: { id: string }): JSX.Element {
  return (
    <Answered live={useApi<Incident>(`incidents/${encodeURIComponent(id)}`)}>
      {(incident) => <Story incident={incident} />}
    </Answered>
  );
}
