package streams

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// outageOf returns a fault in which a peer drops its connections, answers 503 for a moment, and comes back.
func outageOf(site *scriptedSite) func() {
	return func() {
		usual := *site.handler.Load()
		site.set(respondWith(http.StatusServiceUnavailable, ""))
		site.CloseClientConnections()
		time.Sleep(50 * time.Millisecond)
		site.set(usual)
	}
}

// expectOnlyZeroTotals fails if a total that a sink has logged to a file was ever anything else.
func expectOnlyZeroTotals(t *testing.T, path string) {
	t.Helper()
	Equal(t, "the totals", Read(t, path), "total\n0\n")
}

func TestWebhookSourceOrdeal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	o := NewOrdeal(t, dir)
	o.Query("CREATE SOURCE legs (transfer bigint, amount int) FROM WEBHOOK WITH (token = 'hush')")
	o.Query("CREATE SINK totals FROM (SELECT coalesce(sum(amount), 0) AS total FROM legs) INTO FILE 'totals.csv' ENVELOPE INSERTS")
	var proxy atomic.Pointer[testserver.Proxy]
	o.Restarted = func() {
		address, err := url.Parse(Webhooks(t, &o.Server.Stderr))
		Check(t, err)
		proxy.Store(testserver.NewProxy(t, address.Host))
	}
	o.Restarted()

	var transfers, duplicates, generation atomic.Int64
	var done atomic.Bool
	var senders sync.WaitGroup
	defer done.Store(true)
	for range 4 {
		senders.Go(func() {
			for !done.Load() {
				n := transfers.Add(1)
				body := fmt.Sprintf(`[{"transfer": %d, "amount": %d}, {"transfer": %[1]d, "amount": -%[2]d}]`, n, n%9+1)
				for accepted := false; !accepted && t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
					before := generation.Load()
					answer := postToWebhook("http://"+proxy.Load().Address+"/v1/sources/legs", body, "Authorization", "Bearer hush", "Idempotency-Key", fmt.Sprint(n))
					// A sender that has restarted does not know what it was told.
					if accepted = strings.HasPrefix(answer, "200") && generation.Load() == before; strings.Contains(answer, "duplicate") {
						duplicates.Add(1)
					}
				}
			}
		})
	}
	o.Run("SELECT rows_read FROM freshet.sources", func() { proxy.Load().Cut() }, func() { generation.Add(1) })
	done.Store(true)
	senders.Wait()
	o.Query("SYNC")
	o.Expect("SELECT count(*), count(DISTINCT transfer), count(DISTINCT (transfer, amount)) FROM legs", fmt.Sprintf("%d|%d|%[1]d", 2*transfers.Load(), transfers.Load()))
	expectOnlyZeroTotals(t, dir+"/totals.csv")
	t.Logf("%d transfers, and %d duplicates dropped", transfers.Load(), duplicates.Load())
}

func TestHTTPSourceOrdeal(t *testing.T) {
	t.Parallel()
	var mutex sync.Mutex
	balances, transfers, closed := make([]int, 200), 0, false
	// Each response follows a transfer, and comes in two halves, so that a fault can come between them.
	site := newScriptedSite(t, func(w http.ResponseWriter, _ *http.Request) {
		mutex.Lock()
		if !closed {
			transfers++
			balances[transfers*7%100] -= transfers
			balances[100+transfers*11%100] += transfers
		}
		now := slices.Clone(balances)
		mutex.Unlock()
		for account, balance := range now {
			if fmt.Fprintf(w, "{\"account\": %d, \"balance\": %d}\n", account, balance); account == len(now)/2 {
				_ = http.NewResponseController(w).Flush()
				time.Sleep(5 * time.Millisecond)
			}
		}
	})
	dir, proxy := t.TempDir(), testserver.NewProxy(t, site.Listener.Addr().String())
	o := NewOrdeal(t, dir)
	o.Query("CREATE SOURCE balances FROM HTTP 'http://" + proxy.Address + "' WITH (poll_interval = '2ms')")
	o.Query("CREATE SINK totals FROM (SELECT sum(balance) AS total FROM balances) INTO FILE 'totals.csv' ENVELOPE INSERTS")
	o.Run("SELECT rows_read FROM freshet.sources", proxy.Cut, outageOf(site))

	mutex.Lock()
	closed = true
	mutex.Unlock()
	o.Query("SYNC")
	o.Expect("SELECT '[' || string_agg(balance::text, ' ' ORDER BY account) || ']' FROM balances", fmt.Sprint(balances))
	expectOnlyZeroTotals(t, dir+"/totals.csv")
}

func TestWebhookSinkOrdeal(t *testing.T) {
	t.Parallel()
	var mutex sync.Mutex
	seen, rows, duplicates, latest := map[string]bool{}, map[string]int64{}, 0, int64(0)
	// The receiver drops duplicates by their id alone, and is slow to answer what it has applied.
	site := newScriptedSite(t, func(w http.ResponseWriter, r *http.Request) {
		var changes []struct {
			Time             int64 `json:"_time"`
			Diff             int64 `json:"_diff"`
			Account, Balance int64
		}
		if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &changes) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		defer time.Sleep(3 * time.Millisecond)
		mutex.Lock()
		defer mutex.Unlock()
		if seen[r.Header.Get("Webhook-Id")] {
			duplicates++
			return
		}
		seen[r.Header.Get("Webhook-Id")] = true
		for _, change := range changes {
			row := fmt.Sprintf("%02d|%d", change.Account, change.Balance)
			if rows[row] += change.Diff; rows[row] < 0 || rows[row] > 1 || change.Time < latest {
				t.Errorf("the change %+v was doubled, or is out of order", change)
			}
			if latest = change.Time; rows[row] == 0 {
				delete(rows, row)
			}
		}
	})
	proxy, o := testserver.NewProxy(t, site.Listener.Addr().String()), NewOrdeal(t, t.TempDir())
	o.Query(generatedBank)
	o.Query("CREATE SINK s FROM balances INTO WEBHOOK 'http://" + proxy.Address + "' WITH (batch_rows = 50)")
	o.Run("SELECT delivered_time FROM freshet.sinks", proxy.Cut, outageOf(site))

	o.Query("ALTER SOURCE ticks PAUSE")
	got, want := "", o.Query("SELECT lpad(account::text, 2, '0'), balance FROM balances ORDER BY 1")
	Eventually(func() bool {
		mutex.Lock()
		defer mutex.Unlock()
		got = strings.Join(slices.Sorted(maps.Keys(rows)), "\n")
		return got == want
	})
	o.Server.Kill()
	site.Close()
	Equal(t, "the receiver's rows", got, want)
	if t.Logf("%d deliveries, and %d duplicates dropped", len(seen), duplicates); duplicates == 0 {
		t.Error("no delivery was repeated")
	}
}
