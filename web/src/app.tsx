import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Fleet, Gpu, GpuState } from "./api";
import { Grid } from "./Grid";
import { SignIn, SourceErrors } from "./Notices";
import { StateFilter, Totals } from "./Totals";
import { useFleet } from "./useFleet";
import "./app.css";

function mentions(gpu: Gpu, search: string): boolean {
  return [gpu.node, gpu.model, gpu.uuid, ...gpu.holders].join("\n").toLowerCase().includes(search);
}

function Overview({ fleet }: { fleet: Fleet }): JSX.Element {
  const [state, setState] = useState<GpuState | null>(null);
  const [typed, setTyped] = useState("");
  const search = typed.trim().toLowerCase();
  const gpus = fleet.gpus.filter((gpu) => (state === null || gpu.state === state) && mentions(gpu, search));
  return (
    <>
      <Totals cluster={fleet.cluster} />
      <SourceErrors sources={fleet.sources} />
      <div class="controls">
        <StateFilter cluster={fleet.cluster} chosen={state} onChoose={setState} />
        <input type="search" placeholder="Node, model or holder" aria-label="Search" value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)} />
      </div>
      <Grid nodes={fleet.nodes} gpus={gpus} filtered={state !== null || search !== ""} />
    </>
  );
}

function App(): JSX.Element {
  const [attempt, setAttempt] = useState(0);
  const { fleet, readAt, problem } = useFleet(attempt);
  const demo = fleet?.cluster.demo === true;
  useEffect(() => {
    document.title = demo ? "gpusight (simulated)" : "gpusight";
  }, [demo]);
  return (
    <>
      <header>
        <img src="icon.svg" alt="" width="22" height="22" />
        <h1>gpusight</h1>
        {demo && <span class="demo">Simulated demo fleet: these are not real GPUs</span>}
        {readAt && <time>Updated {readAt.toLocaleTimeString()}</time>}
      </header>
      <main>
        {problem === "signed-out" && <SignIn onToken={() => setAttempt(attempt + 1)} />}
        {problem === "unreachable" && (
          <p class="notice bad" role="alert">
            The hub does not answer{fleet && ", so what follows is out of date"}. Check that{" "}
            <code>gpusight hub</code> is running; this page keeps trying.
          </p>
        )}
        {fleet && <div class={problem ? "stale" : ""}><Overview fleet={fleet} /></div>}
        {!fleet && !problem && <p class="empty">Loading…</p>}
      </main>
    </>
  );
}

const root = document.getElementById("app");
if (root) render(<App />, root);
