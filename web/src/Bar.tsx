/** The top of every page: its sections, the pages of one section, and the search. */
import type { JSX } from "preact";
import { firstPage, pages, sections } from "./pages";
import { Search } from "./parts/Search";
import { linkTo } from "./place";
import type { Cluster, Me } from "./types";

export const focusHeading = (): void => document.querySelector("h1")?.focus({ preventScroll: true });

function focusFirstRow(): void {
  const link = document.querySelector<HTMLElement>("main tbody a");
  if (link) link.focus();
  else focusHeading();
}

interface Known { cluster: Cluster; me: Me }

interface EntryProps extends Known { title: string; names: string[]; current?: "page" | "true" | false; hint?: string }

function Entry({ title, names, current, hint, cluster, me }: EntryProps): JSX.Element {
  const [first = ""] = names;
  const counts = names.map((name) => pages[name]?.count?.(cluster) ?? 0);
  // A count is of the page that the link opens. The others' trouble shows as a mark.
  const [count = 0] = counts;
  return (
    <a href={linkTo(first === firstPage(me) ? "" : first)} aria-current={current || undefined} title={hint}>
      {title}
      {count > 0 && <span class="count">{count}</span>}
      {count === 0 && counts.some(Boolean) && <span class="count" role="img" aria-label="needs attention">!</span>}
    </a>
  );
}

export function Bar({ current, of: known }: { current: string; of?: Known }): JSX.Element {
  const isListed = (name: string): boolean => known !== undefined && (pages[name]?.listed?.(known.cluster) ?? true);
  const titleOf = (name: string): string => pages[name]?.title ?? name;
  const siblings = Object.values(sections()).find((names) => names.includes(current))?.filter(isListed);
  return (
    <header>
      {known && <button class="skip" onClick={focusFirstRow}>Skip to the first row</button>}
      {known && <button class="skip" onClick={focusHeading}>Skip to the page</button>}
      <div class="bar">
        <a class="brand" href={linkTo("")}><img src="icon.svg" alt="" width="22" height="22" />gpusight</a>
        {known && (
          <>
            <nav class="sections" aria-label="Sections">
              {Object.entries(sections()).map(([title, names]) => (
                <Entry key={title} {...known} title={title} names={names.filter(isListed)}
                  current={names.includes(current) && "true"} hint={names.filter(isListed).map(titleOf).join(", ")} />
              ))}
            </nav>
            <Search />
            {known.me.way !== "open" && <a class="account" href={linkTo("account")}>{known.me.name}</a>}
          </>
        )}
      </div>
      {known && siblings && (
        <nav class="pages" aria-label="Pages">
          {siblings.map((name) =>
            <Entry key={name} {...known} title={titleOf(name)} names={[name]} current={name === current && "page"} />)}
        </nav>
      )}
    </header>
  );
}
