package clients

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

var queryModes = []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"}

// pgxCase is a value, and an array of it and NULL.
type pgxCase struct{ one, many any }

func caseOf[T any](value T) pgxCase { return pgxCase{value, []*T{&value, nil}} }

// inUTC prints a value so that equal instants are the same.
func inUTC(value any) string {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Pointer && !v.IsNil():
		return inUTC(v.Elem().Interface())
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Pointer && v.Len() == 2:
		return inUTC(v.Index(0).Interface()) + ", " + inUTC(v.Index(1).Interface())
	}
	if moment, ok := value.(time.Time); ok {
		value = moment.UTC()
	}
	return fmt.Sprintf("%#v", value)
}

func TestPgxRoundTripsEveryTypeInEveryQueryMode(t *testing.T) {
	url, moment := freshet(t), time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)
	execute(t, url, "CREATE TYPE mood AS ENUM ('sad', 'glad')")
	bits := caseOf(pgtype.Bits{Bytes: []byte{0xa0}, Len: 3, Valid: true})
	cases := map[string]pgxCase{
		"boolean": caseOf(true), "smallint": caseOf(int16(-2)), "integer": caseOf(int32(3)), "bigint": caseOf(int64(1) << 60),
		"real": caseOf(float32(1.1)), "float8": caseOf(-0.1), "numeric": caseOf(12.25),
		"text": caseOf("é😀 '\"\\{,}\n"), "varchar(5)": caseOf("NULL"), "char(2)": caseOf("é "), "bytea": caseOf([]byte{0, 255}),
		"date": caseOf(moment.Truncate(24 * time.Hour)), "timestamp": caseOf(moment), "timestamptz": caseOf(moment),
		"time": caseOf(pgtype.Time{Microseconds: 3_600_000_001, Valid: true}), "interval": caseOf(90 * time.Minute),
		"uuid": caseOf(pgtype.UUID{Bytes: [16]byte{1, 15: 255}, Valid: true}), "json": caseOf(`{"b":  0}`), "jsonb": caseOf(`{"a": [1]}`),
		"jsonpath": caseOf(`$."a"[*]`), "bit(3)": bits, "varbit": bits, "mood": caseOf("glad"),
	}
	for _, mode := range queryModes {
		conn := connect(t, url+"&default_query_exec_mode="+mode)
		loaded, err := conn.LoadTypes(t.Context(), []string{"mood", "_mood"})
		must(t, err)
		conn.TypeMap().RegisterTypes(loaded)
		for name, c := range cases {
			table := pgx.Identifier{mode + " " + name}
			execute(t, url, fmt.Sprintf("CREATE TABLE %s (one %s, many %[2]s[], absent %[2]s)", table.Sanitize(), name))
			_, err := conn.Exec(t.Context(), "INSERT INTO "+table.Sanitize()+" VALUES ($1, $2, $3)", c.one, c.many, nil)
			must(t, err)
			want := int64(1)
			// pgx has no binary form of jsonpath, and its COPY is binary.
			if name != "jsonpath" {
				want++
				_, err = conn.CopyFrom(t.Context(), table, []string{"one", "many"}, pgx.CopyFromRows([][]any{{c.one, c.many}}))
				must(t, err)
			}
			one, many, absent := reflect.New(reflect.TypeOf(c.one)).Interface(), reflect.New(reflect.TypeOf(c.many)).Interface(), any(0)
			rows, _ := conn.Query(t.Context(), "TABLE "+table.Sanitize())
			tag, err := pgx.ForEachRow(rows, []any{one, many, &absent}, func() error {
				if inUTC(one) != inUTC(c.one) || inUTC(many) != inUTC(c.many) || absent != nil {
					return fmt.Errorf("got %s, [%s] and %v", inUTC(one), inUTC(many), absent)
				}
				return nil
			})
			if err != nil || tag.RowsAffected() != want {
				t.Errorf("%s in mode %s: %s, %v", name, mode, tag, err)
			}
		}
	}
}

func TestPgxFollowsASubscriptionInEveryQueryMode(t *testing.T) {
	url := freshet(t)
	for _, mode := range queryModes {
		execute(t, url, "CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
		rows, _ := connect(t, url+"&default_query_exec_mode="+mode).Query(t.Context(), "SUBSCRIBE t UP TO $1", time.Now().Add(patience).UnixMicro())
		for _, step := range [][2]string{{"", "1 1"}, {"UPDATE t SET n = 2", "-1 1"}, {"", "1 2"}} {
			execute(t, url, step[0])
			var at, diff, n int64
			if !rows.Next() || rows.Scan(&at, &diff, &n) != nil || fmt.Sprint(diff, n) != step[1] {
				t.Fatalf("mode %s: got %d of %d, want %s: %v", mode, diff, n, step[1], rows.Err())
			}
		}
		execute(t, url, "DROP TABLE t")
		rows.Close()
	}
}
