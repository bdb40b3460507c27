// A subscription as state that is painted a few times a second, however fast it changes.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Column, Failure, Notice } from "../api/client";
import { follow, tooLarge } from "../api/events";
import { Copy, type GridRow, LatestChanges, type ShownRows } from "./shown_rows";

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
  /** The rows are the latest changes, and not the relation. */
  changesOnly: boolean;
  activity: Activity[];
  notices: Notice[];
  failure?: Failure;
}

const maxRows = 50_000;
const paintMillis = 200;
const keptSeconds = 60;

/** The last minute, ending with the present second. */
function upToNow(activity: Activity[]): Activity[] {
  const now = Math.floor(Date.now() / 1000);
  if (activity.at(-1)?.second === now) return activity;
  const known = new Map(activity.map((entry) => [entry.second, entry]));
  return Array.from({ length: keptSeconds }, (_, i) => now - keptSeconds + 1 + i).map((second) => known.get(second) ?? { second, arrived: 0, withdrawn: 0 });
}

const connecting: Live = { state: "connecting", rows: [], changesOnly: false, activity: [], notices: [] };

/** Follows a statement. While paused, changes are taken in and not shown. */
export function useLiveRows(sql: string, paused: boolean): Live {
  const [live, setLive] = useState(connecting);
  const frozen = useRef(paused);
  frozen.current = paused;
  useEffect(() => {
    const stop = new AbortController();
    let shown: ShownRows = new LatestChanges();
    let activity: Activity[] = [];
    // A connection's columns are held back until its first epoch, which they describe.
    let opening: Column[] | undefined;
    const update = (changed: Partial<Live>): void => setLive((live) => ({ ...live, ...changed }));
    const paint = (): void => {
      const rows = shown.paint(Date.now());
      update({ activity: (activity = upToNow(activity)), ...(rows && { rows }) });
    };
    setLive(connecting);
    void follow(sql, {
      columns: (columns) => (opening = columns),
      epoch(changes, snapshot) {
        if (snapshot) {
          shown = new Copy(changes);
        } else {
          shown.apply(changes, Date.now());
          const second = (activity = upToNow(activity)).at(-1);
          for (const { diff } of changes) if (second) second[diff > 0 ? "arrived" : "withdrawn"] += Math.abs(diff);
        }
        if (shown.size > maxRows) {
          stop.abort();
          shown = new Copy([]);
          update({ state: "ended", failure: tooLarge, columns: undefined });
        } else if (opening) {
          update({ state: "live", failure: undefined, columns: opening, notices: [], changesOnly: shown instanceof LatestChanges });
          opening = undefined;
          paint();
        }
      },
      notice: (notice) => setLive((live) => ({ ...live, notices: [...live.notices, notice] })),
      interrupted: (failure, final) => update({ state: final ? "ended" : "retrying", failure }),
    }, stop.signal);
    const timer = setInterval(() => frozen.current || document.hidden || paint(), paintMillis);
    return () => {
      stop.abort();
      clearInterval(timer);
    };
  }, [sql]);
  return live;
}
