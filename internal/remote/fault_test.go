package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/testserver"
)

func TestFaultsOfTheServiceHeal(t *testing.T) {
	t.Parallel()
	faults := []testserver.ModelFault{{Status: 400, Code: "model_not_found"}}
	for _, status := range []int{401, 403, 404, 408, 409, 429, 500, 502, 503, 504} {
		faults = append(faults, testserver.ModelFault{Status: status})
	}
	var clients []*client
	for _, fault := range faults {
		model := testserver.NewModel(t, testserver.ModelConfig{})
		fault.Message = "not now"
		heal := model.Fail(func([]string) *testserver.ModelFault { return &fault })
		c := start(t, chatter(model.ChatURL, Text, nil))
		c.submit("a")
		c.awaitError(fmt.Sprint(fault.Status, " ", http.StatusText(fault.Status), ": not now"))
		heal()
		clients = append(clients, c)
	}
	for _, c := range clients {
		c.expect("a", `"You said: a"`)
		status := c.awaitIdle()
		equal(t, status.LastError, "")
		equal(t, status.Retries, status.Requests-1)
	}
}

func TestAServiceThatComesBackGetsWholeBatches(t *testing.T) {
	t.Parallel()
	model, c := echo(t, with{"batch_size": "10"})
	model.Down()
	c.submit(numbered(100)...)
	eventually(t, "retries", func() bool { status, _ := c.Call("t0"); return status.Attempts >= 3 && status.LastError != "" })
	model.Up()
	c.expectEchoes(numbered(100)...)
	equal(t, len(model.Requests()), 10)
}

func TestAFailingServiceGetsOneRequestAtATime(t *testing.T) {
	t.Parallel()
	model, c := echo(t, with{"batch_size": "1"})
	heal := model.Throttle("")
	c.submit("a")
	c.awaitError("429")
	release := model.Hold()
	awaitHeld(t, model, 1)
	c.submit(numbered(8)...)
	equal(t, c.Status().InFlight, 1)
	heal()
	releaseRest := model.Hold()
	release()
	awaitHeld(t, model, 4)
	releaseRest()
	c.expectEchoes(numbered(8)...)
}

func TestRetryAfterPausesTheWholeFunction(t *testing.T) {
	t.Parallel()
	began := time.Now()
	for _, header := range []http.Header{
		{"Retry-After": {"1800"}},
		{"Retry-After": {began.Add(30 * time.Minute).UTC().Format(http.TimeFormat)}},
		{"Retry-After": {"1"}, "Retry-After-Ms": {"1800000.5"}},
	} {
		c := start(t, define(serve(t, func(w http.ResponseWriter, _ *http.Request) {
			for name, values := range header {
				w.Header()[name] = values
			}
			w.WriteHeader(http.StatusServiceUnavailable)
		}), Text))
		c.submit("a")
		c.awaitError("503")
		c.submit("b")
		call, _ := c.Call("a")
		equal(t, call.RetryAt.Sub(began).Round(10*time.Minute), 30*time.Minute)
		equal(t, c.Status(), Status{Queued: 2, Requests: 1, Retries: 1, LastError: call.LastError, RetryAt: call.RetryAt})
	}
}

func TestPausesDoubleUpToACap(t *testing.T) {
	var b backoff
	now, most := time.Now(), 100*time.Millisecond
	for range 100 {
		b.fail(now)
		b.fail(now)
		if pause := b.until.Sub(now); pause < most/2 || pause > most {
			t.Fatalf("round %d pauses for %v, want up to %v", b.rounds, pause, most)
		}
		now, most = b.until, min(2*most, 5*time.Second)
	}
}

func TestRefusedInputsFailAlone(t *testing.T) {
	t.Parallel()
	model := testserver.NewModel(t, testserver.ModelConfig{MostInputs: 10, LongestInput: 5})
	c := start(t, embedder(model.EmbeddingsURL, 16, nil))
	c.submit(slices.Insert(numbered(60), 17, "too long", "far too long")...)
	for _, text := range numbered(60) {
		c.expect(text, string(encode(testserver.Embedding(text, 16))))
	}
	c.expectFailure("too long", "400 Bad Request: an input has 8 bytes")
	c.expectFailure("far too long", "an input has 12 bytes")
	if status := c.awaitIdle(); status.Retries != 0 || status.Requests > 40 {
		t.Errorf("%+v", status)
	}
	for _, status := range []int{413, 422} {
		equal(t, blame(status, ""), inputFault)
	}
}

func TestAnInputThatAlwaysFailsBlocksNoOther(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]http.HandlerFunc{
		"500":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"timeout": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"hang-up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var cured atomic.Bool
			c := start(t, define(serve(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if strings.Contains(string(body), "poison") && !cured.Load() {
					fail(w, r)
					return
				}
				var request struct{ Calls [][]string }
				_ = json.Unmarshal(body, &request)
				_, _ = w.Write(encode(object{"replies": slices.Concat(request.Calls...)}))
			}), Text, with{"concurrency": "1", "batch_size": "4", "timeout": "150ms"}))
			poison := callOf("poison")
			poison.Urgent = true
			c.Submit(poison, callOf("a"), callOf("b"), callOf("c"), callOf("d"))
			c.expectEchoes("a", "b", "c", "d")
			c.submit("later")
			c.expectEchoes("later")
			if status, pending := c.Call("poison"); !pending || status.LastError == "" {
				t.Errorf("the failing call is %+v, %v", status, pending)
			}
			cured.Store(true)
			c.expectEchoes("poison")
		})
	}
}

func TestBatchesGrowBackAfterAnOutage(t *testing.T) {
	t.Parallel()
	model, c := echo(t, with{"concurrency": "1"})
	// A long outage leaves each call a suspect that must go alone.
	c.Caller.mutex.Lock()
	for _, text := range numbered(100) {
		c.calls[text] = &pending{key: text, input: callOf(text).Args, strikes: mostStrikes, company: 1}
		c.enqueue(c.calls[text])
	}
	c.Caller.mutex.Unlock()
	equal(t, c.Capacity(), 300)
	c.Submit()
	c.expectEchoes(numbered(100)...)
	equal(t, len(model.Requests()), 8)
}

func TestErrorsShowNoSecret(t *testing.T) {
	t.Parallel()
	for _, status := range []int{200, 400, 401} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			_, _ = w.Write(encode(object{"error": object{"code": status, "message": fmt.Sprint("saw ", r.Header["Authorization"], r.Header["Api-Key"], r.URL)}}))
		})
		c := start(t, define(url+"/hunter1?key=hunter2", Text, with{"token": "hunter<3", "headers": "Api-Key: hunter4"}))
		c.submit("a")
		var shown string
		if status == 400 {
			shown = c.outcome("a").Err.Message
		} else {
			c.awaitError("saw")
			shown = c.Status().LastError
		}
		if !strings.Contains(shown, ": saw") || strings.Contains(shown, "hunter") {
			t.Errorf("%d shows %q", status, shown)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	model := testserver.NewModel(t, testserver.ModelConfig{})
	c := start(t, define(serve(t, http.RedirectHandler(model.FunctionURL, http.StatusTemporaryRedirect).ServeHTTP), Text))
	c.submit("a")
	c.awaitError("redirects to")
	equal(t, len(model.Requests()), 0)
}
