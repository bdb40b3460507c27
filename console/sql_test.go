package console

import (
	"context"
	"fmt"
	"testing"
)

func TestValuesKeepTheirPrecisionOutAndIn(t *testing.T) {
	f := serve(t, Options{})
	for _, c := range [][2]string{
		{"boolean", `true`}, {"integer", `-7`}, {"bigint", `"9007199254740993"`}, {"numeric", `"0.10000000000000000000001"`}, {"numeric(5,2)", `"1.50"`},
		{"double precision", `0.30000000000000004`}, {"double precision", `"-Infinity"`}, {"real", `"NaN"`}, {"text", `"<a>\n\"é\\"`}, {"text", `null`}, {"text", `"null"`},
		{"bytea", `"\\x00ff"`}, {"date", `"2024-02-29"`}, {"timestamp with time zone", `"2024-02-29T01:02:03.000004+00:00"`}, {"interval", `"1 day 00:00:01"`},
		{"jsonb", `{"a":[12345678901234567890.5,null]}`}, {"bigint[]", `[["9007199254740993",null],["1","2"]]`}, {"text[]", `["a\"\\,{","NULL",null,""]`},
		{"integer[]", `[]`}, {"jsonb[]", `[[1],{"a":2}]`}, {"vector(2)", `[1,0.5]`},
	} {
		f.sql(fmt.Sprintf(`{"sql": "SELECT $1::%s AS v", "parameters": [%s]}`, c[0], c[1]),
			fmt.Sprintf(`200 {"results":[{"tag":"SELECT 1","columns":[{"name":"v","type":%q}],"rows":[[%s]]}],"notices":[]}`, c[0], c[1]))
	}
	f.sql(`{"sql": "SELECT $1::bigint, $2::jsonb, ROW(1::bigint, 2)", "parameters": [9007199254740993, "[1]"]}`, `200 …[["9007199254740993",[1],{"f1":"1","f2":2}]]…`)
	f.sql(`{"sql": "SELECT true, ARRAY[1], NULL, timestamptz '2024-01-01 00:00Z'", "format": "text", "settings": {"TimeZone": "Asia/Tokyo"}}`,
		`200 …[["t","{1}",null,"2024-01-01 09:00:00+09"]]…`)
}

func TestTheStatementsOfARequestCommitTogether(t *testing.T) {
	f := serve(t, Options{})
	f.sql("\ufeffCREATE TABLE t (n int PRIMARY KEY); DROP TABLE IF EXISTS u", `200 {"results":[{"tag":"CREATE TABLE"},{"tag":"DROP TABLE"}],"notices":[{"severity":"NOTICE",…`)
	f.sql("INSERT INTO t VALUES (1); INSERT INTO t VALUES (1)", `409 {"code":"23505",…"constraint":"t_pkey"…`)
	f.sql(`{"statements": [{"sql": "INSERT INTO t VALUES ($1)", "parameters": [2]}, {"sql": "SELECT 'é', nope"}]}`,
		`400 {"code":"42703",…"position":13,"statement":1,"results":[{"tag":"INSERT 0 1"}]…`)
	f.sql("BEGIN; INSERT INTO t VALUES (3)", `400 {"code":"25001"…`)
	f.sql("BEGIN; INSERT INTO t VALUES (4); TABLE t; ROLLBACK", `200 …[[4]]…`)
	f.sql(`{"statements": [{"sql": "INSERT INTO t VALUES ($1)", "parameters": [5]}, {"sql": "INSERT INTO t VALUES ($1)", "parameters": [6]}]}`, "200 …")
	f.sql("SELECT n FROM t ORDER BY n", `200 …"rows":[[5],[6]]…`)
}

func TestMaxRowsCutsResultsAndNoWrite(t *testing.T) {
	f := serve(t, Options{})
	f.run("CREATE TABLE t (n int)")
	f.sql(`{"sql": "INSERT INTO t SELECT 1 FROM generate_series(1, 5) RETURNING n; TABLE t; SELECT count(*) FROM t; SHOW TABLES; DELETE FROM t", "max_rows": 1}`,
		`200 {"results":[{"tag":"INSERT 0 5",…"rows":[[1]],"truncated":true},{"tag":"SELECT 1",…"rows":[[1]],"truncated":true},…"rows":[["5"]]},…"rows":[["t"]]},{"tag":"DELETE 5"}]…`)
	f.sql(`{"sql": "SELECT repeat('x', 100) FROM generate_series(1, 1000000)", "max_rows": 0}`, `200 …"rows":[],"truncated":true…`)
	f.sql("SELECT repeat('x', 1000000) FROM generate_series(1, 70)", `400 {"code":"54000"…`)
}

func TestBadRequestsAreExplained(t *testing.T) {
	f := serve(t, Options{})
	f.run("CREATE TABLE t (n int)")
	for body, want := range map[string]string{
		"":                         "has no statement",
		`{"query": "SELECT 1"}`:    `unknown field \"query\"`,
		`{"sql": 1}`:               "sql cannot have a JSON number",
		`{"sql": "SELECT 1"`:       "cannot be read",
		`{"sql": "SELECT 1"} {}`:   "something follows",
		"{\"sql\": \"\xff\"}":      "22021",
		`{"sql": "SELECT \u0000"}`: "22021",
		"SELEC 1":                  `42601…"position":1`,
		"SELECT $1::int":           "takes 1 parameters, and was given 0",
		"SUBSCRIBE t":              "/v1/subscribe",
		"COPY t TO STDOUT":         "COPY over HTTP",
		"COPY t FROM STDIN":        "COPY over HTTP",

		`{"sql": "SELECT $1::int", "parameters": [1.5]}`:       `22P02…parameter $1`,
		`{"sql": "SELECT $1::text", "parameters": ["\u0000"]}`: `22021`,
		`{"sql": "SELECT $1; SELECT 2", "parameters": [1]}`:    "only one statement",
		`{"sql": "SELECT 1", "statements": [{"sql": ""}]}`:     "cannot also have",
		`{"sql": "SELECT 1", "format": "csv"}`:                 "format must be",
		`{"sql": "SELECT 1", "max_rows": -1}`:                  "negative",
		`{"sql": "SELECT 1", "settings": {"nope": "1"}}`:       "42704",

		`{"sql": "SELECT pg_sleep(60)", "settings": {"statement_timeout": "1ms"}}`: "57014",
	} {
		f.sql(body, "400 …"+want+"…")
	}
	f.sql("SELECT 1", "415 …", "Content-Encoding", "gzip")
}

func TestAStatementIsCancelledWhenItsClientGoes(t *testing.T) {
	f := serve(t, Options{})
	f.run("CREATE TABLE t (n int)")
	const sleepers = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT pg_sleep%'"
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	go func() { _, _ = f.request(ctx, "POST /v1/sql", "INSERT INTO t VALUES (1);SELECT pg_sleep(600)") }()
	f.await(sleepers, `…[["1"]]…`)
	leave()
	f.await(sleepers, `…[["0"]]…`)
	f.sql("TABLE t", `200 …"rows":[]…`)
}
