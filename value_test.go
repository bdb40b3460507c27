package freshet

import (
	"database/sql"
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"
)

func roundTrip[T any](t *testing.T, db *DB, sqlType string, value T, text string) {
	t.Helper()
	type holder struct{ V T }
	mustExec(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+sqlType+")")
	mustExec(t, db, "INSERT INTO t VALUES ($1)", value)
	if err := Append(t.Context(), db, "t", []holder{{value}}); err != nil {
		t.Fatal(err)
	}
	wantText(t, db, "SELECT string_agg(coalesce(v::text, 'NULL'), ' ') FROM t", text+" "+text)
	if got, err := QueryRow[holder](t.Context(), db, "SELECT v FROM t LIMIT 1"); err != nil || !reflect.DeepEqual(got.V, value) {
		t.Errorf("%s: got %#v, %v; want %#v", sqlType, got.V, err, value)
	}
}

func TestValuesRoundTrip(t *testing.T) {
	db := openDB(t, Options{}, "CREATE TYPE mood AS ENUM ('sad', 'glad')")
	moment := time.Date(1969, 7, 20, 20, 17, 40, 123456000, time.UTC)
	roundTrip(t, db, "bool", true, "true")
	roundTrip(t, db, "smallint", int8(-128), "-128")
	roundTrip(t, db, "bigint", math.MinInt64, "-9223372036854775808")
	roundTrip(t, db, "numeric", uint64(math.MaxUint64), "18446744073709551615")
	roundTrip(t, db, "numeric", Numeric("0.100000000000000000000000000010"), "0.100000000000000000000000000010")
	roundTrip(t, db, "real", float32(0.1), "0.1")
	roundTrip(t, db, "float8", math.Inf(-1), "-Infinity")
	roundTrip(t, db, "varchar(2)", "né", "né")
	roundTrip(t, db, "mood", "glad", "glad")
	roundTrip(t, db, "bytea", []byte{0, 255}, `\x00ff`)
	roundTrip(t, db, "timestamptz", moment, "1969-07-20 20:17:40.123456+00")
	roundTrip(t, db, "date", moment.Truncate(24*time.Hour), "1969-07-20")
	roundTrip(t, db, "time", 90*time.Minute, "01:30:00")
	roundTrip(t, db, "interval", Interval{Months: 1, Days: -2, Microseconds: 3}, "1 mon -2 days +00:00:00.000003")
	roundTrip(t, db, "uuid", [16]byte{15: 1}, "00000000-0000-0000-0000-000000000001")
	roundTrip(t, db, "json", json.RawMessage(`{"a":1}`), `{"a":1}`)
	roundTrip(t, db, "jsonb", map[string]int{"a": 1}, `{"a": 1}`)
	roundTrip(t, db, "text[]", []*string{new("a b"), nil}, `{"a b",NULL}`)
	roundTrip(t, db, "int[]", [][]int{{1, 2}, {3, 4}}, "{{1,2},{3,4}}")
	roundTrip(t, db, "int[]", []int{}, "{}")
	roundTrip(t, db, "vector(2)", []float32{0.1, -2}, "[0.1,-2]")
	roundTrip(t, db, "vector", []float64{0.5}, "[0.5]")
	roundTrip(t, db, "vector[]", [][]float32{{1, 2}, nil}, `{"[1,2]",NULL}`)
	roundTrip[any](t, db, "vector", []float32{3}, "[3]")
	roundTrip(t, db, "int", (*int)(nil), "NULL")
	roundTrip(t, db, "int", sql.NullInt32{Int32: 7, Valid: true}, "7")
	roundTrip[any](t, db, "int[]", []any{int64(1), nil}, "{1,NULL}")
	if got, err := QueryRow[int](t.Context(), db, "SELECT $1", 7); got != 7 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestValuesThatDoNotFitAreErrors(t *testing.T) {
	db, ctx := openDB(t, Options{}, ""), t.Context()
	for _, c := range []struct {
		sqlType, code string
		value         any
	}{
		{"smallint", "22003", 40000}, {"int", "42804", 1.5}, {"float8", "22003", 1<<53 + 1}, {"real", "22003", 1e300}, {"text", "22021", "\xff"},
		{"date", "22007", time.Unix(1, 0)}, {"timestamptz", "22008", time.Unix(1<<50, 0)}, {"int[]", "2202E", [][]int{{1}, {}}},
	} {
		wantError(t, errorOf(db.Exec(ctx, "SELECT $1::"+c.sqlType, c.value)), c.code, "parameter $1")
	}
	wantError(t, errorOf(QueryRow[int8](ctx, db, "SELECT 128")), "22003", "int8")
	wantError(t, errorOf(QueryRow[int](ctx, db, "SELECT 1.5")), "22003", "1.5")
	wantError(t, errorOf(QueryRow[int](ctx, db, "SELECT NULL::int")), "22004", "*int")
	wantError(t, errorOf(QueryRow[time.Duration](ctx, db, "SELECT interval '1 month'")), "22003", "1 mon")
	wantError(t, errorOf(QueryRow[time.Time](ctx, db, "SELECT 'infinity'::date")), "22003", "infinity")
	wantError(t, errorOf(QueryRow[struct{ A int }](ctx, db, "SELECT 1 AS b")), "42703", `"b"`)
	wantError(t, errorOf(QueryRow[int](ctx, db, "VALUES (1), (1)")), "21000", "more than one")
}

func TestFieldNames(t *testing.T) {
	for name, want := range map[string]string{"UserID": "user_id", "UserIDs": "user_ids", "HTTPCode": "http_code", "URLTo": "url_to", "Line2": "line2", "X": "x"} {
		if got := snakeCase(name); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAppendIsAllOrNothing(t *testing.T) {
	type key struct{ ID int }
	type row struct {
		key
		Label string `db:"Name"`
		Note  string `db:"-"`
	}
	db := openDB(t, Options{}, `CREATE TABLE t (id int PRIMARY KEY CHECK (id >= 0), "Name" varchar(3), twice int GENERATED ALWAYS AS (id * 2) STORED, d int DEFAULT 7)`)
	rows := make([]row, 5000)
	for i := range rows {
		rows[i].ID = i
	}
	for _, c := range []struct {
		bad        row
		code, part string
	}{{row{key: key{-1}}, "23514", "rows[3000]"}, {row{Label: "long"}, "22001", `rows[3000], column "Name"`}, {row{}, "23505", "(id)=(0)"}} {
		rows[3000] = c.bad
		wantError(t, Append(t.Context(), db, "t", rows), c.code, c.part)
	}
	rows[3000].ID = 3000
	if err := Append(t.Context(), db, "t", rows); err != nil {
		t.Fatal(err)
	}
	wantText(t, db, "SELECT (count(*), max(twice), min(d)) FROM t", "(5000,9998,7)")
	err := db.Transact(t.Context(), func(tx *Tx) error {
		mustExec(t, tx, "CREATE ROLE reader; SET ROLE reader")
		return Append(t.Context(), tx, "t", []key{{-5}})
	})
	wantError(t, err, "42501", "permission denied")
}

func BenchmarkAppend(b *testing.B) {
	type event struct {
		ID     int
		Sensor string
		Value  float64
		At     time.Time
	}
	rows := make([]event, 100_000)
	for i := range rows {
		rows[i] = event{i, "boiler", float64(i), time.Unix(int64(i), 0)}
	}
	db := openDB(b, Options{}, "CREATE TABLE events (id bigint, sensor text, value float8, at timestamptz)")
	for b.Loop() {
		if err := Append(b.Context(), db, "events", rows); err != nil {
			b.Fatal(err)
		}
		b.StopTimer()
		mustExec(b, db, "TRUNCATE events")
		b.StartTimer()
	}
	b.ReportMetric(float64(b.N*len(rows))/b.Elapsed().Seconds(), "rows/s")
}
