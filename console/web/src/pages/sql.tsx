// The editor, with the results of its last run under it.
import type { EditorView } from "@codemirror/view";
import { Activity, CircleCheck, Play, Square, SquareTerminal } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Answer, type Result, run } from "../api/client";
import { useQuery } from "../api/use_query";
import { formatSeconds } from "../model/format";
import { type Item, useStatus } from "../model/status";
import { namesSQL, readNames } from "../parts/dialect";
import { chosenText, Editor, markFailure } from "../parts/editor";
import { Empty, FailureMessage, Notices, Waiting } from "../parts/messages";
import { FixedRows, LiveRows } from "../parts/rows";

const maxRows = 10_000;
const modifier = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

type Outcome = { number: number; sql: string } & ({ state: "running" } | { state: "following" } | { state: "done"; answer: Answer; seconds: number });

const withoutLeadingComments = (sql: string): string => sql.replace(/^(\s|--.*|\/\*[^]*?\*\/)*/, "");

/** The relation whose own rows a statement gives, if it is that plain. */
function relationOf(sql: string, items: Item[]): string | undefined {
  const name = withoutLeadingComments(sql).match(/^(?:subscribe(?:\s+to)?|table|select\s+\*\s+from)\s+([\w."]+)(?:\s+(?:where|order|limit|with)\b[^;]*)?[\s;]*$/i)?.[1];
  return /\b(union|except|intersect)\b/i.test(sql) ? undefined : items.find(({ sqlName }) => sqlName === name)?.sqlName;
}

function OneResult({ result, relation, seconds }: { result: Result; relation?: string; seconds: number }): VNode {
  const took = formatSeconds(seconds);
  if (!result.columns) return <Empty icon={CircleCheck} title={result.tag}><p>Done in {took}.</p></Empty>;
  if (result.columns[0]?.name === "QUERY PLAN") return <pre class="scroll plan" tabIndex={0}>{result.rows?.map(([line]) => line).join("\n")}</pre>;
  return <FixedRows result={result} relation={relation} actions={<span class="muted">{took}</span>} />;
}

function Results({ answer: { results, notices, failure }, relation, seconds }: { answer: Answer; relation?: string; seconds: number }): VNode {
  const withRows = results.findLastIndex(({ columns }) => columns);
  const [index, setIndex] = useState(withRows >= 0 ? withRows : results.length - 1);
  const result = results[index];
  const undone = failure && results.length > 0 ? [{ severity: "NOTICE", message: "The statements before it were undone, unless they had committed", hint: `They were: ${results.map(({ tag }) => tag).join(", ")}.` }] : [];
  return (
    <>
      {failure && <FailureMessage failure={failure} />}
      <Notices notices={[...notices, ...undone]} />
      {!failure && results.length > 1 && (
        <div class="tabs" role="group" aria-label="Statements">
          {results.map(({ tag }, i) => <button aria-current={i === index} onClick={() => setIndex(i)}>{tag}</button>)}
        </div>
      )}
      {!failure && result && <OneResult key={index} result={result} relation={relation} seconds={seconds} />}
    </>
  );
}

function Suggestions({ onPick }: { onPick(sql: string): void }): VNode {
  const { items } = useStatus();
  const view = items.find(({ kind }) => kind === "materialized view");
  const own = view ? [`SUBSCRIBE ${view.sqlName};`, `EXPLAIN ANALYZE MATERIALIZED VIEW ${view.sqlName};`] : [];
  return (
    <Empty icon={SquareTerminal} title="Ask once, or keep asking">
      <p><b>Run</b> gives the answer as of now. <b>Follow</b> keeps a query's answer up to date. Both take the selection, if there is one.</p>
      <div class="chips">{[...own, "SELECT * FROM freshet.sources;"].map((sql) => <button class="chip" onClick={() => onPick(sql)}><code>{sql}</code></button>)}</div>
    </Empty>
  );
}

export function SQLPage(): VNode {
  const { items } = useStatus();
  const [view, running] = [useRef<EditorView>(null), useRef<AbortController | undefined>(undefined)];
  const [outcome, setOutcome] = useState<Outcome>();
  const [definitions, setDefinitions] = useState(0);
  // The comment makes it a new query whenever there may be new names.
  const catalog = useQuery({ sql: `${namesSQL} -- ${items.length} ${definitions}` });
  const names = useMemo(() => readNames(catalog?.results ?? []), [catalog]);
  useEffect(() => () => running.current?.abort(), []);

  const start = async (live: boolean): Promise<void> => {
    const editor = view.current;
    const chosen = editor && chosenText(editor);
    if (!editor || !chosen?.text.trim() || running.current) return;
    const [sql, number] = [chosen.text, (outcome?.number ?? 0) + 1];
    markFailure(editor, chosen);
    if (live || /^subscribe\b/i.test(withoutLeadingComments(sql))) return setOutcome({ number, sql, state: "following" });
    setOutcome({ number, sql, state: "running" });
    const [began, stop] = [performance.now(), new AbortController()];
    running.current = stop;
    const answer = await run({ sql, max_rows: maxRows }, stop.signal);
    running.current = undefined;
    setOutcome({ number, sql, state: "done", answer, seconds: (performance.now() - began) / 1000 });
    markFailure(editor, chosen, answer.failure);
    if (answer.results.some(({ tag }) => /^(CREATE|ALTER|DROP)/.test(tag))) setDefinitions(number);
  };
  const suggest = (sql: string): void => {
    const end = view.current?.state.doc.length ?? 0;
    const insert = end ? `\n\n${sql}` : sql;
    view.current?.dispatch({ changes: { from: end, insert }, selection: { anchor: end + insert.length - sql.length, head: end + insert.length }, scrollIntoView: true });
    view.current?.focus();
    void start(false);
  };
  const busy = outcome?.state === "running";
  const relation = outcome && relationOf(outcome.sql, items);
  return (
    <>
      <header class="page-head">
        <h1>SQL</h1>
        <span class="spacer" />
        {busy && <button onClick={() => running.current?.abort()}><Square size={13} />Cancel</button>}
        {outcome?.state === "following" && <button onClick={() => setOutcome(undefined)}><Square size={13} />Stop</button>}
        <button disabled={busy} onClick={() => void start(true)}><Activity size={15} />Follow<kbd>{modifier} Shift Enter</kbd></button>
        <button disabled={busy} class="primary" onClick={() => void start(false)}><Play size={14} />Run<kbd>{modifier} Enter</kbd></button>
      </header>
      <div class="panel editor-panel"><Editor view={view} names={names} onRun={() => void start(false)} onFollow={() => void start(true)} /></div>
      <section class="panel fill" aria-label="Results" key={outcome?.number}>
        {!outcome && <Suggestions onPick={suggest} />}
        {busy && <Waiting>Running…</Waiting>}
        {outcome?.state === "following" && <LiveRows sql={outcome.sql} relation={relation} />}
        {outcome?.state === "done" && <Results answer={outcome.answer} relation={relation} seconds={outcome.seconds} />}
      </section>
    </>
  );
}
