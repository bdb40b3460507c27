// Turns rows into the series of a chart.
import type { Column } from "../api/client";
import type { Activity } from "./live_rows";
import type { GridRow } from "./shown_rows";
import { isNumeric, isTemporal, measure } from "./values";

/** Positions of columns, or none. Without a y, the chart is of the changes each second. */
export interface Axes {
  x: number;
  y: number;
  by: number;
}

export const none = -1;
export const maxSeries = 8;
const maxBars = 24;

export interface Plot {
  /** A line has numbers or times along x, and bars have labels. */
  shape: "numbers" | "times" | "bars" | "activity";
  xs: number[];
  labels: string[];
  series: { name: string; ys: (number | null)[] }[];
  /** What has been left out or added up. */
  note?: string;
}

export function guessAxes(columns: Column[], rows: GridRow[]): Axes {
  const y = columns.findLastIndex(isNumeric);
  const label = columns.findIndex((column) => !isNumeric(column) && !isTemporal(column));
  const time = columns.findIndex(isTemporal);
  const x = [time, label, columns.findIndex((column, i) => isNumeric(column) && i !== y)].find((i) => i !== none) ?? none;
  const few = label !== none && new Set(rows.map((row) => row.cells[label])).size <= maxSeries;
  return x === none ? { x: 0, y: none, by: none } : { x, y, by: x === time && few ? label : none };
}

export function plotActivity(activity: Activity[]): Plot {
  const series = [{ name: "arrived", ys: activity.map((second) => second.arrived) }, { name: "withdrawn", ys: activity.map((second) => -second.withdrawn) }];
  return { shape: "activity", xs: activity.map(({ second }) => second), labels: [], series };
}

export function plotRows(columns: Column[], rows: GridRow[], { x, y, by }: Axes): Plot {
  const [across, up] = [columns[x], columns[y]];
  if (!across || !up) return { shape: "numbers", xs: [], labels: [], series: [] };
  const shape = isTemporal(across) ? "times" : isNumeric(across) ? "numbers" : "bars";
  const sums = new Map<string, Map<string | number, number>>();
  const notes = new Set<string>();
  for (const { cells, copies, change } of rows) {
    const place = shape === "bars" ? (cells[x] ?? "NULL") : measure(across, cells[x]);
    const value = measure(up, cells[y]);
    if (change === "withdrawn" || !Number.isFinite(value) || (typeof place === "number" && !Number.isFinite(place))) continue;
    const name = by === none || shape === "bars" ? up.name : (cells[by] ?? "NULL");
    const points = sums.get(name) ?? new Map<string | number, number>();
    if (points.has(place) || copies > 1) notes.add(`summed by ${across.name}`);
    sums.set(name, points.set(place, (points.get(place) ?? 0) + value * copies));
  }
  if (sums.size > maxSeries) notes.add(`${maxSeries} of ${sums.size} lines`);
  const shown = [...sums].sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, maxSeries);
  let places = [...new Set(shown.flatMap(([, points]) => [...points.keys()]))];
  if (shape === "bars" && places.length > maxBars) {
    const height = (place: string | number): number => shown[0]?.[1].get(place) ?? 0;
    notes.add(`the highest ${maxBars} of ${places.length}`);
    places = places.sort((a, b) => height(b) - height(a)).slice(0, maxBars);
  } else {
    places.sort((a, b) => (a < b ? -1 : 1));
  }
  return {
    shape,
    xs: places.map((place, i) => (typeof place === "number" ? place : i)),
    labels: shape === "bars" ? places.map(String) : [],
    series: shown.map(([name, points]) => ({ name, ys: places.map((place) => points.get(place) ?? null) })),
    note: [...notes].join(", "),
  };
}
