/** Every view is in the URL's fragment, which a proxy's sub-path leaves alone. */
import { useLayoutEffect, useState } from "preact/hooks";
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

const address = (page: string, subject: string, query: Parameters): string =>
  withQuery(`#/${page}${subject && "/"}${encodeURIComponent(subject)}`, query);

/** One job, finding or incident has a time of its own. */
const hasOwnTime = (page: string, subject: string): boolean =>
  subject !== "" && ["jobs", "sweeps", "compare", "findings", "incidents"].includes(page);

/** Cost and the pages that break it down. */
const isOfCost = (page: string, subject: string): boolean =>
  page === "cost" || (subject !== "" && ["groups", "users"].includes(page));

/** What these say of a few minutes would mislead. */
const judgesPeriod = (page: string, subject: string): boolean =>
  isOfCost(page, subject) || ["capacity", "review", "reliability", "services"].includes(page);

type Query = Partial<Place["query"]>;

const daySeconds = 86_400;
const unitSeconds: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600, d: daySeconds };

/** The URL's words for a period. Under a zoom, `before` holds those of the period that was zoomed into. */
export const noPeriod = { range: null, from: null, to: null, month: null, before: null };

export const isZoomed = (): boolean => Boolean(here().query.from && here().query.before);

function unzoomed(): Query {
  const { query } = here();
  const { range, from, to, month } = isZoomed() ? Object.fromEntries(new URLSearchParams(query.before)) : query;
  return { range, from, to, month };
}

function isUnderADay({ range, from, to, month }: Query): boolean {
  if (from) return Number(to ?? Date.now() / 1000) - Number(from) < daySeconds;
  if (month || !range) return false;
  const parts = [...range.matchAll(/([\d.]+)([a-z]+)/g)];
  return parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (unitSeconds[unit] ?? Infinity), 0) < daySeconds;
}

function periodFor(page: string, subject: string): Query {
  const now = here();
  if (hasOwnTime(page, subject) || hasOwnTime(now.page, now.subject)) return {};
  // A row's own page must show the period that the row counted.
  const opensRow = subject !== "" && judgesPeriod(now.page, now.subject);
  const { range, from, to, month, before } = now.query;
  if (opensRow || !judgesPeriod(page, subject)) return { range, from, to, month, before: from && before };
  const isOfMoney = (one: string, its: string): boolean => isOfCost(one, its) || one === "services";
  const isAkin = page === now.page || (isOfMoney(page, subject) && isOfMoney(now.page, now.subject));
  return isAkin || !isUnderADay(unzoomed()) ? unzoomed() : {};
}

/**
 * The time range goes along, but neither to nor from what has a time of its own. A zoom, or a range of under a day,
 * does not go to a page that judges a period. Among costs, the cluster goes along too.
 */
export function linkTo(page: string, subject = "", query: Parameters = {}): string {
  const now = here();
  const carried = Object.keys(noPeriod).some((name) => query[name]) ? {} : periodFor(page, subject);
  const cluster = isOfCost(page, subject) && isOfCost(now.page, now.subject) ? now.query.cluster : undefined;
  return address(page, subject, { ...carried, cluster, ...query });
}

export function linkToChanged(changes: Parameters): string {
  const { page, subject, query } = here();
  return address(page, subject, { ...query, ...changes });
}

export function change(changes: Parameters, inHistory = false): void {
  history[inHistory ? "pushState" : "replaceState"](null, "", linkToChanged(changes));
  window.dispatchEvent(new Event("hashchange"));
}

/** For a change of filter or period, after which every table starts at its first page. */
export function refine(changes: Parameters, inHistory = false): void {
  const offsets = Object.keys(here().query).filter((name) => name.endsWith("offset"));
  change({ ...Object.fromEntries(offsets.map((name) => [name, null])), ...changes }, inHistory);
}

export function zoomTo(from: number, to: number): void {
  refine({ ...noPeriod, from, to, before: withQuery("", unzoomed()).slice(1) || "usual" }, true);
}

export const resetZoom = (): void => refine({ ...noPeriod, ...unzoomed() }, true);

export function usePlace(): Place {
  const [place, setPlace] = useState(here);
  // Before the first paint, or a change of address just after loading would be missed.
  useLayoutEffect(() => {
    const follow = (): void => setPlace(here());
    window.addEventListener("hashchange", follow);
    return () => window.removeEventListener("hashchange", follow);
  }, []);
  return place;
}

export function period(usual: Parameters = { since: "1h" }): Parameters {
  const { range, from, to, month } = here().query;
  return from ? { from, to } : month ? { month } : range ? { since: range } : usual;
}

export const week = { since: "7d" };
