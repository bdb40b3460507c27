// Freshet's SQL, as CodeMirror highlights and completes it.
import { PostgreSQL, SQLDialect, type SQLNamespace } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { tags } from "@lezer/highlight";
import { records, type Result } from "../api/client";

// The library's own list has hundreds of words, such as value and name, that are far more often columns.
const keywords = `after all alter analyze and any array as asc begin between by cascade case cast check checkpoint column commit conflict constraint
  copy create cross csv current debezium default delete delta desc diff distinct do drop else end envelope except exists explain false fetch file files
  filter following foreign format from full function generator grant group having http if ilike in include index inner insert intersect into is join
  kafka key language lateral left like limit materialized mysql not nothing null nulls offset on or order outer over parquet partition password pause
  postgres preceding primary range recursive references rename replace resume resync returning returns revoke right role rollback row rows schema
  secret select set show sink sinks snapshot source sources subscribe sync table tables then to true truncate unbounded union unique up update
  upsert user using values view views webhook when where window with within`;

const types = "bigint boolean bytea date decimal double float8 int integer interval json jsonb numeric precision real smallint text time timestamp timestamptz uuid varchar vector";

export const dialect = SQLDialect.define({ ...PostgreSQL.spec, keywords: keywords.replace(/\s+/g, " "), types });

export const highlighting = syntaxHighlighting(HighlightStyle.define([
  { tag: tags.keyword, color: "var(--code-keyword)", fontWeight: "600" },
  { tag: [tags.typeName, tags.standard(tags.name)], color: "var(--code-type)" },
  { tag: tags.string, color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-number)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]));

export const namesSQL = `
  SELECT n.nspname AS schema, c.relname AS relation, a.attname AS name, pg_catalog.format_type(a.atttypid, a.atttypmod) AS type
  FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_class c ON c.oid = a.attrelid JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE a.attnum > 0 AND c.relkind NOT IN ('i', 'S') AND n.nspname NOT IN ('pg_catalog', 'information_schema') ORDER BY a.attnum;
  SELECT DISTINCT proname AS name FROM pg_catalog.pg_proc WHERE proname ~ '^[a-z][a-z0-9_]*$'
    AND oid NOT IN (SELECT unnest(ARRAY[typinput::oid, typoutput::oid, typreceive::oid, typsend::oid]) FROM pg_catalog.pg_type)`;

export interface Names {
  relations: { schema: string; name: string; columns: { name: string; type: string }[] }[];
  functions: string[];
}

/** Reads the results of namesSQL. */
export function readNames([columns, functions]: Result[]): Names {
  const relations = [...Map.groupBy(records(columns), ({ schema, relation }) => JSON.stringify([schema, relation])).values()].map((rows) => ({
    schema: rows[0]?.schema ?? "", name: rows[0]?.relation ?? "", columns: rows.map(({ name = "", type = "" }) => ({ name, type })),
  }));
  return { relations, functions: records(functions).map(({ name = "" }) => name) };
}

export function namespaceOf({ relations }: Names, write: (name: string) => string): SQLNamespace {
  const escape = (name: string): string => name.replaceAll(".", "\\.");
  return Object.fromEntries([...Map.groupBy(relations, ({ schema }) => schema)].map(([schema, members]) => [
    escape(schema),
    Object.fromEntries(members.map(({ name, columns }) => [escape(name), columns.map(({ name, type }) => ({ label: name, apply: write(name), detail: type, type: "property" }))])),
  ]));
}
