import type { JSX } from "preact";
import { ask, type Parameters, withQuery } from "../api";
import { lasted, number } from "../format";
import { useApi, useLive } from "../live";
import { Advice, Answered, Link, Panel, When } from "../parts/Bits";
import { Choice, ClusterFilter, Field, Select } from "../parts/Filters";
import { Range } from "../parts/Period";
import { type Column, PagedRows, Rows, Table, usePaged } from "../parts/Table";
import { here, linkTo, period } from "../place";
import type { Incident, List } from "../types";
import { remedies, severityOf, whyEmpty, withClosing } from "./FindingsPage";

const mostAtFirst = 5;
const mostOfOneOwner = 100;

export function marksOf({ maintenance, silenced, acknowledged_at, closed_at }: Incident): string {
  return [closed_at !== null && "closed", maintenance ? "in maintenance" : silenced && "silenced",
    acknowledged_at !== null && "acknowledged"].filter(Boolean).join(", ");
}

function where({ nodes, nearest_place: place }: Incident): JSX.Element {
  const which = nodes.length > 1 ? `${number(nodes.length)} nodes` : <Link page="nodes" to={nodes[0]} />;
  return <>{which}{place && `, ${place}`}</>;
}

const columns: Column<Incident>[] = [
  { title: "Severity", firstOnPhone: true, cell: severityOf },
  { title: "Incident", fit: "prose", firstOnPhone: true, cell: (incident) => (
    <>
      <p><Link page="incidents" to={incident.id}>{incident.summary}</Link></p>
      <p class="quiet"><Advice text={incident.action} /> <b>{marksOf(incident)}</b></p>
    </>
  ) },
  { title: "Remedy", fit: "name", cell: ({ remedy }) => remedies[remedy] },
  { title: "Where", fit: "name", cell: where },
  { title: "Findings", cell: ({ findings }) => number(findings.length) },
  { title: "Since", fit: "date", cell: ({ since }) => <When at={since} /> },
  { title: "Lasted", cell: ({ since, closed_at }) => lasted(since, closed_at) },
];

const shape = { columns, keyOf: ({ id }: Incident) => id };

/** The hub lists hardware before waste. */
export function TopIncidents(): JSX.Element {
  const live = useApi<List<Incident>>(withQuery("incidents", { answered: "false", limit: mostAtFirst }));
  return (
    <Panel title="Needs attention" tools={live.data && <a href={linkTo("incidents")}>All {number(live.data.total)}</a>}>
      <Answered live={live}>{({ items }) => <Rows {...shape} items={items} />}</Answered>
    </Panel>
  );
}

/** An incident names only whose waste it is. Its findings also name whom a fault has hit. */
async function incidentsOf(whose: Parameters): Promise<Incident[]> {
  const asked = { ...whose, answered: "false", values: "incident", limit: mostOfOneOwner };
  const id = (await ask<List<{ value: string }>>(withQuery("findings", asked))).items.map(({ value }) => value);
  return id.length ? (await ask<List<Incident>>(withQuery("incidents", { id }))).items : [];
}

export function OwnIncidents({ whose }: { whose: Parameters }): JSX.Element | null {
  const { data } = useLive(withQuery("incidents", whose), () => incidentsOf(whose));
  return data?.length ? <Panel title="Needs attention"><Rows {...shape} items={data} /></Panel> : null;
}

export function IncidentsPage(): JSX.Element {
  const { past, severity, remedy, q, cluster } = here().query;
  const filters = { severity, remedy, q, cluster };
  const answered = usePaged<List<Incident>>(withQuery("incidents", { ...filters, answered: "true" }), { name: "a", size: 20 });
  const scope = past ? { state: "closed", ...period({ since: "30d" }) } : { answered: "false" };
  const tools = (
    <>
      <Choice name="past" label="When" choices={{ "": "Open", yes: "Past" }} />
      {past && <Range usual="Last 30d" />}
      <ClusterFilter />
      <Select name="severity" label="Severity" values={["critical", "warning", "info"]} />
      <Select name="remedy" label="Remedy" values={Object.keys(remedies)} />
      <Field name="q" label="Node, job or user" />
    </>
  );
  const answeredCount = answered.live.data?.total;
  return (
    <>
      <Panel title="Incidents" tools={tools}>
        <Table {...shape} columns={withClosing(columns, Boolean(past))} route={withQuery("incidents", { ...scope, ...filters })}
          empty={whyEmpty(Boolean(past), Object.values(filters).some(Boolean), answeredCount)} />
      </Panel>
      {!past && Boolean(answeredCount ?? answered.offset) && (
        <Panel title="Answered, and still open"><PagedRows {...shape} paged={answered} empty="" /></Panel>
      )}
    </>
  );
}
