// The panel beside a grid: a row in full, and the input rows behind it.
import { FileText, SearchX, X } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Cell, type Column, type Fields, records } from "../api/client";
import { useQuery } from "../api/use_query";
import { counted } from "../model/format";
import { linkTo } from "../model/route";
import type { GridRow } from "../model/shown_rows";
import { useStatus } from "../model/status";
import { conditionFor } from "../model/values";
import { KindIcon } from "./figures";
import { Empty, FailureMessage, Notices, Waiting } from "./messages";

const maxInputs = 200;

function Values({ pairs }: { pairs: [name: string, value: Cell][] }): VNode {
  return <dl class="values">{pairs.map(([name, value]) => <><dt>{name}</dt><dd>{value ?? <span class="null">NULL</span>}</dd></>)}</dl>;
}

/** The members of a JSON object, in order and with numbers as they were written, which JSON.parse alone would not keep. */
function members(json: string): [string, Cell][] {
  const pairs: [string, Cell][] = [];
  let [depth, start, name] = [0, 0, ""];
  for (const { 0: token, index } of json.matchAll(/"(?:[^"\\]|\\.)*"|[{}[\],:]/g)) {
    if (depth === 1 && token === ":") name = JSON.parse(json.slice(start, index)) as string;
    if (depth === 1 && (token === "," || token === "}") && index > start) {
      const value = json.slice(start, index).trim();
      pairs.push([name, value === "null" || value.startsWith('"') ? (JSON.parse(value) as Cell) : value]);
    }
    depth += token === "{" || token === "[" ? 1 : token === "}" || token === "]" ? -1 : 0;
    if (depth === 1 && (token === "{" || token === "," || token === ":")) start = index + 1;
  }
  return pairs;
}

/** A long path shows its last two parts until it is clicked. */
function Location({ location }: { location: string }): VNode {
  const [whole, setWhole] = useState(false);
  const parts = location.split("/");
  if (parts.length < 4) return <span>{location}</span>;
  return <button aria-expanded={whole} title={location} onClick={() => setWhole(!whole)}>{whole ? location : `…/${parts.slice(-2).join("/")}`}</button>;
}

function Inputs({ relation, rows }: { relation: string; rows: Fields[] }): VNode {
  const item = useStatus().items.find(({ name }) => name === relation);
  return (
    <section class="inputs">
      <h3>{item && <KindIcon kind={item.kind} size={13} />}<a href={linkTo("objects", relation)}>{relation}</a><span class="muted">{counted(rows.length, "row")}</span></h3>
      {rows.map(({ row = "{}", location, copies = "1" }) => (
        <div class="input-row">
          {(location || copies !== "1") && <p class="location"><FileText size={13} /><Location location={location ?? ""} />{copies !== "1" && <b>×{copies}</b>}</p>}
          <Values pairs={members(row)} />
        </div>
      ))}
    </section>
  );
}

function Explanation({ relation, condition }: { relation: string; condition: string }): VNode {
  const answer = useQuery({ sql: `EXPLAIN ROW FROM ${relation} WHERE ${condition}`, max_rows: maxInputs });
  if (!answer) return <Waiting>Tracing the row…</Waiting>;
  if (answer.failure) return <FailureMessage failure={answer.failure} />;
  const groups = Map.groupBy(records(answer.results[0]), ({ note }) => note);
  if (groups.size === 0) return <Empty icon={SearchX} title="No input rows"><p>No row of a table or a source is behind this.</p></Empty>;
  return (
    <>
      {[...groups].map(([note, inputs]) => (
        <>
          {note && <Notices notices={[{ severity: "NOTICE", message: note }]} />}
          {[...Map.groupBy(inputs.filter(({ row }) => row !== undefined), ({ relation = "" }) => relation)].map(([relation, rows]) => <Inputs relation={relation} rows={rows} />)}
        </>
      ))}
      {answer.results[0]?.truncated && <p class="muted">These are the first {maxInputs}. EXPLAIN ROW in the editor lists more.</p>}
    </>
  );
}

function Question({ relation, initial, example }: { relation: string; initial: string; example: string }): VNode {
  const [text, setText] = useState(initial);
  const [asked, setAsked] = useState({ condition: initial, times: 0 });
  const ask = (event: Event): void => {
    event.preventDefault();
    setAsked({ condition: text.trim(), times: asked.times + 1 });
  };
  return (
    <>
      <form class="question" onSubmit={ask}>
        <label for="condition"><code>EXPLAIN ROW FROM {relation} WHERE</code></label>
        <textarea id="condition" rows={Math.min(text.split("\n").length, 4)} value={text} placeholder={example} spellcheck={false}
          onInput={(event) => setText(event.currentTarget.value)} onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && ask(event)} />
        <button disabled={!text.trim()}>Explain</button>
      </form>
      {asked.condition
        ? <Explanation key={asked.times} relation={relation} condition={asked.condition} />
        : <p class="muted">Describe the row that you expected. If it is there, you get the input rows behind it. If not, you get the step that lost it.</p>}
    </>
  );
}

/** Without a row it asks for a condition, and without a relation it only shows the row. */
export function Inspector({ columns, row, relation, onClose }: { columns: Column[]; row?: GridRow; relation?: string; onClose(): void }): VNode {
  const { reserved } = useStatus();
  const panel = useRef<HTMLElement>(null);
  const [opener] = useState(document.activeElement);
  useLayoutEffect(() => (row ? panel.current : panel.current?.querySelector("textarea"))?.focus(), []);
  const close = (): void => {
    if (opener instanceof HTMLElement) opener.focus();
    onClose();
  };
  const title = !row ? "Why is a row missing?" : !relation ? "Row" : row.change === "withdrawn" ? "Why did this row go?" : "Why is this row here?";
  return (
    <aside class="inspector" ref={panel} tabIndex={-1} aria-label={title} onKeyDown={(event) => event.key === "Escape" && close()}>
      <header><h2>{title}</h2><button class="icon" aria-label="Close" onClick={close}><X size={16} /></button></header>
      <div class="inspector-body">
        {row && <Values pairs={columns.map(({ name }, i) => [name, row.cells[i] ?? null])} />}
        {relation
          ? <Question relation={relation} initial={row ? conditionFor(columns, row.cells, reserved) : ""} example={conditionFor(columns.slice(0, 1), ["…"], reserved)} />
          : <p class="muted">To trace a row to its inputs, make the query a materialized view and open that.</p>}
      </div>
    </aside>
  );
}
