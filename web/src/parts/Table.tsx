import type { ComponentChildren, JSX } from "preact";
import { useApi, withQuery } from "../api";
import { type Format, number, unknown } from "../format";
import { change, here } from "../place";
import type { List, Maybe } from "../types";
import { Waiting } from "./Bits";

export interface Column<T> {
  title: string;
  field?: keyof T & string; // what it sorts by, and shows unless it has a `cell`
  format?: Format;
  cell?: (item: T) => ComponentChildren;
  wraps?: boolean;
}

function show<T>(column: Column<T>, item: T): ComponentChildren {
  const value = column.field && item[column.field];
  return column.cell?.(item) ?? column.format?.(value as Maybe) ?? String(value ?? unknown);
}

const classOf = <T,>(column: Column<T>): string => (column.format ? "figure" : column.wraps ? "wraps" : "");

interface RowsProps<T> { columns: Column<T>[]; items: T[]; empty: string; sort?: string; onSort?: (by: string) => void }

export function Rows<T>({ columns, items, empty, sort, onSort }: RowsProps<T>): JSX.Element {
  if (items.length === 0) return <p class="empty">{empty}</p>;
  return (
    <div class="scroller" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => {
              const { field, title } = column;
              const order = sort === field ? "ascending" : sort === `-${field}` ? "descending" : undefined;
              const down = order ? order === "ascending" : column.format !== undefined;
              const next = `${down ? "-" : ""}${field}`;
              return (
                <th key={title} class={classOf(column)} aria-sort={field && order}>
                  {field && onSort ? <button onClick={() => onSort(next)}>{title}</button> : title}
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {items.map((item, row) => (
            <tr key={row}>{columns.map((one) => <td key={one.title} class={classOf(one)}>{show(one, item)}</td>)}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface TableProps<T> { route: string; columns: Column<T>[]; empty: string; name?: string; size?: number }

/** Sorted and paged by the hub. A `name` keeps its place in the URL apart from another table's. */
export function Table<T>({ route, columns, empty, name = "", size = 50 }: TableProps<T>): JSX.Element {
  const sort = here().query[`${name}sort`];
  const offset = Math.max(0, Number(here().query[`${name}offset`]) || 0);
  const live = useApi<List<T>>(withQuery(route, { sort, offset, limit: size }));
  if (!live.data) return <Waiting live={live} />;
  const { items, total } = live.data;
  const turn = (by: number) => (): void => change({ [`${name}offset`]: Math.max(0, offset + by) || null });
  return (
    <>
      <Rows columns={columns} items={items} empty={empty} sort={sort}
        onSort={(by) => change({ [`${name}sort`]: by, [`${name}offset`]: null })} />
      {(total > size || offset > 0) && (
        <div class="pager">
          <span class="quiet">{number(offset + 1)}–{number(offset + items.length)} of {number(total)}</span>
          <button disabled={offset === 0} onClick={turn(-size)}>Previous</button>
          <button disabled={offset + size >= total} onClick={turn(size)}>Next</button>
        </div>
      )}
    </>
  );
}
