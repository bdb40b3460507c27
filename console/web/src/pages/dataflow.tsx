// The first page: everything that the server has, as a graph.
import { Workflow } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { counted, formatBytes, formatCount, formatLag, formatRate } from "../model/format";
import { linkTo, openInEditor } from "../model/route";
import { countProblems, describeStatus, healthOf, isBeingFilled, type Item, rateOf, total, useStatus } from "../model/status";
import { Diagram } from "../parts/diagram";
import { Code } from "../parts/editor";
import { describeKind, Figure, kindClass, KindIcon, Sparkline } from "../parts/figures";
import { Empty } from "../parts/messages";

const firstScript = `CREATE SOURCE readings FROM GENERATOR 'sensors' WITH (rate = 20);

CREATE MATERIALIZED VIEW averages AS
SELECT sensor, round(avg(value)::numeric, 2) AS average
FROM readings GROUP BY sensor;`;

/** The one line under an item's rate: what is wrong, or else what it holds. */
function footnote(item: Item): string {
  if (item.error) return item.error;
  if (isBeingFilled(item.status)) return describeStatus(item);
  if (item.rejected) return counted(item.rejected, "rejected record");
  if (item.kind === "view") return "computed when read";
  if (item.connector) return [item.status !== "running" && item.status, item.lag !== undefined && formatLag(item.lag)].filter(Boolean).join(" · ");
  return [item.rows !== undefined && counted(item.rows, "row"), item.memory !== undefined && formatBytes(item.memory)].filter(Boolean).join(" · ");
}

function Card({ item }: { item: Item }): VNode {
  const [rate, health] = [rateOf(item), healthOf(item)];
  return (
    <a class={`card ${kindClass(item.kind)} health-${health}`} href={linkTo("objects", item.name)} draggable={false}>
      <span class="card-head">
        <KindIcon kind={item.kind} />
        <span class="card-title"><strong title={item.name}>{item.name}</strong><small>{describeKind(item)}</small></span>
        {item.status && <span class={`dot ${health}`} role="img" aria-label={item.status} title={item.status} />}
      </span>
      <span class="card-rate">
        {item.changes !== undefined && <span><b>{rate === undefined ? "–" : formatRate(rate)}</b> {item.kind === "source" ? "rows/s" : "changes/s"}</span>}
        <Sparkline rates={item.rates} />
      </span>
      <span class="card-foot" title={item.error}>{footnote(item)}</span>
    </a>
  );
}

/** An item with all that it reads and feeds, at any depth. */
function lineage(items: Item[], start: Item): Item[] {
  const reach = (linked: (from: Item, to: Item) => boolean): Set<Item> => {
    const reached = new Set([start]);
    for (const from of reached) for (const to of items) if (linked(from, to)) reached.add(to);
    return reached;
  };
  const [above, below] = [reach((from, to) => from.inputs.includes(to.name)), reach((from, to) => to.inputs.includes(from.name))];
  return items.filter((item) => above.has(item) || below.has(item));
}

export function DataflowPage(): VNode {
  const status = useStatus();
  const { items } = status;
  const of = (...kinds: string[]): Item[] => items.filter(({ kind }) => kinds.includes(kind));
  const census = Object.entries({ source: of("source"), table: of("table"), view: of("view", "materialized view"), sink: of("sink") });
  const problems = countProblems(status);
  const [focusName, setFocusName] = useState("");
  const focus = items.find(({ name }) => name === focusName);
  const boxes = (focus ? lineage(items, focus) : items).map((item) => ({ id: item.name, inputs: item.inputs, flowing: Boolean(rateOf(item)), content: <Card item={item} /> }));
  return (
    <>
      <header class="page-head">
        <h1>Dataflow</h1>
        <span class="muted">{census.flatMap(([noun, { length }]) => (length ? counted(length, noun) : [])).join(" · ")}</span>
        <span class="spacer" />
        {items.length > 1 && (
          <select aria-label="Show only what an object reads and feeds" value={focus?.name ?? ""} onChange={(event) => setFocusName(event.currentTarget.value)}>
            <option value="">Everything</option>
            {items.map(({ name }) => <option value={name}>Around {name}</option>)}
          </select>
        )}
      </header>
      {items.length === 0 ? (
        <div class="panel fill">
          <Empty icon={Workflow} title="Nothing is flowing yet">
            <p>Sources, views and sinks show here with their live rates. This pair needs no data of your own:</p>
            <Code text={firstScript} />
            <button class="primary" onClick={() => openInEditor(firstScript)}>Open it in the editor</button>
          </Empty>
        </div>
      ) : (
        <>
          <div class="figures">
            <Figure label="Coming in">{formatRate(total(of("source", "table"), rateOf))}<small>rows/s</small></Figure>
            <Figure label="Going to sinks">{formatRate(total(of("sink"), rateOf))}<small>changes/s</small></Figure>
            <Figure label="State in memory">{formatBytes(total(items, (item) => item.memory))}</Figure>
            <Figure label="Subscribers">{formatCount(status.subscriptions)}</Figure>
            <Figure label="Problems" href={linkTo("problems")} tone={problems ? "warning" : undefined}>{problems ? formatCount(problems) : "None"}</Figure>
          </div>
          <div class="panel fill"><Diagram key={focus?.name} label="Sources, views and sinks" boxes={boxes} size={{ width: 224, height: 116 }} gap={56} /></div>
        </>
      )}
    </>
  );
}
