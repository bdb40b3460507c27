// A copy of a subscribed relation, which also remembers what has just come and gone.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Column, Failure, Notice, Row } from "../api/client";
import { type Change, follow, tooLarge } from "../api/events";

export interface GridRow {
  key: string;
  cells: Row;
  copies: number;
  change?: "arrived" | "withdrawn";
}

/** The rows that came and went in one second. */
export interface Activity {
  second: number;
  arrived: number;
  withdrawn: number;
}

export interface Live {
  state: "connecting" | "live" | "retrying" | "ended";
  columns?: Column[];
  rows: GridRow[];
  activity: Activity[];
  notices: Notice[];
  failure?: Failure;
}

export const maxLiveRows = 50_000;
const markMillis = 2500;
const paintMillis = 200;
const keptSeconds = 60;
/** So many withdrawn rows may linger, or as many as there are present ones. */
const minLingering = 20;

interface Entry extends GridRow {
  changedAt: number;
  painted: boolean;
}

class Copy {
  readonly present = new Map<string, Entry>();
  /** Oldest first. */
  private readonly withdrawn = new Map<string, Entry>();
  private activity: Activity[] = [];
  private lastChange = -Infinity;
  private dirty = false;

  replace(changes: Change[]): void {
    this.present.clear();
    this.withdrawn.clear();
    for (const change of changes) this.add(change, -Infinity);
    this.dirty = true;
  }

  apply(changes: Change[], now: number): void {
    const activity = this.activityAt(now);
    for (const change of changes) {
      this.add(change, now);
      activity[change.diff > 0 ? "arrived" : "withdrawn"] += Math.abs(change.diff);
      this.lastChange = now;
      this.dirty = true;
    }
  }

  private add({ diff, row }: Change, now: number): void {
    const key = JSON.stringify(row);
    const entry = this.present.get(key) ?? { key, cells: row, copies: 0, changedAt: now, painted: false };
    Object.assign(entry, { copies: entry.copies + diff, changedAt: now, change: diff > 0 ? "arrived" : undefined });
    this.withdrawn.delete(key);
    if (entry.copies > 0) {
      this.present.set(key, entry);
      return;
    }
    this.present.delete(key);
    // With snapshot = false, rows go that were never seen to come.
    if (entry.painted || entry.copies < 0) this.withdrawn.set(key, { ...entry, copies: 0, change: "withdrawn" });
  }

  private activityAt(now: number): Activity {
    const second = Math.floor(now / 1000);
    const last = this.activity.at(-1);
    if (last && last.second >= second) return last;
    const known = new Map(this.activity.map((activity) => [activity.second, activity]));
    this.activity = Array.from({ length: keptSeconds }, (_, i) => second - keptSeconds + 1 + i).map((second) => known.get(second) ?? { second, arrived: 0, withdrawn: 0 });
    return this.activityAt(now);
  }

  /** What to show now. The rows are left out if they look as they did. */
  paint(now: number): Partial<Live> {
    this.activityAt(now);
    const activity = this.activity.map((second) => ({ ...second }));
    if (!this.dirty) return { activity };
    this.dirty = now - this.lastChange <= markMillis;
    for (const [key, entry] of this.withdrawn) {
      if (now - entry.changedAt > markMillis || this.withdrawn.size > Math.max(minLingering, this.present.size)) this.withdrawn.delete(key);
    }
    for (const entry of this.present.values()) {
      entry.painted = true;
      if (now - entry.changedAt > markMillis) entry.change = undefined;
    }
    return { activity, rows: [...this.present.values(), ...this.withdrawn.values()].map(({ key, cells, copies, change }) => ({ key, cells, copies, change })) };
  }
}

const connecting: Live = { state: "connecting", rows: [], activity: [], notices: [] };

/** Follows a statement. While paused, changes are taken in and not shown. */
export function useLiveRows(sql: string, paused: boolean): Live {
  const [live, setLive] = useState(connecting);
  const frozen = useRef(paused);
  frozen.current = paused;
  useEffect(() => {
    const [stop, copy] = [new AbortController(), new Copy()];
    const update = (changed: Partial<Live>): void => setLive((live) => ({ ...live, ...changed }));
    const paint = (): void => void (frozen.current || document.hidden || update(copy.paint(Date.now())));
    let columns: Column[] | undefined;
    let notices: Notice[] = [];
    let opening = false;
    setLive(connecting);
    void follow(sql, {
      columns: (described) => ([columns, notices, opening] = [described, [], true]),
      epoch(changes, snapshot) {
        if (snapshot) copy.replace(changes);
        else copy.apply(changes, Date.now());
        if (copy.present.size > maxLiveRows) {
          stop.abort();
          copy.replace([]);
          update({ state: "ended", failure: tooLarge, columns: undefined });
        } else if (opening) {
          opening = false;
          update({ state: "live", failure: undefined, columns, notices, ...copy.paint(Date.now()) });
        }
      },
      notice: (notice) => update({ notices: (notices = [...notices, notice]) }),
      interrupted: (failure, final) => update({ state: final ? "ended" : "retrying", failure }),
    }, stop.signal);
    const timer = setInterval(paint, paintMillis);
    return () => {
      stop.abort();
      clearInterval(timer);
    };
  }, [sql]);
  return live;
}

export const fixedRows = (rows: Row[] = []): GridRow[] => rows.map((cells, i) => ({ key: String(i), cells, copies: 1 }));
