import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { withQuery } from "../api";
import { type Format, number, unknown } from "../format";
import { type Live, useApi, useMedia } from "../live";
import { change, here } from "../place";
import type { List, Maybe } from "../types";
import { Age, Waiting } from "./Bits";

export interface Column<T> {
  title: string;
  field?: keyof T & string; // what it sorts by, and shows unless it has a `cell`
  format?: Format;
  cell?: (item: T) => ComponentChildren;
  fit?: "name" | "date" | "prose"; // how it gives way when room is short; else it keeps its width
  firstOnPhone?: boolean;
}

const tracks = { name: "minmax(var(--name), auto)", date: "minmax(min-content, auto)", prose: "minmax(var(--prose), 1fr)" };

const mostOnACard = 11;

function show<T>(column: Column<T>, item: T): ComponentChildren {
  const value = column.field && item[column.field];
  return column.cell?.(item) ?? column.format?.(value as Maybe) ?? String(value ?? unknown);
}

const classOf = <T,>({ fit, format }: Column<T>): string => fit ?? (format ? "figure" : "");

function Heading<T>(props: { column: Column<T>; sort?: string; onSort?: (by: string) => void }): JSX.Element {
  const { column, sort, onSort } = props;
  const { field, title } = column;
  const order = sort === field ? "ascending" : sort === `-${field}` ? "descending" : undefined;
  const down = order ? order === "ascending" : column.format !== undefined;
  return (
    <th scope="col" class={classOf(column)} aria-sort={field && order}>
      {field && onSort ? <button onClick={() => onSort(`${down ? "-" : ""}${field}`)}>{title}</button> : title}
    </th>
  );
}

interface Shape<T> {
  columns: Column<T>[];
  keyOf: (item: T) => string; // so that a row keeps what was typed in it when the list moves
  isMarked?: (item: T) => boolean;
}

export function Rows<T>(props: Shape<T> & { items: T[]; sort?: string; onSort?: (by: string) => void }): JSX.Element {
  const { items, keyOf, isMarked, sort, onSort } = props;
  const isPhone = useMedia("(max-width: 760px)");
  const columns = [...props.columns].sort((a, b) => (isPhone ? Number(b.firstOnPhone ?? 0) - Number(a.firstOnPhone ?? 0) : 0));
  // A row that is moved loses the focus.
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (focused instanceof HTMLElement && document.activeElement === document.body) focused.focus({ preventScroll: true });
  });
  const scroller = useRef<HTMLDivElement>(null);
  const [isTooWide, setTooWide] = useState(false);
  const [isUnfolded, setUnfolded] = useState(false);
  const isLongCard = isTooWide && columns.length > mostOnACard;
  const [hasControls, setHasControls] = useState(true);
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box) return;
    // It stays so while the screen is a phone's, or the layout would jump with each new figure.
    setTooWide(isPhone && (isTooWide || box.scrollWidth > box.clientWidth));
    setHasControls(box.querySelector("a, button") !== null);
  });
  const tell = ({ currentTarget: cell }: JSX.TargetedMouseEvent<HTMLElement>): void =>
    void (cell.title = cell.scrollWidth > cell.clientWidth ? cell.innerText : "");
  return (
    // The arrow keys scroll it from any control inside, so it needs a Tab stop only where it has none.
    <div ref={scroller} class="scroller" tabIndex={hasControls ? undefined : 0}>
      {isLongCard && (
        <button class="unfold" onClick={() => setUnfolded(!isUnfolded)}>
          {isUnfolded ? "Show fewer columns" : `Show all ${columns.length} columns`}
        </button>
      )}
      <table class={`${isTooWide ? "cards" : ""} ${isLongCard && !isUnfolded ? "folded" : ""}`}
        style={{ gridTemplateColumns: columns.map(({ fit }) => tracks[fit ?? "date"]).join(" ") }}>
        <thead>
          <tr>{columns.map((column) => <Heading key={column.title} {...{ column, sort, onSort }} />)}</tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)} aria-current={isMarked?.(item) || undefined}>
              {columns.map((one) =>
                <td key={one.title} class={classOf(one)} data-title={one.title} onMouseEnter={tell}>{show(one, item)}</td>)}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export interface Paged<L> { live: Live<L>; name: string; sort?: string; offset: number; size: number }

interface Paging { name?: string; size?: number; seconds?: number }

/** Sorted and paged by the hub. A `name` keeps its place in the URL apart from another table's. */
export function usePaged<L>(route: string, { name = "", size = 50, seconds }: Paging = {}): Paged<L> {
  const sort = here().query[`${name}sort`];
  const offset = Math.max(0, Number(here().query[`${name}offset`]) || 0);
  return { live: useApi<L>(withQuery(route, { sort, offset, limit: size }), seconds), name, sort, offset, size };
}

export function PagedRows<T>(props: Shape<T> & { paged: Paged<List<T>>; empty: string }): JSX.Element {
  const { live, name, sort, offset, size } = props.paged;
  const { items = [], total = 0 } = live.data ?? {};
  const frame = useRef<HTMLDivElement>(null);
  const turnTo = (first: number): void => change({ [`${name}offset`]: Math.max(0, first) || null });
  const isPastTheEnd = live.data !== undefined && offset > 0 && offset >= total;
  const isLoading = (!live.data && !live.problem) || isPastTheEnd;
  useEffect(() => void (isPastTheEnd && turnTo(size * Math.floor((total - 1) / size))), [isPastTheEnd]);
  return (
    <div ref={frame} style={{ minHeight: isLoading ? frame.current?.offsetHeight : undefined }}>
      <Age live={live} />
      {(isLoading || total > 0) && (
        <Rows {...props} items={items} sort={sort} onSort={(by) => change({ [`${name}sort`]: by, [`${name}offset`]: null })} />
      )}
      {!live.data ? <Waiting live={live} /> : total === 0 && <p class="empty">{props.empty}</p>}
      {total > size && (
        <div class="pager">
          <span class="quiet">{number(offset + 1)}–{number(offset + items.length)} of {number(total)}</span>
          <button disabled={offset === 0} onClick={() => turnTo(offset - size)}>Previous</button>
          <button disabled={offset + size >= total} onClick={() => turnTo(offset + size)}>Next</button>
        </div>
      )}
    </div>
  );
}

export function Table<T>(props: Shape<T> & Paging & { route: string; empty: string }): JSX.Element {
  return <PagedRows {...props} paged={usePaged<List<T>>(props.route, props)} />;
}
