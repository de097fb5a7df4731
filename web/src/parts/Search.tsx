import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ask, useLive, withQuery } from "../api";
import { linkTo } from "../place";
import type { List } from "../types";

const places = [["nodes", "nodes", "node"], ["workloads", "jobs", "job"], ["users", "users", "user"],
  ["groups", "groups", "group"]] as const;

async function search(q: string) {
  const found = await Promise.all((q ? places : []).map(async ([route, page, kind]) => {
    const { items } = await ask<List<{ id?: string; name: string }>>(withQuery(route, { q, limit: 5 }));
    return items.map(({ id, name }) =>
      kind === "job" ? { kind: id, name, link: linkTo(page, id ?? name) } : { kind, name, link: linkTo(page, name) });
  }));
  return found.flat();
}

export function Search(): JSX.Element {
  const [typed, setTyped] = useState("");
  const { data: found = [] } = useLive(typed, () => search(typed.trim()), 60);
  const input = useRef<HTMLInputElement>(null);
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
  }, []);
  function submit(event: Event): void {
    event.preventDefault();
    if (found[0]) location.assign(found[0].link);
  }
  return (
    <form class="search" role="search" onSubmit={submit}>
      <input ref={input} type="search" aria-label="Search" placeholder="Search nodes, jobs, users  /" value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)} />
      {typed && (
        <ul>
          {found.map(({ kind, name, link }) => (
            <li key={link}><a href={link}>{name} <span class="quiet">{kind}</span></a></li>
          ))}
          {found.length === 0 && <li class="empty">Nothing has that in its name.</li>}
        </ul>
      )}
    </form>
  );
}
