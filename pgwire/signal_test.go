package pgwire

import (
	"fmt"
	"testing"
	"time"
)

func TestOneSessionCancelsAndEndsAnother(t *testing.T) {
	url, _ := serve(t)
	admin, other := connect(t, url), connect(t, url)
	signal := func(function string) (sent bool, err error) {
		err = admin.QueryRow(t.Context(), fmt.Sprintf("SELECT %s(pid) FROM pg_stat_activity WHERE pid = %d", function, other.PgConn().PID())).Scan(&sent)
		return sent, err
	}
	_, err := admin.Exec(t.Context(), "CREATE ROLE plain; SET ROLE plain")
	must(t, err)
	_, err = signal("pg_terminate_backend")
	_ = requireCode(t, err, "42501")
	_, err = admin.Exec(t.Context(), "RESET ROLE")
	must(t, err)
	for _, step := range [][2]string{{"pg_cancel_backend", "57014"}, {"pg_terminate_backend", "57P01"}} {
		slept := make(chan error)
		go func() {
			_, err := other.Exec(t.Context(), "SELECT pg_sleep(60)")
			slept <- err
		}()
		for active := 0; active < 2; time.Sleep(time.Millisecond) {
			must(t, admin.QueryRow(t.Context(), "SELECT count(*) FROM pg_stat_activity WHERE state = 'active'").Scan(&active))
		}
		if sent, err := signal(step[0]); !sent {
			t.Fatalf("%s: %v", step[0], err)
		}
		_ = requireCode(t, <-slept, step[1])
	}
}

func TestASubscriptionsQueryTakesParameters(t *testing.T) {
	url, _ := serve(t)
	writer := connect(t, url)
	_, err := writer.Exec(t.Context(), "CREATE TABLE t (k text, n int); INSERT INTO t VALUES ('a', 1), ('b', 2)")
	must(t, err)
	rows, err := connect(t, url).Query(t.Context(), "SUBSCRIBE (SELECT sum(n) + $2 FROM t WHERE k = $1 LIMIT $3)", "a", 100, 1)
	must(t, err)
	for i, want := range []string{"1 101", "-1 101", "1 111"} {
		var at, diff, total int64
		if !rows.Next() || rows.Scan(&at, &diff, &total) != nil || fmt.Sprint(diff, total) != want {
			t.Fatalf("got %d %d, want %s: %v", diff, total, want, rows.Err())
		}
		if i == 0 {
			_, err = writer.Exec(t.Context(), "INSERT INTO t VALUES ('a', 10), ('b', 20)")
			must(t, err)
		}
	}
}
