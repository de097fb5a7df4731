import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { withQuery } from "../api";
import { bytes, type Format, number, share, unknown } from "../format";
import { useMedia } from "../live";
import { seesAll } from "../me";
import { Badge, Gauge, Panel } from "../parts/Bits";
import { Chart } from "../parts/Chart";
import { OfferingField, typed } from "../parts/Filters";
import { PeriodHeading } from "../parts/Period";
import { SchedulerNotice } from "../parts/SchedulerNotice";
import { type Column, PagedRows, usePaged } from "../parts/Table";
import { here, linkTo, linkToChanged, period } from "../place";
import type { Cluster, List, Quota } from "../types";

const formatOf = (resource: string): Format => (resource.endsWith("memory") ? bytes : number);

const amount = (title: string, field: "min" | "max" | "used", lacking: string): Column<Quota> => ({ title, field, format: number,
  firstOnPhone: field !== "min", cell: (quota) => (quota[field] === null ? lacking : formatOf(quota.resource)(quota[field])) });

/** A quota may span several namespaces, parted by commas. */
function groupCell({ group, kind }: Quota): JSX.Element | string {
  const filter = kind === "Account" ? { group } : { namespace: group };
  return group ? <a href={linkTo("jobs", "", filter)}>{group.replaceAll(",", ", ")}</a> : unknown;
}

const columnsWith = (show: () => void, isPhone: boolean): Column<Quota>[] => [
  { title: "Quota", field: "name", fit: "name", firstOnPhone: true,
    cell: ({ name, group, resource }) => (
      <>
        <a href={linkToChanged({ quota: name, group, resource })} onClick={show}>{name}</a>
        {isPhone && group !== name && <p class="quiet">{group}</p>}
      </>
    ) },
  { title: "Namespace or account", field: "group", fit: "name", cell: groupCell },
  { title: "Kind", field: "kind" },
  { title: "Resource", field: "resource", fit: "name", firstOnPhone: true,
    cell: ({ resource }) => <span class="unabridged">{resource}</span> },
  amount("Min", "min", "none"), amount("Max", "max", "no limit"), amount("Used", "used", unknown),
  { title: "Of the max",
    cell: ({ stale, used, max }) => (stale ? <Badge state="stale" /> : max === null ? "" : <Gauge part={share(used, max)} />) },
];

export function QuotasPage({ cluster }: { cluster: Cluster }): JSX.Element {
  const { query } = here();
  const paged = usePaged<List<Quota>>(
    withQuery("quotas", { search: query.q, "group.has": typed("in"), "resource.has": typed("of") }));
  const first = paged.live.data?.items[0];
  const { quota, group, resource = "" } = query.quota ? query : { ...first, quota: first?.name };
  const title = `${quota}${group && group !== quota ? ` in ${group}` : ""}: ${resource}`;
  const isPhone = useMedia("(max-width: 760px)");
  const chart = useRef<HTMLDivElement>(null);
  const show = (): void => chart.current?.scrollIntoView({ block: "nearest" });
  useEffect(() => void (query.quota && paged.live.data && show()), [query.quota, query.group, query.resource]);
  const tools = (
    <>
      <OfferingField route="quotas" name="q" field="name" label="Name" />
      <OfferingField route="quotas" name="in" field="group" label="Namespace" />
      <OfferingField route="quotas" name="of" field="resource" label="Resource" />
    </>
  );
  return (
    <>
      <SchedulerNotice schedulers={cluster.schedulers} />
      <Panel title="Quotas" tools={tools}>
        <PagedRows paged={paged} columns={columnsWith(show, isPhone)}
          keyOf={(one) => [one.kind, one.group, one.name, one.resource].join(" ")}
          isMarked={(one) => one.name === quota && (one.group ?? "") === (group ?? "") && one.resource === resource}
          empty={cluster.quotas ? "No quota matches. Loosen the filters."
            : !seesAll() ? "No quota is known that you may see. An admin sees those of every group."
              : "Quotas come from --kube, or --slurm with accounting."} />
      </Panel>
      {quota && (
        <div ref={chart} class="page">
          <PeriodHeading title="History" usual="Last 1h" />
          <Chart title={title} of={{ quota, group, resource }} when={period()} counts format={formatOf(resource)}
            metrics={{ quota_used: "used", quota_min: "min", quota_max: "max" }} />
        </div>
      )}
    </>
  );
}
