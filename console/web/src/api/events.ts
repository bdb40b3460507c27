// Follows /v1/subscribe. EventSource can send neither a password nor a body, so this reads the events itself.
import { createParser } from "eventsource-parser";
import { type Column, type Failure, type Notice, post, type Row, unreachable } from "./client";

export interface Change {
  diff: number;
  row: Row;
}

export interface Listener {
  columns(columns: Column[]): void;
  /** A snapshot replaces all rows. */
  epoch(changes: Change[], snapshot: boolean): void;
  notice(notice: Notice): void;
  /** Another attempt follows, unless the subscription has reached its UP TO or the failure is final. */
  interrupted(failure: Failure | undefined, final: boolean): void;
}

const maxEventLength = 32 << 20;
const retryMillis = 1500;

export const tooLarge: Failure = {
  code: "54000",
  error: "This is too much for a browser to follow",
  hint: "Follow a query with WHERE, GROUP BY or LIMIT instead.",
};

const upserts: Failure = { code: "0A000", error: "The grid follows diffs", hint: "Leave out ENVELOPE UPSERT." };

/** Mistakes in the statement and limits stay. A row that makes a view an error may be fixed, and a server may come back. */
const isFinal = ({ code }: Failure): boolean => /^(08P01|0A|28|42|54|55)/.test(code);

/** Resolves when the page is shown or hidden, or the signal aborts. */
function visibility(hidden: boolean, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const check = (): void => void ((document.hidden === hidden || signal.aborted) && resolve());
    document.addEventListener("visibilitychange", check, { signal });
    signal.addEventListener("abort", check, { once: true });
    check();
  });
}

/**
 * Goes on until the signal aborts, resuming where it can. A hidden page lets go of its
 * connection, since a browser opens only six to a server, and then starts from a snapshot.
 */
export async function follow(sql: string, listener: Listener, signal: AbortSignal): Promise<void> {
  let after: string | undefined;
  while (!signal.aborted) {
    const attempt = new AbortController();
    const either = AbortSignal.any([signal, attempt.signal]);
    await visibility(false, either);
    void visibility(true, either).then(() => attempt.abort());
    const failure = await read(sql, after, listener, either, (id) => (after = id)).catch(() => unreachable);
    const leftAlone = either.aborted;
    attempt.abort();
    const lostPlace = failure?.code === "55000" && after !== undefined;
    if (leftAlone || failure?.code.match(/^(08006|57P0)/) === null) after = undefined;
    if (leftAlone || lostPlace) continue;
    const final = !failure || isFinal(failure);
    listener.interrupted(failure, final);
    if (final) return;
    await new Promise((resolve) => setTimeout(resolve, retryMillis));
  }
}

/** Reads one connection, and returns why it ended: nothing, if it was meant to. */
async function read(sql: string, after: string | undefined, listener: Listener, signal: AbortSignal, reached: (id: string) => void): Promise<Failure | undefined> {
  const response = await post("v1/subscribe", { sql, after }, signal);
  if (!response.ok || !response.body) return (await response.json()) as Failure;
  let ending: { failure?: Failure } | undefined;
  const parser = createParser({
    maxBufferSize: maxEventLength,
    onError: () => (ending = { failure: tooLarge }),
    onEvent({ event, data, id }) {
      if (ending || signal.aborted) return;
      const body: unknown = JSON.parse(data);
      if (event === "columns") listener.columns((body as { columns: Column[] }).columns);
      else if (event === "notice") listener.notice(body as Notice);
      else if (event === "failure") ending = { failure: body as Failure };
      else if (event === "end") ending = {};
      else {
        const { changes = [] } = body as { changes?: Change[] };
        if (changes[0] && "op" in changes[0]) ending = { failure: upserts };
        else listener.epoch(changes, event === "snapshot");
      }
      if (id) reached(id);
    },
  });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  while (!ending) {
    const { done, value } = await reader.read();
    if (done) return unreachable;
    parser.feed(value);
  }
  return ending.failure;
}
