import { type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import "uplot/dist/uPlot.min.css";
import { SignedOut } from "./api";
import "./app.css";
import { setCurrency } from "./format";
import { useApi } from "./live";
import { seesAll, setMe } from "./me";
import { Bar, focusHeading } from "./Bar";
import { firstPage, pageAt } from "./pages";
import { returnToPlace, SignIn } from "./pages/SignIn";
import { asOf } from "./parts/Bits";
import { setClusters } from "./parts/Filters";
import { AnswerOutcome } from "./parts/Respond";
import { usePlace } from "./place";
import type { Cluster, Me } from "./types";

const beforeIds: Record<string, string> = { findings: "Finding ", incidents: "Incident ", sweeps: "Sweep ", compare: "Compare " };

function App(): JSX.Element {
  const place = usePlace();
  const { data: cluster, at, problem } = useApi<Cluster>("cluster");
  const { data: me } = useApi<Me>("me", 30);
  if (me) setMe(me);
  const name = place.page || firstPage(me);
  const page = pageAt({ page: name, subject: place.subject });
  const subject = page.drawOne ? place.subject : "";
  const signedIn = !(problem instanceof SignedOut);
  const heading = subject ? `${beforeIds[place.page] ?? ""}${subject}` : page.title;
  if (cluster) setCurrency(cluster.currency);
  if (cluster) setClusters(cluster.clusters);
  useEffect(() => {
    document.title = `${heading} · gpusight${cluster?.demo ? " (simulated)" : ""}`;
  }, [heading, cluster?.demo]);
  const isFirst = useRef(true);
  useLayoutEffect(() => {
    window.scrollTo(0, 0);
    // The link that led here is gone, so the keyboard goes on from the heading.
    if (!isFirst.current && !document.activeElement?.closest("nav")) focusHeading();
    isFirst.current = false;
  }, [place.page, place.subject]);
  return (
    <>
      <Bar current={page.under ?? name} of={cluster && me && signedIn ? { cluster, me } : undefined} />
      <main>
        {problem instanceof SignedOut ? <SignIn ways={problem.ways} /> : (
          <>
            <div class="title">
              <h1 tabIndex={-1}>{heading}</h1>
              {me && !seesAll() && name !== "mine" && <span class="quiet">Others' jobs and costs are left out.</span>}
              {cluster?.demo && <span class="demo">Simulated demo fleet: these are not real GPUs</span>}
            </div>
            {problem && (
              <p class="notice" role="alert">
                {problem.message} {at && `What follows is out of date: ${asOf(at)}.`} Check that{" "}
                <code>gpusight hub</code> is running; this page keeps trying.
              </p>
            )}
            <AnswerOutcome key={`warning/${place.page}/${place.subject}`} />
            {me?.notice && <p class="notice" role="status">{me.notice}</p>}
            {cluster?.store_error && <p class="notice" role="alert">{cluster.store_error}</p>}
            <div key={`${place.page}/${place.subject}`} class={problem ? "page out-of-date" : "page"}>
              {cluster && me && (subject ? page.drawOne?.(subject) : page.draw(cluster, me))}
              {!(cluster && me) && !problem && <p class="empty">Loading…</p>}
            </div>
          </>
        )}
      </main>
    </>
  );
}

returnToPlace();
const root = document.getElementById("app");
if (root) render(<App />, root);
