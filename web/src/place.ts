/** Every view is in the URL's fragment, which a proxy's sub-path leaves alone. */
import { useEffect, useState } from "preact/hooks";
import { type Parameters, withQuery } from "./api";

export interface Place { page: string; subject: string; query: Record<string, string> }

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function here(): Place {
  const [, page = "", subject = "", query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { page, subject: decoded(subject), query: Object.fromEntries(new URLSearchParams(query)) };
}

/** The time range goes along to every page. */
export function linkTo(page: string, subject = "", query: Parameters = {}): string {
  const { range, from, to } = here().query;
  return withQuery(`#/${page}${subject && "/"}${encodeURIComponent(subject)}`, { range, from, to, ...query });
}

export function change(changes: Parameters, inHistory = false): void {
  const { page, subject, query } = here();
  history[inHistory ? "pushState" : "replaceState"](null, "", linkTo(page, subject, { ...query, ...changes }));
  window.dispatchEvent(new Event("hashchange"));
}

export function usePlace(): Place {
  const [place, setPlace] = useState(here);
  useEffect(() => {
    const follow = (): void => setPlace(here());
    window.addEventListener("hashchange", follow);
    return () => window.removeEventListener("hashchange", follow);
  }, []);
  return place;
}

export function period(usual = "1h"): Parameters {
  const { range, from, to } = here().query;
  return from ? { from, to } : { since: range ?? usual };
}
