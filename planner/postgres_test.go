package planner

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/internal/testserver"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestAgainstPostgres(t *testing.T) {
	oracle, err := pgconn.Connect(t.Context(), testserver.Postgres(t))
	if err != nil {
		t.Fatal(err)
	}
	defer oracle.Close(t.Context())
	t.Run("descriptions and errors", func(t *testing.T) { compareDescriptions(t, oracle) })
	t.Run("answers under any rules", func(t *testing.T) { compareAnswers(t, oracle) })
}

func mustExec(t *testing.T, oracle *pgconn.PgConn, sql string) {
	t.Helper()
	if _, err := oracle.Exec(t.Context(), sql).ReadAll(); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

const describedTables = `
	CREATE TABLE t (i int PRIMARY KEY, s smallint, b bigint, n numeric(6,2), r real, f float8,
		x text, v varchar(5), o bool, d date, ts timestamp);
	CREATE TABLE u (i bigint, v varchar(9), name text)`

func compareDescriptions(t *testing.T, oracle *pgconn.PgConn) {
	w := newWorld()
	w.define(t, describedTables)
	mustExec(t, oracle, describedTables)
	script, err := os.ReadFile("testdata/like_postgres.sql")
	if err != nil {
		t.Fatal(err)
	}
	for _, sql := range split(string(script)) {
		if got, want := ourDescription(w, sql), theirDescription(t, oracle, sql); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
		}
	}
}

func ourDescription(w *world, sql string) string {
	planned, err := w.plan(sql, Options{})
	if err != nil {
		return describeError(sql, err)
	}
	var text strings.Builder
	if query, ok := planned.Statement.(*Query); ok {
		for _, column := range query.Columns {
			fmt.Fprintf(&text, "%s:%d:%d ", column.Name, column.Type.OID(), column.Type.Modifier())
		}
	}
	for _, parameter := range planned.Parameters {
		fmt.Fprintf(&text, "$:%d ", parameter.OID())
	}
	return text.String()
}

func theirDescription(t *testing.T, oracle *pgconn.PgConn, sql string) string {
	described, err := oracle.Prepare(t.Context(), "", sql, nil)
	if err == nil && strings.HasPrefix(sql, "CREATE") {
		_, err = oracle.Exec(t.Context(), sql).ReadAll()
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		e := &sqlerr.Error{Code: sqlerr.Code(failure.Code), Message: failure.Message, Detail: failure.Detail, Hint: failure.Hint}
		if failure.Position > 0 {
			e.Position = len(string([]rune(sql)[:failure.Position-1])) + 1
		}
		return describeError(sql, e)
	} else if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, field := range described.Fields {
		fmt.Fprintf(&text, "%s:%d:%d ", field.Name, field.DataTypeOID, field.TypeModifier)
	}
	for _, oid := range described.ParamOIDs {
		fmt.Fprintf(&text, "$:%d ", oid)
	}
	return text.String()
}
