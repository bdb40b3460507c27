// One source, table, view, index or sink.
import { Activity, SearchX, SquareTerminal } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useQuery } from "../api/use_query";
import { formatAge, formatBytes, formatCount, formatRate, formatSeconds } from "../model/format";
import { linkTo, openInEditor } from "../model/route";
import { type Item, rateOf, useStatus } from "../model/status";
import { describeKind, Figure, kindClass, KindIcon, Sparkline, StatusPill } from "../parts/figures";
import { Empty, FailureMessage, Notices, Waiting } from "../parts/messages";
import { FixedRows, LiveRows } from "../parts/rows";
import { Definition } from "./definition";
import { Operators } from "./operators";
import { RejectedRecords } from "./problems";

/** A larger relation is not copied into the page. */
const followedRows = 10_000;
const sampledRows = 1000;

function Large({ item }: { item: Item }): VNode {
  const [watching, setWatching] = useState(false);
  const answer = useQuery(watching ? undefined : { sql: `SELECT * FROM ${item.sqlName}`, max_rows: sampledRows });
  const toggle = <button aria-pressed={watching} onClick={() => setWatching(!watching)}><Activity size={15} />Watch changes</button>;
  if (watching) return <LiveRows sql={`SUBSCRIBE ${item.sqlName} WITH (snapshot = false)`} relation={item.sqlName} actions={toggle} />;
  if (!answer) return <Waiting>Reading…</Waiting>;
  const hint = "Watch its changes, or follow a query with WHERE or GROUP BY in the editor.";
  return (
    <>
      {answer.failure && <FailureMessage failure={answer.failure} />}
      <Notices notices={[...answer.notices, { severity: "NOTICE", message: `It has over ${formatCount(followedRows)} rows, so these are a sample that is not live`, hint }]} />
      {answer.results[0] && <FixedRows result={answer.results[0]} relation={item.sqlName} actions={toggle} />}
    </>
  );
}

function Contents({ item }: { item: Item }): VNode {
  const filling = item.status === "filling";
  const size = useQuery(filling ? undefined : { sql: `SELECT count(*) FROM (SELECT FROM ${item.sqlName} LIMIT ${followedRows + 1}) AS t` });
  if (!size) return <Waiting>{filling ? "It is being filled." : "Waiting for the first rows. Sources load before anything reads them."}</Waiting>;
  // If counting failed, the subscription says why, and goes on once that is mended.
  return Number(size.results[0]?.rows?.[0]?.[0]) > followedRows ? <Large item={item} /> : <LiveRows sql={`SUBSCRIBE ${item.sqlName}`} relation={item.sqlName} />;
}

const hasRows = ({ kind }: Item): boolean => kind !== "sink" && kind !== "index";

const tabs: { id: string; title: string; applies(item: Item): boolean; Content(props: { item: Item }): VNode }[] = [
  { id: "rows", title: "Rows", applies: hasRows, Content: Contents },
  { id: "rejected", title: "Rejected records", applies: ({ kind }) => kind === "source", Content: ({ item }) => <div class="scroll"><RejectedRecords source={item.name} /></div> },
  { id: "definition", title: "Definition", applies: () => true, Content: Definition },
  { id: "operators", title: "Operators", applies: ({ memory }) => memory !== undefined, Content: Operators },
];

function Figures({ item }: { item: Item }): VNode {
  const rate = rateOf(item);
  const source = item.kind === "source";
  return (
    <div class="figures">
      {item.changes !== undefined && (
        <Figure label={source ? "Rows a second" : "Changes a second"}>{rate === undefined ? "–" : formatRate(rate)}<span class={kindClass(item.kind)}><Sparkline rates={item.rates} /></span></Figure>
      )}
      {item.rows !== undefined && <Figure label={source ? "Rows read" : item.kind === "sink" ? "Changes delivered" : "Rows"}>{formatCount(item.rows)}</Figure>}
      {item.lag !== undefined && <Figure label="Lag">{item.lag ? formatSeconds(item.lag) : "None"}</Figure>}
      {item.memory !== undefined && <Figure label="Memory">{formatBytes(item.memory)}</Figure>}
      {item.disk !== undefined && !item.connector && <Figure label="Disk">{formatBytes(item.disk)}</Figure>}
      {item.age !== undefined && <Figure label={source ? "Last commit" : "Last change"}>{formatAge(item.age)}</Figure>}
    </div>
  );
}

export function ObjectPage({ name, tab }: { name: string; tab?: string }): VNode {
  const item = useStatus().items.find((item) => item.name === name);
  if (!item) {
    return <div class="panel fill"><Empty icon={SearchX} title={`There is no ${name}`}><p>It may have been dropped or renamed. <a href={linkTo("")}>See what there is.</a></p></Empty></div>;
  }
  const shown = tabs.filter(({ applies }) => applies(item));
  const current = shown.find(({ id }) => id === tab) ?? shown[0];
  return (
    <>
      <header class="page-head">
        <KindIcon kind={item.kind} size={18} />
        <h1>{item.name}</h1>
        <span class="muted">{describeKind(item)}</span>
        <StatusPill item={item} />
        <span class="spacer" />
        {hasRows(item) && <button onClick={() => openInEditor(`SELECT * FROM ${item.sqlName} LIMIT 100;`)}><SquareTerminal size={15} />Query</button>}
      </header>
      {item.error && (item.connector || current?.id !== "rows") && <FailureMessage failure={{ error: item.error }} />}
      <Figures item={item} />
      <div class="panel fill">
        <nav class="tabs" aria-label={item.name}>
          {shown.map(({ id, title }) => (
            <a href={linkTo("objects", name, id)} aria-current={id === current?.id ? "page" : undefined}>
              {title}{id === "rejected" && Boolean(item.rejected) && <span class="badge">{formatCount(item.rejected ?? 0)}</span>}
            </a>
          ))}
        </nav>
        {current && <current.Content item={item} />}
      </div>
    </>
  );
}
