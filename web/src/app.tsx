import { type JSX, render } from "preact";
import { useEffect } from "preact/hooks";
import "uplot/dist/uPlot.min.css";
import { hasToken, keepToken, refreshAll, SignedOut, useApi } from "./api";
import "./app.css";
import { moment, setCurrency } from "./format";
import { ClusterPage } from "./pages/ClusterPage";
import { CostPage } from "./pages/CostPage";
import { FindingPage, FindingsPage } from "./pages/FindingsPage";
import { JobPage, JobsPage } from "./pages/JobPages";
import { NodePage, NodesPage } from "./pages/NodePages";
import { PartyPage, UsersPage } from "./pages/PeoplePages";
import { QueuePage, QuotasPage } from "./pages/SchedulerPages";
import { SourcesPage } from "./pages/SourcesPage";
import { Search } from "./parts/Search";
import { change, linkTo, type Place, usePlace } from "./place";
import type { Cluster } from "./types";

interface Page {
  title: string;
  draw: (cluster: Cluster, subject: string) => JSX.Element;
  listed?: (cluster: Cluster) => boolean;
  count?: (cluster: Cluster) => number;
}

const pages: Record<string, Page> = {
  "": { title: "Cluster", draw: (cluster) => <ClusterPage cluster={cluster} /> },
  nodes: { title: "Nodes", draw: (_, name) => (name ? <NodePage name={name} /> : <NodesPage />) },
  jobs: { title: "Jobs", draw: (_, id) => (id ? <JobPage id={id} /> : <JobsPage />) },
  queue: { title: "Queue", draw: () => <QueuePage />, listed: (cluster) => cluster.has_slurm },
  users: { title: "Users", draw: (_, name) => (name ? <PartyPage by="user" name={name} /> : <UsersPage />) },
  groups: { title: "Groups", draw: (_, name) => <PartyPage by="group" name={name} />, listed: () => false },
  quotas: { title: "Quotas", draw: () => <QuotasPage />, listed: (cluster) => cluster.quotas > 0 },
  cost: { title: "Cost", draw: () => <CostPage /> },
  findings: { title: "Findings", draw: (_, id) => (id ? <FindingPage id={id} /> : <FindingsPage />),
    count: (cluster) => cluster.findings },
  sources: { title: "Sources", draw: () => <SourcesPage />, count: (cluster) => cluster.sources_failing },
};

function SignIn(): JSX.Element {
  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    keepToken(String(new FormData(event.currentTarget).get("token")).trim());
    refreshAll();
  }
  return (
    <form class="panel sign-in" onSubmit={submit}>
      <label for="token">Enter the token from this hub's <code>--token-file</code>.</label>
      <input id="token" name="token" type="password" autocomplete="current-password" required autofocus />
      <button>Sign in</button>
      {hasToken() && <p class="alarm" role="alert">The hub refused that token.</p>}
    </form>
  );
}

const ranges = ["15m", "1h", "6h", "24h", "7d", "30d", "1y"];

function usualRange({ page, subject }: Place): string {
  if (page === "jobs") return subject ? "Its whole run" : "Last 7d";
  if (page === "findings") return "Last 30d";
  return page === "cost" || page === "users" || page === "groups" ? "Last 7d" : "Last 1h";
}

function Range(place: Place): JSX.Element {
  const { query } = place;
  return (
    <select aria-label="Time range" value={query.from ? "zoomed" : (query.range ?? "")}
      onChange={(event) => change({ range: event.currentTarget.value, from: null, to: null }, true)}>
      <option value="">{usualRange(place)}</option>
      {ranges.map((range) => <option key={range} value={range}>{range} to now</option>)}
      {query.from && <option value="zoomed">{moment(Number(query.from))} to {moment(Number(query.to))}</option>}
    </select>
  );
}

function App(): JSX.Element {
  const place = usePlace();
  const { data: cluster, problem } = useApi<Cluster>("cluster");
  const page = Object.hasOwn(pages, place.page) ? pages[place.page] : undefined;
  const signedIn = !(problem instanceof SignedOut);
  const heading = place.subject || (page?.title ?? "No such page");
  if (cluster) setCurrency(cluster.currency);
  useEffect(() => {
    document.title = `${heading} · gpusight${cluster?.demo ? " (simulated)" : ""}`;
  }, [heading, cluster?.demo]);
  useEffect(() => window.scrollTo(0, 0), [place.page, place.subject]);
  return (
    <>
      <header>
        <a class="brand" href={linkTo("")}><img src="icon.svg" alt="" width="22" height="22" />gpusight</a>
        {cluster && signedIn && (
          <>
            <nav aria-label="Pages">
              {Object.entries(pages).map(([name, { title, listed, count }]) => (listed?.(cluster) ?? true) && (
                <a key={name} href={linkTo(name)} aria-current={name === place.page ? "page" : undefined}>
                  {title}{Boolean(count?.(cluster)) && <span class="count">{count?.(cluster)}</span>}
                </a>
              ))}
            </nav>
            <Search />
          </>
        )}
      </header>
      <main>
        {!signedIn ? <SignIn /> : (
          <>
            <div class="title">
              <h1>{heading}</h1>
              {cluster?.demo && <span class="demo">Simulated demo fleet: these are not real GPUs</span>}
              <Range {...place} />
            </div>
            {problem && (
              <p class="notice" role="alert">
                The hub does not answer{cluster && ", so what follows is out of date"}. Check that{" "}
                <code>gpusight hub</code> is running; this page keeps trying.
              </p>
            )}
            {cluster?.store_error && <p class="notice" role="alert">{cluster.store_error}</p>}
            <div key={`${place.page}/${place.subject}`} class={problem ? "page out-of-date" : "page"}>
              {cluster ? page?.draw(cluster, place.subject) : !problem && <p class="empty">Loading…</p>}
            </div>
          </>
        )}
      </main>
    </>
  );
}

const root = document.getElementById("app");
if (root) render(<App />, root);
