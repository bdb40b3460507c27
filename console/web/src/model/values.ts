// What the page needs to know of SQL's types and names.
import type { Cell, Column, Row } from "../api/client";

export const isNumeric = ({ type }: Column): boolean => /^(smallint|integer|bigint|real|double precision|numeric(\(.*\))?)$/.test(type);
export const isTemporal = ({ type }: Column): boolean => /^(date|timestamp.*zone)$/.test(type);

/** A number, or a time in seconds since 1970. It is NaN for anything that has no place on an axis. */
export function measure(column: Column, cell: Cell | undefined): number {
  if (cell == null) return NaN;
  if (!isTemporal(column)) return Number(cell);
  const [, date, time = "00:00:00", hours = "+00", minutes = ":00"] = cell.match(/^(\d{4}-\d\d-\d\d)(?: ([\d:.]+)([+-]\d\d)?(:\d\d)?)?$/) ?? [];
  return Date.parse(`${date}T${time}${hours}${minutes}`) / 1000;
}

/** Orders cells, with NULLs last. */
export function comparer(column: Column): (a: Cell, b: Cell) => number {
  const numeric = isNumeric(column);
  return (a, b) => {
    if (a === b) return 0;
    if (a === null || b === null) return a === null ? 1 : -1;
    if (!numeric) return a < b ? -1 : 1;
    // Digits that a float64 cannot tell apart are compared as text.
    return Number(a) - Number(b) || (a < b !== a.startsWith("-") ? -1 : 1);
  };
}

export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const quoteText = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** Quotes a name only if it needs that, given the words that are reserved. */
export const writeName = (name: string, reserved: Set<string>): string => (/^[a-z_][a-z0-9_]*$/.test(name) && !reserved.has(name) ? name : quoteName(name));

/** A condition that picks a row. Types without equality, or whose text cannot be read back, are compared as text. */
export function conditionFor(columns: Column[], row: Row, reserved: Set<string>): string {
  const terms = columns.map((column, i) => {
    const name = writeName(column.name, reserved);
    const cell = row[i] ?? null;
    if (cell === null) return `${name} IS NULL`;
    return `${name}${/^(json|jsonpath|record)(\[\])?$/.test(column.type) ? "::text" : ""} = ${quoteText(cell)}`;
  });
  return terms.join("\nAND ") || "true";
}
