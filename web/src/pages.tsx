/** Every page, and its place in the bar. */
import type { JSX } from "preact";
import { isNamed, readsEverything, seesAll } from "./me";
import { AccountPage } from "./pages/AccountPage";
import { CapacityPage } from "./pages/CapacityPage";
import { ClusterPage } from "./pages/ClusterPage";
import { ComparePage } from "./pages/ComparePage";
import { CostPage } from "./pages/CostPage";
import { FindingPage } from "./pages/FindingPage";
import { FindingsPage } from "./pages/FindingsPage";
import { GpusPage } from "./pages/GpusPage";
import { IncidentPage } from "./pages/IncidentPage";
import { IncidentsPage } from "./pages/IncidentsPage";
import { JobPage } from "./pages/JobPage";
import { JobsPage } from "./pages/JobsPage";
import { MinePage } from "./pages/MinePage";
import { NodePage } from "./pages/NodePage";
import { NodesPage } from "./pages/NodesPage";
import { OwnerPage } from "./pages/OwnerPage";
import { QueuePage } from "./pages/QueuePage";
import { QuotasPage } from "./pages/QuotasPage";
import { ReliabilityPage } from "./pages/ReliabilityPage";
import { ReviewPage } from "./pages/ReviewPage";
import { ServicePage } from "./pages/ServicePage";
import { ServicesPage } from "./pages/ServicesPage";
import { SourcesPage } from "./pages/SourcesPage";
import { SweepPage } from "./pages/SweepPage";
import { UsersPage } from "./pages/UsersPage";
import { linkTo, type Place } from "./place";
import type { Cluster, Me } from "./types";

export interface Page {
  title: string;
  draw: (cluster: Cluster, me: Me) => JSX.Element;
  drawOne?: (subject: string) => JSX.Element;
  listed?: (cluster: Cluster) => boolean;
  under?: string; // the page that stands for it in the bar
  count?: (cluster: Cluster) => number;
}

const jobs = { title: "Jobs", draw: (cluster: Cluster): JSX.Element => <JobsPage cluster={cluster} /> };

export const pages: Record<string, Page> = {
  cluster: { title: "Cluster", draw: (cluster) => <ClusterPage cluster={cluster} /> },
  nodes: { title: "Nodes", draw: () => <NodesPage />, drawOne: (name) => <NodePage name={name} /> },
  gpus: { title: "GPUs", draw: () => <GpusPage /> },
  mine: { title: "Mine", draw: (cluster, me) => <MinePage cluster={cluster} me={me} />, listed: isNamed },
  jobs: { ...jobs, drawOne: (id) => <JobPage id={id} /> },
  sweeps: { ...jobs, drawOne: (id) => <SweepPage id={id} />, under: "jobs" },
  compare: { ...jobs, drawOne: (id) => <ComparePage id={id} />, under: "jobs" },
  queue: { title: "Queue", draw: (cluster) => <QueuePage cluster={cluster} />,
    listed: (cluster) => cluster.schedulers.length > 0 },
  services: { title: "Services", draw: () => <ServicesPage />, drawOne: (id) => <ServicePage id={id} />,
    listed: (cluster) => cluster.services > 0 },
  users: { title: "Users", draw: () => <UsersPage />, drawOne: (name) => <OwnerPage by="user" name={name} /> },
  groups: { title: "Groups", draw: () => <UsersPage />, drawOne: (name) => <OwnerPage by="group" name={name} />, under: "users" },
  quotas: { title: "Quotas", draw: (cluster) => <QuotasPage cluster={cluster} />, listed: (cluster) => cluster.quotas > 0 },
  cost: { title: "Cost", draw: (cluster) => <CostPage cluster={cluster} /> },
  capacity: { title: "Capacity", draw: () => <CapacityPage /> },
  review: { title: "Review", draw: () => <ReviewPage /> },
  incidents: { title: "Incidents", draw: () => <IncidentsPage />, drawOne: (id) => <IncidentPage id={id} />,
    count: (cluster) => cluster.incidents_unanswered },
  findings: { title: "Findings", draw: () => <FindingsPage />, drawOne: (id) => <FindingPage id={id} /> },
  reliability: { title: "Reliability", draw: () => <ReliabilityPage /> },
  sources: { title: "Sources", draw: () => <SourcesPage />, count: (cluster) => cluster.sources_failing, listed: seesAll },
  account: { title: "Account", draw: (_, me) => <AccountPage me={me} /> },
};

/** The bar's entries, by what people come to do. Each opens the first of its pages. */
export function sections(): Record<string, string[]> {
  const fleet = ["cluster", "nodes", "gpus"];
  const work = ["queue", "services", "users", "quotas"];
  const rest = { Money: ["cost", "capacity", "review"], Health: ["incidents", "findings", "reliability", "sources"] };
  return readsEverything() ? { Fleet: fleet, Work: ["jobs", ...work, "mine"], ...rest }
    : { Work: ["mine", "jobs", ...work], Fleet: fleet, ...rest };
}

export const firstPage = (me?: Me): string => (me && !readsEverything() ? "mine" : "cluster");

const noSuchPage: Page = {
  title: "No such page",
  draw: () => <p class="empty">The dashboard has no page at this address. Start at <a href={linkTo("")}>the first</a>.</p>,
};

export function pageAt({ page, subject }: Omit<Place, "query">): Page {
  const found = Object.hasOwn(pages, page) ? pages[page] : undefined;
  return found && (found.drawOne || !subject) ? found : noSuchPage;
}
