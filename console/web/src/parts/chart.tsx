import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Column } from "../api/client";
import { formatShort } from "../model/format";
import type { Activity } from "../model/live_rows";
import { type Axes, guessAxes, maxSeries, none, type Plot, plotActivity, plotRows } from "../model/plot";
import type { GridRow } from "../model/shown_rows";
import { useTheme } from "../model/theme";
import { isNumeric } from "../model/values";
import { useSize } from "./use_size";

const font = "11px Inter, system-ui, sans-serif";

/** A canvas knows no variables. */
function resolve(variable: string): string {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(${variable})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

const translucent = (color: string, alpha: number): string => color.replace(")", `, ${alpha})`);
const shorten = (text: string, length: number): string => (text.length > length ? `${text.slice(0, Math.max(length - 1, 1))}…` : text);

/** Ticks are shortened only while that keeps them apart. */
function formatTicks(_: uPlot, ticks: number[]): string[] {
  const short = ticks.map(formatShort);
  return new Set(short).size === ticks.length ? short : ticks.map(String);
}

function optionsFor(latest: { current: Plot }, colors: string[], onHover: (index: number | undefined) => void): Omit<uPlot.Options, "width" | "height"> {
  const { shape, series } = latest.current;
  const bars = shape === "bars" || shape === "activity";
  const axis: uPlot.Axis = { font, stroke: resolve("--muted"), grid: { stroke: resolve("--line"), width: 1 }, ticks: { show: false } };
  const labelled: uPlot.Axis = {
    splits: () => latest.current.xs,
    values: (plot) => latest.current.labels.map((label) => shorten(label, Math.floor(plot.width / latest.current.xs.length / 7))),
  };
  const clock: uPlot.Axis = { space: 88, values: (_, ticks, __, ___, step) => ticks.map((tick) => formatTime(tick, step)) };
  const across = (): uPlot.Range.MinMax => {
    const [min = 0, max = 0] = [latest.current.xs[0], latest.current.xs.at(-1)];
    const room = bars || min === max ? 0.6 : (max - min) / 50;
    return [min - room, max + room];
  };
  return {
    legend: { show: false },
    padding: [10, 28, 0, 0],
    cursor: { y: false, drag: { x: false, y: false }, points: { show: !bars } },
    hooks: { setCursor: [(plot) => onHover(plot.cursor.idx ?? undefined)] },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    scales: {
      x: { time: shape === "times" || shape === "activity", range: across },
      y: bars ? { range: (_, min, max) => [Math.min(min, 0) * 1.1, Math.max(max, 0) * 1.1 || 1] } : {},
    },
    axes: [{ ...axis, grid: { show: false }, size: 28, ...(shape === "bars" ? labelled : shape === "numbers" ? {} : clock) }, { ...axis, size: 56, values: formatTicks }],
    series: [{}, ...series.map((_, i): uPlot.Series => {
      const stroke = colors[i] ?? "";
      if (bars) return { stroke, width: 0, fill: translucent(stroke, 0.8), paths: uPlot.paths.bars?.({ size: [0.68, 64], radius: 0.08 }), points: { show: false } };
      return { stroke, width: 2, spanGaps: true, fill: series.length === 1 ? translucent(stroke, 0.08) : undefined, points: { show: () => latest.current.xs.length < 60, size: 7, fill: stroke } };
    })],
  };
}

/** In UTC, to the precision that ticks so many seconds apart need. */
function formatTime(seconds: number, step: number): string {
  const text = new Date(seconds * 1000).toISOString().replace("T", " ");
  return step >= 86_400 ? text.slice(0, 10) : step >= 3600 ? text.slice(5, 16) : text.slice(11, step >= 1 ? 19 : 23);
}

function describePlace({ shape, labels }: Plot, x: number): string {
  return shape === "bars" ? shorten(labels[x] ?? "", 40) : shape === "numbers" ? String(x) : `${formatTime(x, 86_400)} ${formatTime(x, 1)} UTC`;
}

function Canvas({ plot, children }: { plot: Plot; children: ComponentChildren }): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const [size, theme] = [useSize(frame), useTheme()];
  const [drawn, latest] = [useRef<uPlot | undefined>(undefined), useRef(plot)];
  const [hovered, setHovered] = useState<number>();
  latest.current = plot;
  // A line keeps its colour while others come and go.
  const slots = useRef(new Map<string, number>()).current;
  const names = plot.series.map(({ name }) => name);
  if (new Set([...slots.keys(), ...names]).size > maxSeries) slots.clear();
  const variables = plot.shape === "activity" ? ["--good", "--bad"] : names.map((name) => `--series-${slots.get(name) ?? slots.set(name, slots.size).get(name)}`);
  const data: uPlot.AlignedData = [plot.xs, ...plot.series.map(({ ys }) => ys)];
  useLayoutEffect(() => {
    if (!frame.current || size.width === 0 || plot.xs.length === 0) return;
    drawn.current = new uPlot({ ...optionsFor(latest, variables.map(resolve), setHovered), ...size }, data, frame.current);
    return () => {
      drawn.current?.destroy();
      drawn.current = undefined;
    };
  }, [plot.shape, variables.join(), plot.xs.length === 0, size.width, size.height, theme]);
  useLayoutEffect(() => drawn.current?.setData(data), [plot]);
  const index = hovered ?? -1;
  const at = plot.xs[index];
  const swatch = (i: number): VNode => <i style={{ background: `var(${variables[i]})` }} />;
  return (
    <div class="chart">
      <div class="chart-head">
        {children}
        <span class="spacer" />
        {plot.note && <span class="muted">{plot.note}</span>}
        {names.map((name, i) => <span>{swatch(i)}{shorten(name, 24)}</span>)}
      </div>
      <div class="chart-canvas" ref={frame} role="img" aria-label={`Chart of ${names.join(", ") || "nothing"}`} data-empty={plot.xs.length ? undefined : "Nothing to plot yet"}>
        <div class={`chart-tip ${index * 2 < plot.xs.length ? "right" : ""}`} hidden={at === undefined}>
          <b>{at !== undefined && describePlace(plot, at)}</b>
          {plot.series.map(({ name, ys }, i) => ys[index] != null && <span>{swatch(i)}{shorten(name, 24)}<span class="spacer" /><b>{ys[index].toLocaleString("en", { maximumSignificantDigits: 12 })}</b></span>)}
        </div>
      </div>
    </div>
  );
}

/** Plots the rows that are there or, for live ones, how many come and go. */
export function Chart({ columns, rows, activity, changesOnly }: { columns: Column[]; rows: GridRow[]; activity?: Activity[]; changesOnly?: boolean }): VNode {
  const [chosen, setChosen] = useState<Partial<Axes>>({});
  const axes = { ...useMemo(() => guessAxes(columns, rows), [columns]), ...(changesOnly && { y: none }), ...chosen };
  if (axes.y === none && !activity) axes.y = columns.findLastIndex(isNumeric);
  const plot = useMemo(() => (axes.y === none ? plotActivity(activity ?? []) : plotRows(columns, rows, axes)), [axes.y === none ? JSON.stringify(activity) : rows, axes.x, axes.y, axes.by]);
  const choice = (label: string, axis: keyof Axes, without?: string, fits?: (column: Column) => boolean): VNode => (
    <label>
      {label}
      <select value={axes[axis]} onChange={(event) => setChosen({ ...chosen, [axis]: Number(event.currentTarget.value) })}>
        {without && <option value={none}>{without}</option>}
        {columns.map((column, i) => (fits?.(column) ?? true) && <option value={i}>{column.name}</option>)}
      </select>
    </label>
  );
  return (
    <Canvas plot={plot}>
      {choice("Plot", "y", activity && "changes a second", isNumeric)}
      {axes.y !== none && choice("along", "x")}
      {axes.y !== none && plot.shape !== "bars" && choice("for each", "by", "–")}
    </Canvas>
  );
}
