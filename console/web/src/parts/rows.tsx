// A grid with its chart and its inspector, for a result that is fixed or live.
import { ChartLine, Inbox, Pause, Play, SearchCode } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Column, Result } from "../api/client";
import { counted } from "../model/format";
import { type Activity, useLiveRows } from "../model/live_rows";
import { fixedRows, type GridRow } from "../model/shown_rows";
import { isNumeric } from "../model/values";
import { Chart } from "./chart";
import { Grid } from "./grid";
import { Inspector } from "./inspector";
import { Empty, FailureMessage, Notices, Waiting } from "./messages";

interface Props {
  columns: Column[];
  rows: GridRow[];
  /** Set for live rows. */
  activity?: Activity[];
  changesOnly?: boolean;
  /** The name in SQL of the relation whose rows these are, if they can be explained. */
  relation?: string;
  summary: ComponentChildren;
  actions?: ComponentChildren;
}

function Rows({ columns, rows, activity, changesOnly, relation, summary, actions }: Props): VNode {
  const [charted, setCharted] = useState(activity !== undefined);
  const [opened, setOpened] = useState<{ row?: GridRow }>();
  return (
    <div class="rows">
      <div class="rows-main">
        <div class="toolbar">
          {summary}
          <span class="spacer" />
          {actions}
          {(activity || columns.some(isNumeric)) && <button aria-pressed={charted} onClick={() => setCharted(!charted)}><ChartLine size={15} />Chart</button>}
          {relation && <button onClick={() => setOpened({})}><SearchCode size={15} />Missing a row?</button>}
        </div>
        {charted && <Chart columns={columns} rows={rows} activity={activity} changesOnly={changesOnly} />}
        <Grid columns={columns} rows={rows} unordered={activity !== undefined && !changesOnly} openedKey={opened?.row?.key} onOpen={(row) => setOpened({ row })}>
          <Empty icon={Inbox} title={changesOnly ? "No changes yet" : activity ? "No rows right now" : "No rows"}>{activity && <p>They will show here as they arrive.</p>}</Empty>
        </Grid>
      </div>
      {opened && <Inspector key={opened.row?.key} columns={columns} row={opened.row} relation={relation} onClose={() => setOpened(undefined)} />}
    </div>
  );
}

export function FixedRows({ result, relation, actions }: { result: Result; relation?: string; actions?: ComponentChildren }): VNode {
  const rows = useMemo(() => fixedRows(result.rows), [result]);
  const summary = <span class="count">{result.truncated && "The first "}{counted(rows.length, "row")}</span>;
  return <Rows columns={result.columns ?? []} rows={rows} relation={relation} summary={summary} actions={actions} />;
}

const tones = { connecting: "busy", live: "good", retrying: "warning", ended: "idle", paused: "idle" };

export function LiveRows({ sql, relation, actions }: { sql: string; relation?: string; actions?: ComponentChildren }): VNode {
  const [paused, setPaused] = useState(false);
  const live = useLiveRows(sql, paused);
  const state = paused && live.state === "live" ? "paused" : live.state;
  const count = useMemo(() => live.rows.reduce((sum, row) => sum + row.copies, 0), [live.rows]);
  const summary = (
    <>
      <span class={`pill ${tones[state]} ${state}`}><span class="dot" />{state}</span>
      <span class="count">{live.changesOnly ? `${counted(live.rows.length, "change")}, newest first` : counted(count, "row")}</span>
      {relation && count > 0 && <span class="muted hint">Click one to see where it came from</span>}
    </>
  );
  const pause = <button onClick={() => setPaused(!paused)}>{paused ? <><Play size={14} />Resume</> : <><Pause size={14} />Pause</>}</button>;
  return (
    <>
      {live.failure && <FailureMessage failure={live.failure} />}
      <Notices notices={live.notices} />
      {live.columns
        ? <Rows key={JSON.stringify(live.columns)} columns={live.columns} rows={live.rows} activity={live.activity} changesOnly={live.changesOnly} relation={relation} summary={summary} actions={<>{actions}{pause}</>} />
        : !live.failure && <Waiting>Waiting for the first rows. Sources load before anything reads them.</Waiting>}
    </>
  );
}
