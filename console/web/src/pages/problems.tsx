// Everything that keeps a row from its result: stopped items, rejected records, failed calls and unreadable documents.
import { CircleCheck, Search } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Fields, records } from "../api/client";
import { useQuery } from "../api/use_query";
import { counted, formatCount } from "../model/format";
import { linkTo } from "../model/route";
import { countProblems, type Item, stopped, total, useStatus } from "../model/status";
import { KindIcon, StatusPill } from "../parts/figures";
import { Empty, FailureMessage, Waiting } from "../parts/messages";

const shownProblems = 100;

/** Lists a query whose columns are owner, place, reason, content and note, filtered by a search. */
function ProblemList({ sql, owner, noun }: { sql: string; owner?: string; noun: string }): VNode {
  const [search, setSearch] = useState("");
  const answer = useQuery({
    sql: `SELECT *, count(*) OVER () AS matching FROM (${sql}) AS problem WHERE owner IS NOT DISTINCT FROM coalesce($1::text, owner)
      AND strpos(lower(concat_ws(' ', owner, place, reason, content)), lower($2)) > 0 ORDER BY note DESC, owner, place LIMIT ${shownProblems}`,
    parameters: [owner ?? null, search],
  }, 2000);
  const rows = records(answer?.results[0]);
  const matching = Number(rows[0]?.matching ?? 0);
  if (answer && !answer.failure && !search && matching === 0) {
    return <Empty icon={CircleCheck} title={`No ${noun}s to show`}><p>One would be listed here, whole, with its place and the reason, if your role may see it.</p></Empty>;
  }
  return (
    <>
      <div class="toolbar">
        <span class="count">{answer && `${matching > rows.length ? `${formatCount(rows.length)} of ` : ""}${counted(matching, noun)}`}</span>
        <span class="spacer" />
        <label class="search"><Search size={14} /><input type="search" placeholder="Search" aria-label={`Search ${noun}s`} onInput={(event) => setSearch(event.currentTarget.value)} /></label>
      </div>
      {!answer ? <Waiting>Reading…</Waiting> : answer.failure ? <FailureMessage failure={answer.failure} /> : <ul class="problems">{rows.map((row) => <Problem row={row} named={!owner} />)}</ul>}
    </>
  );
}

function Problem({ row: { owner, place, reason, content, note }, named }: { row: Fields; named: boolean }): VNode {
  return (
    <li>
      <p class="reason"><strong>{reason}</strong><span class="muted">{note}</span></p>
      <p class="place">{named && owner && <a href={linkTo("objects", owner)}>{owner}</a>}<span>{place}</span></p>
      {content && <pre class="code">{content}</pre>}
    </li>
  );
}

export function RejectedRecords({ source }: { source?: string }): VNode {
  const sql = `SELECT source AS owner, location AS place, reason, left(record, 4000) || CASE WHEN length(record) > 4000 THEN '…' ELSE '' END AS content,
    date_trunc('second', seen_at)::text AS note FROM freshet.source_errors`;
  return <ProblemList sql={sql} owner={source} noun="rejected record" />;
}

const callsSQL = `SELECT view AS owner, function || '()' AS place, error AS reason, left(arguments::text, 4000) AS content,
  attempts || CASE attempts WHEN 1 THEN ' attempt' ELSE ' attempts' END AS note FROM freshet.calls WHERE status = 'failed'`;
const documentsSQL = "SELECT view AS owner, path AS place, reason, NULL::text AS content, NULL::text AS note FROM freshet.document_errors";

function Stopped({ item }: { item: Item }): VNode {
  // The system table has only the SQLSTATE of a view's error, whose message may quote a row.
  const failure = useQuery(item.status === "error" ? { sql: `SELECT FROM ${item.sqlName} LIMIT 1` } : undefined, 5000)?.failure;
  return (
    <li>
      <p class="place"><KindIcon kind={item.kind} size={13} /><a href={linkTo("objects", item.name)}>{item.name}</a><StatusPill item={item} /></p>
      {failure && failure.code !== "42501" ? <><strong>{failure.error}</strong><p class="muted">{failure.detail} {failure.hint}</p></> : <p>{item.error}</p>}
    </li>
  );
}

export function ProblemsPage(): VNode {
  const status = useStatus();
  return (
    <>
      <header class="page-head"><h1>Problems</h1><span class="muted">What keeps rows from their results. Each goes away once it is fixed.</span></header>
      {countProblems(status) === 0 && (
        <div class="panel fill">
          <Empty icon={CircleCheck} title="All is well"><p>Stalled sources and sinks, rejected records, failed calls and unreadable documents would show here.</p></Empty>
        </div>
      )}
      {stopped(status).length > 0 && (
        <section class="panel" aria-label="Stopped">
          <div class="toolbar"><span class="count">{formatCount(stopped(status).length)} stopped</span></div>
          <ul class="problems">{stopped(status).map((item) => <Stopped key={item.name} item={item} />)}</ul>
        </section>
      )}
      {total(status.items, (item) => item.rejected) > 0 && <section class="panel" aria-label="Rejected records"><RejectedRecords /></section>}
      {status.failedCalls > 0 && <section class="panel" aria-label="Failed calls"><ProblemList sql={callsSQL} noun="failed call" /></section>}
      {status.unreadableDocuments > 0 && <section class="panel" aria-label="Unreadable documents"><ProblemList sql={documentsSQL} noun="unreadable document" /></section>}
    </>
  );
}
