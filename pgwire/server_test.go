package pgwire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshet-db/freshet/engine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T) (url string, s *Server) {
	e, err := engine.Open(engine.Options{Workers: 2})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s, served := NewServer(e, nil), make(chan error)
	go func() { served <- s.Serve(listener) }()
	t.Cleanup(func() { must(t, errors.Join(s.Close(), <-served, e.Close())) })
	return "postgres://freshet@" + listener.Addr().String() + "/freshet", s
}

func connect(t *testing.T, url string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func requireCode(t *testing.T, err error, code string) *pgconn.PgError {
	t.Helper()
	var failure *pgconn.PgError
	if !errors.As(err, &failure) || failure.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
	return failure
}

func TestEveryTypeRoundTripsInEveryQueryMode(t *testing.T) {
	url, _ := serve(t)
	_, err := connect(t, url).Exec(t.Context(), `CREATE TABLE t (mode text PRIMARY KEY, b boolean, s smallint, i integer, l bigint, r real,
		d double precision, n numeric, v varchar(5), y bytea, day date, ts timestamp, tz timestamptz, span interval, missing text,
		numbers bigint[], words varchar[], document jsonb, written json, id uuid, padded char(2), clock time, flags varbit)`)
	must(t, err)
	moment := time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		conn := connect(t, url+"?default_query_exec_mode="+mode)
		sent := []any{mode, true, int16(-2), int32(3), int64(1) << 60, float32(1.5), -0.1, 12.25, "é'\\", []byte{0, 255},
			moment.Truncate(24 * time.Hour), moment, moment, 90 * time.Minute, (*string)(nil),
			[]int64{1, -1 << 40}, []string{"", `"a, b"`, "NULL"}, `{"a": [1]}`, `{"b":  0}`, pgtype.UUID{Bytes: [16]byte{1, 15: 255}, Valid: true}, "é ",
			pgtype.Time{Microseconds: 3_600_000_001, Valid: true}, pgtype.Bits{Bytes: []byte{0xa0}, Len: 3, Valid: true}}
		_, err := conn.Exec(t.Context(), `INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15,
			$16, $17, $18, $19, $20, $21, $22, $23)`, sent...)
		must(t, err)
		targets := make([]any, len(sent))
		for i, value := range sent {
			targets[i] = reflect.New(reflect.TypeOf(value)).Interface()
		}
		must(t, conn.QueryRow(t.Context(), "SELECT * FROM t WHERE mode = $1", mode).Scan(targets...))
		for i, want := range sent {
			got := reflect.ValueOf(targets[i]).Elem().Interface()
			if moment, ok := got.(time.Time); ok {
				got = moment.UTC()
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: sent %#v, got %#v", mode, want, got)
			}
		}
	}
}

func TestArrayParametersAndRowResults(t *testing.T) {
	url, _ := serve(t)
	conn := connect(t, url)
	_, err := conn.Exec(t.Context(), "CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2), (NULL)")
	must(t, err)
	two := 2
	for want, list := range map[string][]*int{
		"[[false true] [true false] [<nil> <nil>]]":   {&two},
		"[[<nil> <nil>] [true false] [<nil> <nil>]]":  {nil, &two},
		"[[false true] [false true] [false true]]":    {},
		"[[<nil> <nil>] [<nil> <nil>] [<nil> <nil>]]": nil,
	} {
		rows, _ := conn.Query(t.Context(), "SELECT (n = ANY ($1), n <> ALL ($1)) FROM t ORDER BY n", list)
		if got, err := pgx.CollectRows(rows, pgx.RowTo[any]); fmt.Sprint(got) != want {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}

func TestErrorPositionsCountCharacters(t *testing.T) {
	url, _ := serve(t)
	_, err := connect(t, url).Exec(t.Context(), "SELECT 'éé'; SELECT nothing")
	if failure := requireCode(t, err, "42703"); failure.Position != 21 {
		t.Fatalf("the position is %d", failure.Position)
	}
}

func TestCancelEndsASubscriptionAndNotItsSession(t *testing.T) {
	url, _ := serve(t)
	conn := connect(t, url)
	_, err := conn.Exec(t.Context(), "CREATE TABLE t (n int); INSERT INTO t VALUES (7)")
	must(t, err)
	rows, err := conn.Query(t.Context(), "SUBSCRIBE t")
	must(t, err)
	var at, diff, n int64
	if !rows.Next() || rows.Scan(&at, &diff, &n) != nil || diff != 1 || n != 7 {
		t.Fatalf("got %d, %d: %v", diff, n, rows.Err())
	}
	must(t, conn.PgConn().CancelRequest(t.Context()))
	rows.Close()
	_ = requireCode(t, rows.Err(), "57014")
	must(t, conn.QueryRow(t.Context(), "TABLE t").Scan(&n))
}

func TestAnIdleSubscriberThatHangsUpIsNoticed(t *testing.T) {
	url, s := serve(t)
	conn := connect(t, url)
	rows, err := conn.Query(t.Context(), "SUBSCRIBE (SELECT 1)")
	if must(t, err); !rows.Next() {
		t.Fatal(rows.Err())
	}
	must(t, conn.PgConn().Conn().Close())
	ended := make(chan struct{})
	go func() {
		s.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(time.Minute):
		t.Fatal("the connection is still being served")
	}
}

func TestLoggingInAsSomeoneElseSaysWhoToBe(t *testing.T) {
	url, _ := serve(t)
	for suffix, code := range map[string]string{"?user=postgres": "28000", "?dbname=other": "3D000", "?options=-c%20nonsense%3D1": "42704"} {
		_, err := pgx.Connect(t.Context(), url+suffix)
		if requireCode(t, err, code).Hint == "" {
			t.Errorf("%s gave no hint", suffix)
		}
	}
	conn := connect(t, url+"?max_protocol_version=3.2&options=-c%20TimeZone%3DAsia/Tokyo")
	if zone := conn.PgConn().ParameterStatus("TimeZone"); zone != "Asia/Tokyo" {
		t.Errorf("the zone is %q", zone)
	}
}

func TestCopyReadsAndWritesAsPostgreSQLDoes(t *testing.T) {
	url, _ := serve(t)
	conns := []*pgconn.PgConn{connect(t, url).PgConn(), connect(t, postgres(t)).PgConn()}
	long := strings.Repeat("1,\"two\nlines\"\n", 40_000)
	for _, c := range []struct{ options, data string }{
		{"", "1\ta\\tb\\\\\\n\\101\\x41\\q\n2\t\\N\n3\t\n4\tno newline"},
		{"", "1\ta\\\nb\n\\.\n2\tignored\n"},
		{"", "1\ta\r\n2\tb\r\n"},
		{"", "1\n"},
		{"", "1\ta\tb\n"},
		{"", "1\t\xff\n"},
		{"(DELIMITER '|', NULL 'nil')", "1|a\\|b\nnil|nil\n"},
		{"(FORMAT csv)", "1,\n2,\"\"\n3,\"a,\"\"b\"\"\r\nc\"\n4,x\"y\"z\n5, \\N\n"},
		{"(FORMAT csv)", "1,a\n\n"},
		{"(FORMAT csv)", "1,\"open\n"},
		{"(FORMAT csv)", long},
		{"(FORMAT csv)", long + "x,y\n"},
		{"(FORMAT csv, HEADER, QUOTE '''', ESCAPE '\\', DELIMITER ';', NULL 'NA')", "n;s\n1;'it\\'s \\\\ \\x'\nNA;'NA'\n"},
	} {
		var results [2]string
		for i, conn := range conns {
			must(t, conn.Exec(t.Context(), "DROP TABLE IF EXISTS t; CREATE TABLE t (n int, s text)").Close())
			tag, err := conn.CopyFrom(t.Context(), strings.NewReader(c.data), "COPY t FROM STDIN "+c.options)
			var out bytes.Buffer
			if failure := (*pgconn.PgError)(nil); errors.As(err, &failure) {
				out.WriteString(failure.Code + failure.Message)
			} else {
				must(t, err)
			}
			_, err = conn.CopyTo(t.Context(), &out, "COPY (SELECT * FROM t ORDER BY n) TO STDOUT "+c.options)
			must(t, err)
			results[i] = fmt.Sprint(tag, out.String())
		}
		if results[0] != results[1] {
			t.Errorf("%s %.60q:\n got %.200q\nwant %.200q", c.options, c.data, results[0], results[1])
		}
	}
}

func TestATimeoutEndsACopyWhoseClientHasStalled(t *testing.T) {
	url, _ := serve(t)
	conn := connect(t, url)
	_, err := conn.Exec(t.Context(), "CREATE TABLE t (n int); SET statement_timeout = 100")
	must(t, err)
	frontend := conn.PgConn().Frontend()
	if got := exchange(t, frontend, messages{&pgproto3.Query{String: "COPY t FROM STDIN"}, &pgproto3.CopyData{Data: []byte("1\n")}}); got != "CopyInResponse, 57014, I" {
		t.Fatalf("got %s", got)
	}
	if got := exchange(t, frontend, messages{&pgproto3.CopyDone{}, &pgproto3.Query{String: "RESET ALL; TABLE t"}}); !strings.HasSuffix(got, "SELECT 0, I") {
		t.Fatalf("got %s", got)
	}
}
