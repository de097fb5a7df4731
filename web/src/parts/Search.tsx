/** The header's search: a combobox, in which the focus stays in the box while arrows move through the results. */
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useLive } from "../live";
import { lookUp, type Results } from "./lookUp";

const listed = (kinds: string[]): string => new Intl.ListFormat("en").format(kinds);

function noteOn({ found, cut, failed }: Results): string {
  const notes = [
    !found.length && !failed.length && "Nothing has that name or number.",
    cut.length > 0 && `More ${listed(cut)} match than are shown. Type more of the name.`,
    failed.length > 0 && `The hub could not search ${listed(failed)}.`,
  ];
  return notes.filter(Boolean).join(" ");
}

const takesText = (target: EventTarget | null): boolean =>
  target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement;

export function Search(): JSX.Element {
  const [typed, setTyped] = useState("");
  const [isOpen, setOpen] = useState(false);
  // By its link, since the results may be renewed under it.
  const [activeLink, setActiveLink] = useState<string>();
  const form = useRef<HTMLFormElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const text = (): string => input.current?.value.trim() ?? "";
  const isShown = isOpen && typed.trim() !== "";
  // The whole past is searched, so not at every key.
  const { data: results, problem } = useLive(isShown ? typed.trim() : "", async (unwanted) => {
    await new Promise((resolve) => setTimeout(resolve, 150));
    return isShown && !unwanted.aborted ? lookUp(typed.trim(), unwanted) : undefined;
  }, 60);
  const found = results?.found ?? [];
  const active = found.findIndex(({ link }) => link === activeLink);

  function type(next: string): void {
    setTyped(next);
    setOpen(true);
    setActiveLink(undefined);
  }
  /** The box gives up the focus, so that `/` starts the next search. */
  function finish(): void {
    type("");
    input.current?.blur();
  }
  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (event.key === "Escape") type("");
      if (event.key !== "/" || event.ctrlKey || event.metaKey || takesText(event.target)) return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    }
    const onPointer = ({ target }: Event): void => void (form.current?.contains(target as Node) || setOpen(false));
    // A link to another page is followed while the box has no focus; a page's own change of address must not empty it.
    const onMove = (): void => void (document.activeElement === input.current || type(""));
    window.addEventListener("keydown", onKey);
    window.addEventListener("pointerdown", onPointer);
    window.addEventListener("hashchange", onMove);
    return () => {
      window.removeEventListener("keydown", onKey);
      window.removeEventListener("pointerdown", onPointer);
      window.removeEventListener("hashchange", onMove);
    };
  }, []);
  useLayoutEffect(() => document.getElementById(`found-${active}`)?.scrollIntoView({ block: "nearest" }), [active]);

  function move(event: KeyboardEvent): void {
    if (event.key === "Tab") setOpen(false);
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    event.preventDefault();
    setOpen(true);
    const next = event.key === "ArrowDown" ? (active + 1) % found.length : Math.max(active, 0) - 1;
    setActiveLink(found.at(next)?.link);
  }
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    const asked = text();
    setOpen(true);
    const ready = asked === typed.trim() ? results : undefined;
    const answer = ready ?? await lookUp(asked, new AbortController().signal).catch(() => undefined);
    const chosen = answer?.found[ready ? Math.max(active, 0) : 0];
    if (!chosen || asked !== text()) return;
    finish();
    location.assign(chosen.link);
  }

  return (
    <form ref={form} class="search" role="search" onSubmit={(event) => void submit(event)}>
      <input ref={input} type="search" role="combobox" aria-label="Search" placeholder="Search everything  /"
        autocomplete="off" aria-autocomplete="list" aria-controls="found" aria-expanded={isShown && found.length > 0}
        aria-activedescendant={active < 0 ? undefined : `found-${active}`} value={typed}
        onInput={(event) => type(event.currentTarget.value)} onKeyDown={move}
        onFocus={() => setOpen(true)} onClick={() => setOpen(true)} />
      <div class="found" hidden={!isShown}>
        <div id="found" role="listbox" aria-label="Results" hidden={!found.length}>
          {found.map(({ name, about, link }, at) => (
            <a key={link} id={`found-${at}`} role="option" aria-selected={at === active} tabIndex={-1} href={link}
              onClick={finish}>{name} <span class="quiet">{about}</span></a>
          ))}
        </div>
        <p class="quiet" aria-live="polite">{isShown && (problem?.message ?? (results ? noteOn(results) : "Searching…"))}</p>
      </div>
    </form>
  );
}
