// What the server has and how it is doing, read from the system tables once a second.
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { type Failure, type Fields, records, type Result, run } from "../api/client";
import { repeat } from "../api/use_query";
import { writeName } from "./values";

export type Kind = "source" | "table" | "view" | "materialized view" | "index" | "sink";
export type Health = "good" | "busy" | "idle" | "warning" | "bad";

export interface Item {
  /** As the system tables have it, and as SQL takes it. */
  name: string;
  sqlName: string;
  kind: Kind;
  inputs: string[];
  connector?: string;
  status?: string;
  error?: string;
  position?: string;
  progress?: number;
  /** A table's or a view's rows, or all that a connector has moved. */
  rows?: number;
  rejected?: number;
  memory?: number;
  disk?: number;
  /** In seconds. Age is the time since the last change. */
  lag?: number;
  age?: number;
  /** A counter of changes, and its rate at each reading, oldest first. */
  changes?: number;
  rates: number[];
}

export interface Status {
  items: Item[];
  user: string;
  subscriptions: number;
  failedCalls: number;
  unreadableDocuments: number;
  reserved: Set<string>;
  /** When it was read, in seconds on the page's clock. */
  readAt: number;
}

const pauseMillis = 1000;
export const keptRates = 40;

// An object's last operator, but for that of its errors, gives its changes.
const statusSQL = `
  SELECT name, kind, input FROM freshet.dependencies ORDER BY name, input;
  SELECT name, kind, status, error, position, rows_read AS rows, rows_rejected, extract(epoch FROM lag) AS lag,
    extract(epoch FROM now() - last_commit_at) AS age FROM freshet.sources;
  SELECT name, kind, status, error, rows_written AS rows, extract(epoch FROM lag) AS lag FROM freshet.sinks;
  SELECT name, status, error, progress, rows, extract(epoch FROM now() - last_change_at) AS age FROM freshet.views;
  SELECT view AS name, sum(memory_bytes) AS memory, sum(disk_bytes) AS disk, max(state_rows) AS rows, (array_agg(rows_out ORDER BY kind = 'errors', id DESC))[1] AS changes
    FROM freshet.operators GROUP BY view;
  SELECT nspname, nspname = 'public' AND pg_catalog.current_schemas(false)::text = '{public}' AS implied FROM pg_catalog.pg_namespace;
  SELECT current_user AS name, (SELECT count(*) FROM freshet.subscriptions) AS subscriptions,
    (SELECT sum(failed) FROM freshet.functions) AS calls, (SELECT count(*) FROM freshet.document_errors) AS documents`;

const keywordsSQL = "SELECT word FROM pg_catalog.pg_get_keywords() WHERE catcode <> 'U'";

const optional = (text: string | undefined): number | undefined => (text === undefined ? undefined : Number(text));

/** The first row of each name. */
const byName = (result: Result | undefined): Map<string | undefined, Fields> => new Map(records(result).reverse().map((row) => [row.name, row]));

function readItems([dependencies, sources, sinks, views, operators, namespaces]: Result[], reserved: Set<string>): Item[] {
  const schemas = records(namespaces).map((row) => row.nspname ?? "");
  // System tables leave out the schema public, which SQL may only under the default search path.
  const publicPrefix = records(namespaces).some(({ implied }) => implied === "t") ? [] : ["public"];
  const items = new Map<string, Item>();
  const add = (name: string, kind: Kind): Item => {
    const schema = schemas.find((schema) => schema !== "public" && name.startsWith(`${schema}.`));
    const sqlName = (schema ? [schema, name.slice(schema.length + 1)] : [...publicPrefix, name]).map((part) => writeName(part, reserved)).join(".");
    const item = items.get(name) ?? { name, sqlName, kind, inputs: [], rates: [] };
    items.set(name, item);
    return item;
  };
  for (const { name = "", kind, input } of records(dependencies)) add(name, kind as Kind).inputs.push(...(input === undefined ? [] : [input]));
  // A view that is still being filled is in no other table yet.
  for (const { name = "" } of records(views)) add(name, "materialized view");
  const [ofSource, ofSink, ofView, ofOperators] = [byName(sources), byName(sinks), byName(views), byName(operators)];
  for (const item of items.values()) {
    const connector = (item.kind === "sink" ? ofSink : ofSource).get(item.name);
    const own = connector ?? ofView.get(item.name) ?? {};
    const state = ofOperators.get(item.name) ?? {};
    Object.assign(item, {
      connector: own.kind, status: own.status, error: own.error, position: own.position, progress: optional(own.progress),
      rows: optional(item.kind === "table" ? state.rows : own.rows), rejected: optional(own.rows_rejected), lag: optional(own.lag), age: optional(own.age),
      memory: optional(state.memory), disk: optional(state.disk), changes: optional(connector?.rows ?? state.changes),
    } satisfies Partial<Item>);
  }
  return [...items.values()];
}

function readStatus(results: Result[], reserved: Set<string>, previous: Status | undefined): Status {
  const [items, readAt] = [readItems(results, reserved), performance.now() / 1000];
  const before = new Map(previous?.items.map((item) => [item.name, item]));
  for (const item of items) {
    const old = before.get(item.name);
    if (previous && old?.changes !== undefined && item.changes !== undefined) {
      item.rates = [...old.rates, Math.max(item.changes - old.changes, 0) / (readAt - previous.readAt)].slice(-keptRates);
    }
  }
  const { name = "", subscriptions, calls, documents } = records(results.at(-1))[0] ?? {};
  return { items, readAt, reserved, user: name, subscriptions: Number(subscriptions), failedCalls: Number(calls ?? 0), unreadableDocuments: Number(documents) };
}

/** The last status that could be read, and why there is none newer. It starts again when the key changes. */
export function usePolledStatus(key: number): { status?: Status; failure?: Failure } {
  const [state, setState] = useState<{ status?: Status; failure?: Failure }>({});
  useEffect(() => {
    const stop = new AbortController();
    let status: Status | undefined;
    const poll = async (): Promise<void> => {
      const { results, failure } = await run({ sql: status ? statusSQL : `${keywordsSQL};${statusSQL}` }, stop.signal);
      if (stop.signal.aborted) return;
      if (!failure) status = readStatus(results, status?.reserved ?? new Set(records(results.shift()).map((row) => row.word ?? "")), status);
      // Asking again would only fill the server's log with failed logins.
      if (failure && needsLogin(failure)) stop.abort();
      setState({ status, failure });
    };
    void repeat(poll, pauseMillis, stop.signal);
    return () => stop.abort();
  }, [key]);
  return state;
}

export const needsLogin = ({ code }: Failure): boolean => code.startsWith("28");

export const StatusContext = createContext<Status | undefined>(undefined);

export function useStatus(): Status {
  const status = useContext(StatusContext);
  if (!status) throw new Error("a page was shown before the first status");
  return status;
}

/** Changes a second, over the last few readings. */
export function rateOf({ rates }: Item): number | undefined {
  const recent = rates.slice(-3);
  return recent.length ? recent.reduce((sum, rate) => sum + rate) / recent.length : undefined;
}

const healths: Record<string, Health> = {
  loading: "busy", filling: "busy", replacing: "busy", waiting: "idle", paused: "idle", finished: "idle", stalled: "bad", failed: "bad", error: "bad",
};

export const healthOf = (item: Item): Health => healths[item.status ?? ""] ?? (item.rejected ? "warning" : "good");

export const stopped = (status: Status): Item[] => status.items.filter((item) => healthOf(item) === "bad");
export const total = (items: Item[], of: (item: Item) => number | undefined): number => items.reduce((sum, item) => sum + (of(item) ?? 0), 0);

export const countProblems = (status: Status): number =>
  stopped(status).length + total(status.items, (item) => item.rejected) + status.failedCalls + status.unreadableDocuments;

/** The status, with how far a fill has come. */
export const describeStatus = ({ status = "", progress = 0 }: Item): string => (isBeingFilled(status) ? `${status} ${Math.floor(progress * 100)}%` : status);
export const isBeingFilled = (status: string | undefined): boolean => status === "filling" || status === "replacing";
