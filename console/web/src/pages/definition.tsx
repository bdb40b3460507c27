import { Pencil } from "lucide-preact";
import type { VNode } from "preact";
import { records } from "../api/client";
import { useQuery } from "../api/use_query";
import { linkTo, openInEditor } from "../model/route";
import { type Item, useStatus } from "../model/status";
import { Code } from "../parts/editor";
import { KindIcon } from "../parts/figures";
import { FailureMessage, Waiting } from "../parts/messages";

function Neighbours({ title, items }: { title: string; items: Item[] }): VNode | null {
  if (items.length === 0) return null;
  return (
    <section>
      <h2>{title}</h2>
      <div class="chips">{items.map(({ name, kind }) => <a class="chip" href={linkTo("objects", name)}><KindIcon kind={kind} size={13} />{name}</a>)}</div>
    </section>
  );
}

/** An item's SQL, its place in the graph and, for a materialized view, its plan. */
export function Definition({ item }: { item: Item }): VNode {
  const { items } = useStatus();
  const maintained = item.kind === "materialized view";
  const answer = useQuery({ sql: `SHOW CREATE ${item.kind} ${item.sqlName}; ${maintained ? `EXPLAIN MATERIALIZED VIEW ${item.sqlName}` : ""}` });
  if (!answer) return <Waiting>Reading…</Waiting>;
  const sql = records(answer.results[0])[0]?.create_sql;
  const plan = answer.results[1]?.rows?.map(([line]) => line).join("\n");
  const replacement = sql?.replace(/^CREATE\s+(MATERIALIZED\s+)?VIEW\s+(IF\s+NOT\s+EXISTS\s+)?/im, "CREATE OR REPLACE $1VIEW ");
  return (
    <div class="scroll sections">
      {answer.failure && <FailureMessage failure={answer.failure} />}
      {sql && (
        <section>
          <h2>SQL<span class="spacer" />{item.kind.endsWith("view") && <button onClick={() => openInEditor(`${replacement};`)}><Pencil size={14} />Edit</button>}</h2>
          <Code text={sql} />
        </section>
      )}
      {item.position && <section><h2>Position</h2><p>{item.position}</p></section>}
      <Neighbours title="Reads" items={items.filter(({ name }) => item.inputs.includes(name))} />
      <Neighbours title="Feeds" items={items.filter(({ inputs }) => inputs.includes(item.name))} />
      {plan && <section><h2>Plan</h2><pre class="code plan" tabIndex={0}>{plan}</pre></section>}
    </div>
  );
}
