// Calls to /v1/sql. Every value travels as PostgreSQL's text, which is exact and can be sent back in a condition.

export type Cell = string | null;
export type Row = Cell[];

export interface Column {
  name: string;
  type: string;
}

export interface Result {
  tag: string;
  columns?: Column[];
  rows?: Row[];
  truncated?: boolean;
}

export interface Notice {
  severity: string;
  message: string;
  hint?: string;
}

export interface Failure {
  code: string;
  error: string;
  detail?: string;
  hint?: string;
  where?: string;
  position?: number;
}

export interface Answer {
  results: Result[];
  notices: Notice[];
  failure?: Failure;
}

export interface Script {
  sql: string;
  parameters?: Cell[];
  max_rows?: number;
}

export const unreachable: Failure = { code: "08006", error: "The server cannot be reached", hint: "Check that it is running." };

// The password is kept only here, so a reload forgets it.
let authorization: string | undefined;

export function setCredentials(user: string, password: string): void {
  authorization = `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)))}`;
}

export function post(route: string, body: object, signal?: AbortSignal): Promise<Response> {
  const headers = { "Content-Type": "application/json", ...(authorization && { Authorization: authorization }) };
  // A role may have another dialect as its default.
  const text = JSON.stringify({ ...body, format: "text", settings: { dialect: "postgres" } });
  // Omitting credentials keeps the browser from opening its own dialog for a 401.
  return fetch(route, { method: "POST", headers, body: text, credentials: "omit", signal });
}

/** Never rejects: a lost connection is a failure like any other. */
export async function run(script: Script, signal?: AbortSignal): Promise<Answer> {
  try {
    const response = await post("v1/sql", script, signal);
    const body = (await response.json()) as Partial<Answer> & Failure;
    return { results: body.results ?? [], notices: body.notices ?? [], failure: response.ok ? undefined : body };
  } catch {
    return { results: [], notices: [], failure: signal?.aborted ? { code: "57014", error: "The statement was cancelled" } : unreachable };
  }
}

export type Fields = Record<string, string | undefined>;

/** The rows of a result by column name, without their NULLs. */
export function records(result: Result | undefined): Fields[] {
  return (result?.rows ?? []).map((row) => Object.fromEntries((result?.columns ?? []).map((column, i) => [column.name, row[i] ?? undefined])));
}
