// What a grid shows of a subscription: a copy of the relation if it began with a snapshot, and else its latest changes.
import type { Row } from "../api/client";
import type { Change } from "../api/events";

export interface GridRow {
  key: string;
  cells: Row;
  copies: number;
  change?: "arrived" | "withdrawn" | "updated";
  /** The row that an updated one has replaced. */
  before?: Row;
}

export const fixedRows = (rows: Row[] = []): GridRow[] => rows.map((cells, i) => ({ key: String(i), cells, copies: 1 }));

/** Times are in milliseconds. */
export interface ShownRows {
  readonly size: number;
  apply(changes: Change[], now: number): void;
  /** The rows, unless they look as they did at the last call. */
  paint(now: number): GridRow[] | undefined;
}

const markMillis = 2500;
/** So many withdrawn rows may linger, or as many as there are present ones. */
const minLingering = 20;
const keptChanges = 1000;

interface Entry extends GridRow {
  changedAt: number;
  painted: boolean;
}

const leading = ({ cells }: Entry, length: number): string => JSON.stringify(cells.slice(0, length));

export class Copy implements ShownRows {
  private readonly present = new Map<string, Entry>();
  /** Oldest first. */
  private readonly withdrawn = new Map<string, Entry>();
  private lastChange = -Infinity;
  private dirty = true;
  /** No fewer leading columns have told the rows apart at every look. */
  private keyLength = 0;

  constructor(snapshot: Change[]) {
    this.apply(snapshot, -Infinity);
  }

  get size(): number {
    return this.present.size;
  }

  apply(changes: Change[], now: number): void {
    for (const { diff, row } of changes) {
      const key = JSON.stringify(row);
      const { copies = 0, painted = false } = this.present.get(key) ?? {};
      const entry: Entry = { key, cells: row, copies: copies + diff, changedAt: now, painted, change: diff > 0 ? "arrived" : undefined };
      this.withdrawn.delete(key);
      if (entry.copies > 0) this.present.set(key, entry);
      else if (this.present.delete(key) && painted) this.withdrawn.set(key, { ...entry, change: "withdrawn", painted: false });
      this.lastChange = now;
      this.dirty = true;
    }
  }

  paint(now: number): GridRow[] | undefined {
    if (!this.dirty) return undefined;
    this.dirty = now - this.lastChange <= markMillis;
    this.pairUpdates();
    for (const [key, entry] of this.withdrawn) {
      if (now - entry.changedAt > markMillis || this.withdrawn.size > Math.max(minLingering, this.size)) this.withdrawn.delete(key);
    }
    return [...this.present.values(), ...this.withdrawn.values()].map((entry) => {
      entry.painted = true;
      return now - entry.changedAt > markMillis ? { key: entry.key, cells: entry.cells, copies: entry.copies } : { ...entry };
    });
  }

  /**
   * A row that went and one that came are shown as one, if they agree in the leading columns
   * that tell the rows apart. Otherwise a busy total would be buried under its old values.
   */
  private pairUpdates(): void {
    const gone = [...this.withdrawn.values()].filter(({ painted }) => !painted);
    const width = gone[0]?.cells.length ?? 0;
    if (gone.length > 1) this.keyLength ||= 1;
    for (; this.keyLength < width; this.keyLength++) {
      const length = this.keyLength;
      const keyed = new Map<string, Entry>();
      for (const entry of this.present.values()) {
        if (keyed.size === keyed.set(leading(entry, length), entry).size) break;
      }
      if (keyed.size < this.size) continue;
      for (const old of gone) {
        const next = keyed.get(leading(old, length));
        if (!next || next.painted || next.before) continue;
        Object.assign(next, { change: "updated", before: old.cells });
        this.withdrawn.delete(old.key);
      }
      return;
    }
  }
}

/** Newest first. */
export class LatestChanges implements ShownRows {
  private rows: GridRow[] = [];
  private painted?: GridRow[];
  private count = 0;

  get size(): number {
    return this.rows.length;
  }

  apply(changes: Change[]): void {
    const added = changes.slice(-keptChanges).map(({ diff, row }): GridRow => ({ key: String(this.count++), cells: row, copies: Math.abs(diff), change: diff > 0 ? "arrived" : "withdrawn" }));
    if (added.length > 0) this.rows = [...added.reverse(), ...this.rows].slice(0, keptChanges);
  }

  paint(): GridRow[] | undefined {
    return this.painted === this.rows ? undefined : (this.painted = this.rows);
  }
}
