package webhook

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
)

// slowHost begins a change only when it is let.
type slowHost struct {
	*sourcetest.Host
	gate chan struct{}
}

func (h slowHost) Begin() sources.Change {
	<-h.gate
	return h.Host.Begin()
}

// run is called inside a bubble.
func run(t *testing.T, options string) slowHost {
	def, err := Connector{}.Resolve(t.Context(), sources.Definition{Columns: sourcetest.Columns("n int4"), Options: sourcetest.Options(options)}, "")
	if err != nil {
		t.Fatal(err)
	}
	host := slowHost{sourcetest.New(def), make(chan struct{})}
	go func() { _ = Connector{}.Run(t.Context(), def, sources.Settings{}, host) }()
	synctest.Wait()
	return host
}

func (h slowHost) post(peer, key string, n int) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(fmt.Sprintf(`{"n": %d}`, n))), httptest.NewRecorder()
	r.RemoteAddr = peer
	r.Header.Set("Idempotency-Key", key)
	h.Handler().ServeHTTP(w, r)
	return w
}

const loopback = "127.0.0.1:1"

func TestPostsShareACommitAndAFullBufferRefusesMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := run(t, "body_limit=1KiB buffer_limit=65KiB")
		var posts sync.WaitGroup
		answers := make(chan string, 4)
		for _, n := range []int{1, 2, 3, 3} {
			posts.Go(func() { answers <- host.post(loopback, fmt.Sprint(n), n).Body.String() })
			synctest.Wait()
		}
		if w := host.post(loopback, "5", 5); w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") == "" || len(answers) > 0 {
			t.Errorf("got %d, with %d answered before their commit", w.Code, len(answers))
		}
		close(host.gate)
		posts.Wait()
		host.post(loopback, "5", 5)
		if got := fmt.Sprint(host.TakeChanges()); got != "[[+1] [+2 +3] [+5]]" {
			t.Errorf("the commits are %s", got)
		}
	})
}

func TestIdempotencyKeysAreBounded(t *testing.T) {
	for _, options := range []string{"idempotency_keys=3", "idempotency_window=150s"} {
		synctest.Test(t, func(t *testing.T) {
			host := run(t, options)
			close(host.gate)
			for n := range 20 {
				time.Sleep(time.Minute)
				host.post(loopback, fmt.Sprint(n), n)
			}
			if keys := host.StateKeys(); keys != 1+2*3 {
				t.Errorf("%s: the state has %d keys", options, keys)
			}
			for n, duplicate := range []bool{17: true, 18: true, 19: true} {
				if duplicate && !strings.Contains(host.post(loopback, fmt.Sprint(n), n).Body.String(), "duplicate") {
					t.Errorf("%s: key %d was forgotten", options, n)
				}
			}
		})
	}
}

// The requests are made up, and reach no socket.
func TestASourceWithoutASecretTakesOnlyLoopback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := run(t, "")
		close(host.gate)
		for peer, want := range map[string]int{loopback: 200, "[::1]:1": 200, "192.0.2.1:1": 403, "": 403} {
			if got := host.post(peer, "", 1).Code; got != want {
				t.Errorf("%s: got %d", peer, got)
			}
		}
	})
}
