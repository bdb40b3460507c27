package pgwire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

func TestCopyReadsAndWritesAsPostgreSQLDoes(t *testing.T) {
	url, _ := serve(t)
	conns := []*pgconn.PgConn{connect(t, url).PgConn(), connect(t, postgres(t)).PgConn()}
	long := strings.Repeat("1,\"two\nlines\"\n", 40_000)
	const binary, row, trailer = "(FORMAT binary)", "\x00\x02\x00\x00\x00\x04\x00\x00\x01\x00\x00\x00\x00\x02hi", "\xff\xff"
	const nullAndEmpty = "\x00\x02\xff\xff\xff\xff\x00\x00\x00\x00"
	many := binaryHeader + strings.Repeat(row, 40_000)
	for _, c := range []struct{ options, data string }{
		{binary, binaryHeader + row + nullAndEmpty + trailer},
		{binary, binaryHeader[:18] + "\x03ext" + row},
		{binary, many + trailer},
		{binary, many + row[:9]},
		{binary, many + "\x00\x01" + many},
		{binary, binaryHeader + row + trailer + row},
		{binary, binaryHeader + "\x00\x02\xff\xff\xff\xfe"},
		{binary, binaryHeader + "\x00\x02\x00\x00\x00\x01x\x00\x00\x00\x00"},
		{binary, binaryHeader + "\x00\x02\x00\x00\x00\x05xxxxx\x00\x00\x00\x00"},
		{binary, binaryHeader + row[:14] + "\xff\xff"},
		{binary, binaryHeader[:12] + "\x02" + binaryHeader[13:]},
		{binary, binaryHeader[:18] + "\x09"},
		{binary, binaryHeader[:13]},
		{binary, "1\ta\n"},
		{"", "1\ta\r2\tb\r"},
		{"(FORMAT csv)", "1,\"a\nb\"\r2,\"c\rd\"\r3,e"},
		{"(FORMAT csv, FORCE_NULL (s))", "1,\"\"\n2,\n3,x\n"},
		{"(FORMAT csv, FORCE_NOT_NULL (s), NULL 'NA')", "1,NA\nNA,\n"},
		{"(FORMAT csv, FORCE_NULL (n, s), FORCE_NOT_NULL (s))", "1,\"\"\n\"\",\n"},
		{"(FORMAT csv, HEADER match)", "n,\"s\"\n1,a\n"},
		{"(FORMAT csv, HEADER match)", "s,n\n1,a\n"},
		{"(FORMAT csv, HEADER match)", "n,\n1,a\n"},
		{"(HEADER match)", ""},
		{"", "x\ty\tz\n"},
		{"(HEADER match)", "n\n1\ta\n"},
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
			options := c.options
			if strings.Contains(options, "FORCE") || strings.Contains(options, "match") {
				options = ""
			}
			_, err = conn.CopyTo(t.Context(), &out, "COPY (SELECT * FROM t ORDER BY n) TO STDOUT "+options)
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
	if got := exchange(t, frontend, messages{&pgproto3.Query{String: "COPY t FROM STDIN"}, &pgproto3.CopyData{Data: []byte("1\n")}}); got != "&{0 [0]}, 57014, I" {
		t.Fatalf("got %s", got)
	}
	if got := exchange(t, frontend, messages{&pgproto3.CopyDone{}, &pgproto3.Query{String: "RESET ALL; TABLE t"}}); !strings.HasSuffix(got, "SELECT 0, I") {
		t.Fatalf("got %s", got)
	}
}

func TestCopyOptionsAndMessagesAreAsInPostgreSQL(t *testing.T) {
	compare(t, append(queries(`
		CREATE TABLE t (n int, s text); COPY t TO STDOUT (FORMAT binary)
		INSERT INTO t VALUES (1, NULL), (1, NULL), (2, 'b')
		COPY (TABLE t ORDER BY n) TO STDOUT WITH BINARY
		COPY (TABLE t ORDER BY n) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE *, ENCODING 'UTF8')
		COPY (TABLE t ORDER BY n) TO STDOUT CSV FORCE QUOTE s
		COPY t TO STDOUT (FORCE_QUOTE *)
		COPY t TO STDOUT (FORMAT csv, FORCE_QUOTE (missing))
		COPY t TO STDOUT (FORMAT csv, FORCE_NULL (s))
		COPY t TO STDOUT (HEADER match)
		COPY t TO STDOUT (FORMAT binary, HEADER)
		COPY t TO STDOUT (FORMAT binary, NULL 'x')
		COPY t FROM STDIN (FORMAT csv, FORCE_QUOTE (s))
		COPY t (n) FROM STDIN (FORMAT csv, FORCE_NULL (s))
		COPY t FROM STDIN (FORMAT csv, FORCE_NULL 1)`),
		messages{&pgproto3.Query{String: "BEGIN; TRUNCATE t; COPY t FROM STDIN WITH (FREEZE on); COMMIT"}, &pgproto3.CopyData{Data: []byte("1\ta\n")}, &pgproto3.CopyDone{}},
		messages{&pgproto3.Query{String: "COPY t FROM STDIN BINARY"}, &pgproto3.CopyData{Data: []byte(binaryHeader)}, &pgproto3.CopyDone{}},
	))
}
