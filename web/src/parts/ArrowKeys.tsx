/** Many links as one Tab stop, with the arrow keys to move among them. */
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** The nearest link in the next row down, or up for -1. */
function inNextRow(links: HTMLElement[], from: HTMLElement, way: 1 | -1): HTMLElement | undefined {
  const own = from.getBoundingClientRect();
  const beyond = links.map((link) => ({ link, box: link.getBoundingClientRect() }))
    .filter(({ box }) => (way > 0 ? box.top >= own.bottom : box.bottom <= own.top));
  if (way < 0) beyond.reverse();
  const first = beyond[0]?.box;
  const row = beyond.filter(({ box }) => first && box.top < first.bottom && box.bottom > first.top);
  return row.sort((a, b) => Math.abs(a.box.left - own.left) - Math.abs(b.box.left - own.left))[0]?.link;
}

function moved(links: HTMLElement[], from: HTMLElement, key: string): HTMLElement | undefined {
  const at = links.indexOf(from);
  switch (key) {
    case "ArrowRight": return links[at + 1] ?? from;
    case "ArrowLeft": return links[at - 1] ?? from;
    case "ArrowDown": return inNextRow(links, from, 1) ?? from;
    case "ArrowUp": return inNextRow(links, from, -1) ?? from;
    case "Home": return links[0];
    case "End": return links.at(-1);
    default: return undefined;
  }
}

export function ArrowKeys(props: { class: string; label: string; children: ComponentChildren }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const lastFocused = useRef<EventTarget | null>(null);
  const allLinks = (): HTMLElement[] => [...frame.current?.querySelectorAll("a") ?? []];
  function keepOneStop(): void {
    const links = allLinks();
    const stop = links.find((link) => link === lastFocused.current) ?? links[0];
    for (const link of links) link.tabIndex = link === stop ? 0 : -1;
  }
  useLayoutEffect(keepOneStop);
  function onFocusIn(event: FocusEvent): void {
    lastFocused.current = event.target;
    keepOneStop();
  }
  function onKeyDown(event: KeyboardEvent): void {
    // Alt and an arrow is the browser's Back.
    if (event.altKey || event.ctrlKey || event.metaKey || !(event.target instanceof HTMLElement)) return;
    const next = moved(allLinks(), event.target, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  }
  return (
    <div ref={frame} class={props.class} role="group" aria-label={`${props.label}; the arrow keys move among them`}
      onFocusIn={onFocusIn} onKeyDown={onKeyDown}>
      {props.children}
    </div>
  );
}
