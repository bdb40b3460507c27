package endtoend

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestSIGTERMUnderLoadKeepsWhatWasAcknowledgedAndDrainsSinks(t *testing.T) {
	t.Parallel()
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	dir := t.TempDir()
	server := Serve(t, dir)
	c := server.Connect(t)
	c.Query(`CREATE TABLE t (writer int); CREATE SOURCE g FROM GENERATOR 'counter' WITH (rate = 2000);
		CREATE SINK arrivals FROM t INTO FILE 'arrivals.csv' ENVELOPE INSERTS WITH (commit_interval = '1 hour');
		CREATE SINK counted FROM (SELECT count(*) FROM g) INTO FILE 'count.csv' ENVELOPE SNAPSHOT WITH (commit_interval = '1 hour');
		CREATE SINK resting FROM t INTO FILE 'resting.csv'; ALTER SINK resting PAUSE; CREATE SINK stalled FROM t INTO WEBHOOK '` + down.URL + `'`)
	server.Connect(t).Query("BEGIN; INSERT INTO t VALUES (-1)")
	var clients sync.WaitGroup
	for _, endless := range []string{"SUBSCRIBE t", "INSERT INTO t VALUES (-1); SELECT pg_sleep(600)"} {
		conn := server.Connect(t)
		clients.Go(func() {
			if _, err := conn.Try(endless); err == nil || !strings.Contains(err.Error(), "57P01") {
				t.Errorf("%s ended with %v", endless, err)
			}
		})
	}
	var acknowledged atomic.Int64
	for writer := range 6 {
		conn := server.Connect(t)
		clients.Go(func() {
			for sql := fmt.Sprintf([]string{"INSERT INTO t VALUES (%d)", "BEGIN; INSERT INTO t VALUES (%d); COMMIT"}[writer%2], writer); ; acknowledged.Add(1) {
				// A statement's answer may be followed at once by the farewell.
				if results, _ := conn.Exec(t.Context(), sql).ReadAll(); len(results) != 1+2*(writer%2) || results[len(results)-1].Err != nil {
					return
				}
			}
		})
	}
	Eventually(func() bool { return acknowledged.Load() > 300 && c.Query("SELECT count(*) > 100 FROM g") == "t" })
	server.Stop()
	clients.Wait()
	arrivals, counted := strings.Count(Read(t, filepath.Join(dir, "arrivals.csv")), "\n")-1, strings.Fields(Read(t, filepath.Join(dir, "count.csv")))[1]
	Equal(t, "rows delivered", fmt.Sprint(arrivals), fmt.Sprint(acknowledged.Load()))
	if counted == "0" {
		t.Error("the source's rows were not delivered")
	}
	Contains(t, server.Stderr.String(), "a sink has changes left", "stalled")
	Serve(t, dir).Connect(t).Expect("SELECT count(*), min(writer) FROM t", fmt.Sprint(acknowledged.Load(), "|0"))
}
