package pgwire

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestSubscribersOfOneRelationEachGetTheirOwnEncoding(t *testing.T) {
	url, _ := serve(t)
	writer := connect(t, url)
	_, err := writer.Exec(t.Context(), "CREATE TABLE t (n int, at timestamptz); INSERT INTO t VALUES (0, '2000-01-01')")
	must(t, err)
	subscribers := []struct {
		zone, options string
		formats       []int16
		want          func(n int) string
		rows          *pgconn.ResultReader
	}{
		{zone: "UTC", want: func(n int) string { return fmt.Sprintf("[1 %d 2000-01-01 00:00:00+00]", n) }},
		{zone: "UTC", want: func(n int) string { return fmt.Sprintf("[1 %d 2000-01-01 00:00:00+00]", n) }},
		{zone: "Asia/Tokyo", want: func(n int) string { return fmt.Sprintf("[1 %d 2000-01-01 09:00:00+09]", n) }},
		{zone: "UTC", options: "WITH (progress)", want: func(n int) string { return fmt.Sprintf("[f 1 %d 2000-01-01 00:00:00+00]", n) }},
		{zone: "UTC", formats: []int16{0, 0, 1, 0}, want: func(n int) string { return fmt.Sprintf("[1 \x00\x00\x00%c 2000-01-01 00:00:00+00]", n) }},
	}
	for i, s := range subscribers {
		subscribers[i].rows = connect(t, url+"?timezone="+s.zone).PgConn().ExecParams(t.Context(), "SUBSCRIBE t "+s.options, nil, nil, nil, s.formats)
	}
	for n := range 50 {
		for _, s := range subscribers {
			for progress := true; progress; progress = string(s.rows.Values()[1]) == "t" {
				if !s.rows.NextRow() {
					t.Fatal("a subscription ended")
				}
			}
			if got := fmt.Sprintf("%s", s.rows.Values()[1:]); got != s.want(n) {
				t.Fatalf("got %q, want %q", got, s.want(n))
			}
		}
		_, err = writer.Exec(t.Context(), "INSERT INTO t VALUES ($1, '2000-01-01')", n+1)
		must(t, err)
	}
}
