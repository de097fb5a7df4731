import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ask, withQuery } from "../api";
import { useLive } from "../live";
import { linkTo } from "../place";
import type { List, Workload } from "../types";

interface Found { name: string; about: string; link: string; isExact: boolean }

const mostOfAKind = 6;

async function search(text: string): Promise<Found[]> {
  if (!text) return [];
  const list = async <T,>(route: string): Promise<T[]> =>
    (await ask<List<T>>(withQuery(route, { search: text, limit: mostOfAKind }))).items;
  const isAny = (...names: (string | null)[]): boolean => names.some((name) => name?.toLowerCase() === text.toLowerCase());
  const named = async (about: string): Promise<Found[]> => (await list<{ name: string }>(`${about}s`))
    .map(({ name }) => ({ name, about, link: linkTo(`${about}s`, name), isExact: isAny(name) }));
  const jobs = async (): Promise<Found[]> => (await list<Workload>("workloads?from=0"))
    .map(({ id, name, state, job_number, alias }) =>
      ({ name: name ?? id, about: `${id}, ${state}`, link: linkTo("jobs", id), isExact: isAny(id, name, job_number, alias) }));
  const found = await Promise.all([named("node"), named("user"), named("group"), jobs()]);
  return found.flat().sort((a, b) => Number(b.isExact) - Number(a.isExact));
}

export function Search(): JSX.Element {
  const [typed, setTyped] = useState("");
  const input = useRef<HTMLInputElement>(null);
  const text = (): string => input.current?.value.trim() ?? "";
  // The whole past is searched, so not at every key.
  const { data: found, problem } = useLive(typed, async () => {
    await new Promise((resolve) => setTimeout(resolve, 120));
    return text() === typed.trim() ? search(text()) : [];
  }, 60);
  useEffect(() => {
    const clear = (): void => setTyped("");
    function onKey(event: KeyboardEvent): void {
      if (event.key === "Escape") clear();
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      input.current?.focus();
    }
    window.addEventListener("keydown", onKey);
    window.addEventListener("hashchange", clear);
    return () => {
      window.removeEventListener("keydown", onKey);
      window.removeEventListener("hashchange", clear);
    };
  }, []);
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    const asked = text();
    const [first] = await search(asked).catch(() => []);
    if (first && asked === text()) location.assign(first.link);
  }
  return (
    <form class="search" role="search" onSubmit={(event) => void submit(event)}>
      <input ref={input} type="search" aria-label="Search" placeholder="Search nodes, jobs, users  /" value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)} />
      {typed.trim() && (
        <ul>
          {found?.map(({ name, about, link }) => (
            <li key={link}><a href={link}>{name} <span class="quiet">{about}</span></a></li>
          ))}
          {!found?.length && (
            <li class="empty">{problem?.message ?? (found ? "Nothing has that name or number." : "Searching…")}</li>
          )}
        </ul>
      )}
    </form>
  );
}
