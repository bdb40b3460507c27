// The operators that keep an item up to date, and where its memory and time go.
import { Boxes } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { records } from "../api/client";
import { useQuery } from "../api/use_query";
import { formatBytes, formatCount, formatSeconds } from "../model/format";
import { linkTo } from "../model/route";
import { type Item, useStatus } from "../model/status";
import { Diagram } from "../parts/diagram";
import { KindIcon } from "../parts/figures";
import { Empty, FailureMessage, Waiting } from "../parts/messages";

const operatorsSQL = `
  SELECT view, id, kind, rows_in, rows_out, state_rows, memory_bytes, disk_bytes, extract(epoch FROM busy) AS busy, array_to_string(inputs, ' ') AS inputs
  FROM freshet.operators WHERE view = $1 OR id IN (SELECT unnest(inputs) FROM freshet.operators WHERE view = $1) ORDER BY id`;

interface Operator {
  id: string;
  owner: string;
  kind: string;
  inputs: string[];
  rowsIn: number;
  rowsOut: number;
  stateRows: number;
  memory: number;
  disk: number;
  busy: number;
}

function Share({ part, whole }: { part: number; whole: number }): VNode {
  return <span class="share"><span style={{ width: `${whole ? (100 * part) / whole : 0}%` }} /></span>;
}

function OperatorCard({ operator, memory }: { operator: Operator; memory: number }): VNode {
  return (
    <div class="card operator">
      <span class="card-head"><strong title={operator.kind}>{operator.kind}</strong><small>#{operator.id}</small></span>
      <span class="card-foot">{formatCount(operator.rowsIn)} in → {formatCount(operator.rowsOut)} out</span>
      <span class="card-foot">{operator.memory ? <><Share part={operator.memory} whole={memory} />{formatBytes(operator.memory)}</> : "no state"}</span>
    </div>
  );
}

function InputCard({ operator }: { operator: Operator }): VNode {
  const kind = useStatus().items.find(({ name }) => name === operator.owner)?.kind ?? "table";
  return (
    <a class="card operator outside" href={linkTo("objects", operator.owner, "operators")} draggable={false}>
      <span class="card-head"><KindIcon kind={kind} size={13} /><strong title={operator.owner}>{operator.owner}</strong></span>
      <span class="card-foot">{formatCount(operator.rowsOut)} out</span>
    </a>
  );
}

export function Operators({ item }: { item: Item }): VNode {
  const answer = useQuery({ sql: operatorsSQL, parameters: [item.name] }, 1000);
  const lastOut = useRef(new Map<string, number>());
  const all = useMemo(() => records(answer?.results[0]).map((row) => {
    const operator: Operator = {
      id: row.id ?? "", owner: row.view ?? "", kind: row.kind ?? "", inputs: row.inputs?.split(" ") ?? [], rowsIn: Number(row.rows_in ?? 0), rowsOut: Number(row.rows_out ?? 0),
      stateRows: Number(row.state_rows ?? 0), memory: Number(row.memory_bytes ?? 0), disk: Number(row.disk_bytes ?? 0), busy: Number(row.busy ?? 0),
    };
    const flowing = operator.rowsOut > (lastOut.current.get(operator.id) ?? Infinity);
    lastOut.current.set(operator.id, operator.rowsOut);
    return { ...operator, flowing };
  }), [answer]);
  if (!answer) return <Waiting>Reading…</Waiting>;
  if (answer.failure) return <FailureMessage failure={answer.failure} />;
  const own = all.filter(({ owner }) => owner === item.name);
  if (own.length === 0) return <Empty icon={Boxes} title="No operators of its own"><p>It takes its rows as they are from what it reads.</p></Empty>;
  const sum = (of: "memory" | "busy"): number => own.reduce((total, operator) => total + operator[of], 0);
  const [memory, busy] = [sum("memory"), sum("busy")];
  const boxes = all.map((operator) => (operator.owner === item.name
    ? { ...operator, content: <OperatorCard operator={operator} memory={memory} /> }
    : { ...operator, inputs: [], content: <InputCard operator={operator} /> }));
  return (
    <div class="operators">
      <Diagram label="Operators" boxes={boxes} size={{ width: 168, height: 80 }} gap={36} />
      <div class="scroll" tabIndex={0}>
        <table>
          <thead>
            <tr><th>Operator</th><th colSpan={2}>Memory</th><th class="number">State rows</th><th class="number">Disk</th><th class="number">In</th><th class="number">Out</th><th colSpan={2}>Busy</th></tr>
          </thead>
          <tbody>
            {own.toSorted((a, b) => b.memory - a.memory).map((operator) => (
              <tr key={operator.id}>
                <td><strong>{operator.kind}</strong> <span class="muted">#{operator.id}</span></td>
                <td class="bar"><Share part={operator.memory} whole={memory} /></td>
                <td class="number">{formatBytes(operator.memory)}</td>
                {[formatCount(operator.stateRows), formatBytes(operator.disk), formatCount(operator.rowsIn), formatCount(operator.rowsOut)].map((text) => <td class="number">{text}</td>)}
                <td class="bar time"><Share part={operator.busy} whole={busy} /></td>
                <td class="number">{formatSeconds(operator.busy)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </div>
  );
}
