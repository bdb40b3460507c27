// Rows, of which only those in sight are drawn. The grid is one stop for Tab, and arrows move within it.
import { ArrowDown, ArrowUp } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useId, useMemo, useRef, useState } from "preact/hooks";
import type { Cell, Column } from "../api/client";
import type { GridRow } from "../model/shown_rows";
import { comparer, isNumeric } from "../model/values";
import { useSize } from "./use_size";

const rowHeight = 32;
const spareRows = 6;
const shownLength = 300;

interface Order {
  column: number;
  descending: boolean;
}

interface Props {
  columns: Column[];
  rows: GridRow[];
  /** The rows have no order of their own, so they are sorted by all columns, and a row stays where it was. */
  unordered: boolean;
  openedKey?: string;
  onOpen(row: GridRow): void;
  /** Shown when there are no rows. */
  children: ComponentChildren;
}

function sortRows({ columns, rows, unordered }: Props, order: Order | undefined): GridRow[] {
  const orders = [...(order ? [order] : []), ...(unordered ? columns.map((_, column) => ({ column, descending: false })) : [])];
  const comparers = columns.map(comparer);
  return rows.toSorted((a, b) => {
    for (const { column, descending } of orders) {
      const difference = comparers[column]?.(a.cells[column] ?? null, b.cells[column] ?? null);
      if (difference) return descending ? -difference : difference;
    }
    return 0;
  });
}

/** Widths in pixels, from the first rows. They only grow, so that a live grid does not jitter. */
function useWidths(columns: Column[], rows: GridRow[]): number[] {
  const widths = useMemo(() => columns.map(({ name, type }) => Math.max(name.length * 8, Math.min(type.length, 24) * 6, 40) + 44), [columns]);
  for (const { cells, before = cells } of rows.slice(0, 200)) {
    cells.forEach((cell, i) => {
      const length = (cell?.length ?? 4) + (before[i] === cell ? 0 : (before[i]?.length ?? 4) + 1);
      widths[i] = Math.max(widths[i] ?? 0, Math.min(length * 7.7 + 28, 420));
    });
  }
  return widths;
}

const marks = { arrived: "+", withdrawn: "−", updated: "±" };

function Value({ cell, before }: { cell: Cell; before: Cell | undefined }): VNode {
  const show = (cell: Cell, length: number): ComponentChildren => (cell === null ? <span class="null">NULL</span> : cell.length > length ? `${cell.slice(0, length)}…` : cell);
  return before === undefined || before === cell ? <>{show(cell, shownLength)}</> : <><del>{show(before, 30)}</del><ins>{show(cell, shownLength)}</ins></>;
}

export function Grid(props: Props): VNode {
  const { columns, openedKey, onOpen } = props;
  const [id, scroller] = [useId(), useRef<HTMLDivElement>(null)];
  const { height } = useSize(scroller);
  const [top, setTop] = useState(0);
  const [order, setOrder] = useState<Order>();
  const [cursor, setCursor] = useState({ key: "", index: 0 });
  const rows = useMemo(() => sortRows(props, order), [props.rows, columns, order]);
  const widths = useWidths(columns, rows);
  const found = rows.findIndex((row) => row.key === cursor.key);
  const active = found >= 0 ? found : Math.min(cursor.index, rows.length - 1);
  const first = Math.max(Math.min(Math.floor(top / rowHeight), rows.length) - spareRows, 0);
  const page = Math.max(Math.floor(height / rowHeight) - 2, 1);

  const onKeyDown = (event: KeyboardEvent): void => {
    const targets: Record<string, number> = { ArrowDown: active + 1, ArrowUp: active - 1, PageDown: active + page, PageUp: active - page, Home: 0, End: rows.length, Enter: active };
    const index = Math.max(Math.min(targets[event.key] ?? NaN, rows.length - 1), 0);
    const [row, element] = [rows[index], scroller.current];
    if (!row || !element || event.target !== element) return;
    event.preventDefault();
    setCursor({ key: row.key, index });
    element.scrollTop = Math.max(Math.min(element.scrollTop, index * rowHeight), (index - page + 1) * rowHeight);
    if (event.key === "Enter") onOpen(row);
  };
  const cycle = (column: number): void => setOrder(order?.column !== column ? { column, descending: false } : order.descending ? undefined : { column, descending: true });

  return (
    <div class="grid" ref={scroller} role="grid" aria-label="Rows" aria-rowcount={rows.length + 1} aria-activedescendant={rows.length ? `${id}-${active}` : undefined}
      tabIndex={0} onKeyDown={onKeyDown} onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      style={{ "--columns": `44px ${widths.map((width) => `minmax(${width}px, ${width}fr)`).join(" ")}`, "--width": `${widths.reduce((sum, width) => sum + width, 44)}px` }}>
      <div class="grid-head" role="row" aria-rowindex={1}>
        <div role="columnheader" aria-label="Change" />
        {columns.map((column, i) => (
          <div role="columnheader" class={isNumeric(column) ? "number" : ""} aria-sort={order?.column === i ? (order.descending ? "descending" : "ascending") : undefined}>
            <button onClick={() => cycle(i)} title={`Sort by ${column.name}`}>
              <span>{column.name}{order?.column === i && (order.descending ? <ArrowDown size={12} /> : <ArrowUp size={12} />)}</span>
              <small>{column.type}</small>
            </button>
          </div>
        ))}
      </div>
      <div class="grid-body" role="rowgroup" style={{ height: `${rows.length * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}>
        {rows.slice(first, first + page + 2 * spareRows + 2).map((row, i) => (
          <div key={row.key} id={`${id}-${first + i}`} role="row" aria-rowindex={first + i + 2} aria-selected={row.key === openedKey}
            class={`grid-row ${row.change ?? ""} ${first + i === active ? "active" : ""}`}
            onClick={() => { setCursor({ key: row.key, index: first + i }); onOpen(row); }}>
            <div role="gridcell" class="mark" aria-label={row.change}>{row.copies > 1 ? `×${row.copies}` : row.change && marks[row.change]}</div>
            {columns.map((column, j) => (
              <div role="gridcell" class={isNumeric(column) ? "number" : ""}><Value cell={row.cells[j] ?? null} before={row.before?.[j]} /></div>
            ))}
          </div>
        ))}
      </div>
      {rows.length === 0 && props.children}
    </div>
  );
}
