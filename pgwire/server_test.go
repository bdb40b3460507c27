package pgwire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshet-db/freshet/engine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T) (url string, s *Server) { return serveWith(t, engine.Testing{}) }

func serveWith(t *testing.T, varied engine.Testing) (url string, s *Server) {
	e, err := engine.Open(engine.Options{Workers: 2, Testing: varied})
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
