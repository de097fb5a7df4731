import { useEffect, useState } from "preact/hooks";

export class SignedOut extends Error {}
/** The hub answered, and said no. */
export class Refused extends Error {}

const tokenKey = "gpusight-token";
export const hasToken = (): boolean => sessionStorage.getItem(tokenKey) !== null;
export const keepToken = (token: string): void => sessionStorage.setItem(tokenKey, token);

export type Parameters = Record<string, string | number | null | undefined>;

export function withQuery(path: string, parameters: Parameters): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if ((value ?? "") !== "") query.set(name, String(value));
  return String(query) ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path;
}

export async function send(route: string, posted?: object, method = posted ? "POST" : "GET"): Promise<Response> {
  const token = sessionStorage.getItem(tokenKey);
  // A header cannot carry other characters, so such a token cannot be the right one.
  if (token !== null && !/^[ -~]*$/.test(token)) throw new SignedOut();
  // Relative, so that it works under a proxy's sub-path.
  const response = await fetch(`api/v1/${route}`, {
    method,
    body: posted && JSON.stringify(posted),
    headers: { ...(token && { Authorization: `Bearer ${token}` }), "Content-Type": "application/json" },
    signal: AbortSignal.timeout(30_000),
  });
  if (response.status === 401) throw new SignedOut();
  if (!response.ok) throw new Refused(((await response.json()) as { error?: string }).error);
  return response;
}

export async function ask<T>(route: string, posted?: object): Promise<T> {
  return (await (await send(route, posted)).json()) as T;
}

export interface Live<T> { data?: T; problem?: Error }

export const refreshAll = (): boolean => window.dispatchEvent(new Event("refresh"));

/** Asks again and again. The last answer stays until the next, so that nothing jumps. */
export function useLive<T>(key: string, load: () => Promise<T>, seconds = 3): Live<T> {
  const [live, setLive] = useState<Live<T>>({});
  useEffect(() => {
    let timer: number | undefined;
    let turn = 0;
    async function refresh(): Promise<void> {
      const startedAt = performance.now();
      const own = ++turn;
      window.clearTimeout(timer);
      const answer: Live<T> = await load().then((data) => ({ data }), (problem: Error) => ({ problem }));
      if (own !== turn) return;
      setLive((last) => ({ data: answer.data ?? last.data, problem: answer.problem }));
      // What is slow is asked for less often, so that watching stays cheap for the hub.
      const pause = Math.max(seconds * 1000, 10 * (performance.now() - startedAt)) * (document.hidden ? 10 : 1);
      if (!(answer.problem instanceof SignedOut)) timer = window.setTimeout(again, Math.min(pause, 60_000));
    }
    const again = (): void => void refresh();
    again();
    window.addEventListener("refresh", again);
    return () => {
      turn++;
      window.clearTimeout(timer);
      window.removeEventListener("refresh", again);
    };
  }, [key]);
  return live;
}

export function useApi<T>(route: string, seconds?: number): Live<T> {
  return useLive(route, () => ask<T>(route), seconds);
}
