import { useEffect, useState } from "preact/hooks";
import { type Fleet, loadFleet, SignedOut } from "./api";

const refreshMilliseconds = 2000;

export interface Live {
  fleet?: Fleet;
  readAt?: Date;
  problem?: "signed-out" | "unreachable";
}

/** Follows the hub. Changing `attempt` starts again after signing in. */
export function useFleet(attempt: number): Live {
  const [live, setLive] = useState<Live>({});
  useEffect(() => {
    let timer: number | undefined;
    let stopped = false;
    async function refresh(): Promise<void> {
      const startedAt = performance.now();
      try {
        const fleet = await loadFleet();
        if (!stopped) setLive({ fleet, readAt: new Date() });
      } catch (error) {
        if (error instanceof SignedOut) return setLive({ problem: "signed-out" });
        setLive((last) => ({ ...last, problem: "unreachable" }));
      }
      // A large fleet is asked for less often, so that watching it stays cheap for the hub.
      const pause = Math.min(Math.max(refreshMilliseconds, 10 * (performance.now() - startedAt)), 15_000);
      if (!stopped) timer = window.setTimeout(() => void refresh(), pause);
    }
    void refresh();
    return () => {
      stopped = true;
      window.clearTimeout(timer);
    };
  }, [attempt]);
  return live;
}
