package remote

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/testserver"
)

func numbered(count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprint("t", i))
	}
	return texts
}

func echo(t *testing.T, options with) (*testserver.Model, *client) {
	model := testserver.NewModel(t, testserver.ModelConfig{})
	return model, start(t, define(model.FunctionURL, Text, options))
}

// trace writes the requests as "a b|c".
func trace(model *testserver.Model) string {
	var requests []string
	for _, inputs := range model.Requests() {
		requests = append(requests, strings.NewReplacer(`["`, "", `"]`, "").Replace(strings.Join(inputs, " ")))
	}
	return strings.Join(requests, "|")
}

func awaitHeld(t *testing.T, model *testserver.Model, count int) {
	t.Helper()
	eventually(t, "held requests", func() bool { return model.Held() == count })
}

func TestBatchesAreBoundedByCallsAndBytes(t *testing.T) {
	t.Parallel()
	model, c := echo(t, with{"concurrency": "1", "batch_size": "3", "batch_bytes": "20"})
	c.submit("a", "b", "c", "d", "longer-than-any-batch-may-be", "e", "f", "e")
	c.awaitIdle()
	equal(t, trace(model), "a b c|d|longer-than-any-batch-may-be|e f")
}

func TestConcurrencyIsUsedAndBounded(t *testing.T) {
	t.Parallel()
	model, c := echo(t, with{"concurrency": "3", "batch_size": "2"})
	release := model.Hold()
	c.submit(numbered(10)...)
	awaitHeld(t, model, 3)
	equal(t, c.Status(), Status{Queued: 4, InFlight: 6, Requests: 3})
	equal(t, c.Capacity(), 12)
	release()
	c.expectEchoes(numbered(10)...)
}

func TestUrgentCallsGoFirstAndWithdrawnOnesNever(t *testing.T) {
	t.Parallel()
	model, c := echo(t, with{"concurrency": "1", "batch_size": "1"})
	release := model.Hold()
	c.submit("a", "b", "c", "d")
	urgent := func(text string) Call { call := callOf(text); call.Urgent = true; return call }
	c.Submit(urgent("e"), urgent("d"), urgent("a"), callOf("d"))
	c.Withdraw("a")
	c.Withdraw("b")
	c.Withdraw("unknown")
	status, _ := c.Call("a")
	equal(t, status, CallStatus{Attempts: 1, InFlight: true})
	_, found := c.Call("b")
	equal(t, found, false)
	release()
	c.awaitIdle()
	equal(t, trace(model), "a|d|e|c")
	equal(t, len(c.delivered("a")), 1)
}

func TestAWithdrawnCallIsNotRetriedUnlessWantedAgain(t *testing.T) {
	t.Parallel()
	model, c := echo(t, nil)
	release, heal := model.Hold(), model.Throttle("")
	c.submit("a", "b")
	c.Withdraw("a")
	c.Withdraw("b")
	c.submit("b")
	release()
	c.awaitError("429")
	heal()
	c.awaitIdle()
	equal(t, len(c.delivered("a")), 0)
	equal(t, len(c.delivered("b")), 1)
}

func TestACallSubmittedDuringItsDeliveryIsAnsweredWithoutARequest(t *testing.T) {
	t.Parallel()
	model := testserver.NewModel(t, testserver.ModelConfig{Varying: true})
	results, first := make(chan string, 2), true
	var c *Caller
	c, err := Start(define(model.FunctionURL, Text), func(outcomes []Outcome) {
		if first {
			first = false
			c.Submit(callOf("a"))
		}
		results <- string(outcomes[0].Result)
	})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	c.Submit(callOf("a"))
	eventually(t, "two deliveries", func() bool { return len(results) == 2 })
	equal(t, <-results+<-results, `"a #1""a #1"`)
}

func TestTheRateLimitSpacesRequests(t *testing.T) {
	t.Parallel()
	_, c := echo(t, with{"batch_size": "1", "rate_limit": "1e-300"})
	c.submit("a", "b")
	eventually(t, "the first call", func() bool { return c.Status().InFlight == 0 })
	equal(t, c.Status(), Status{Queued: 1, Requests: 1, Calls: 1})

	_, c = echo(t, with{"batch_size": "1", "rate_limit": "100"})
	c.submit(numbered(5)...)
	c.expectEchoes(numbered(5)...)
}

func TestCloseDeliversWhatIsInFlightAndSendsNoMore(t *testing.T) {
	t.Parallel()
	model, c := echo(t, with{"concurrency": "1", "batch_size": "1"})
	release := model.Hold()
	c.submit("a", "b")
	awaitHeld(t, model, 1)
	var closing sync.WaitGroup
	closing.Go(c.Close)
	eventually(t, "Close", func() bool {
		c.Caller.mutex.Lock()
		defer c.Caller.mutex.Unlock()
		return c.closed
	})
	release()
	closing.Wait()
	c.submit("c")
	equal(t, len(c.delivered("a")), 1)
	equal(t, c.Status(), Status{Queued: 1, Requests: 1, Calls: 1})
}

func TestCloseCancelsARequestThatHangs(t *testing.T) {
	t.Parallel()
	model, c := echo(t, with{"timeout": "1 hour"})
	model.Hold()
	c.submit("a")
	awaitHeld(t, model, 1)
	c.Close()
	awaitHeld(t, model, 0)
	equal(t, len(c.delivered("a")), 0)
}

func TestEveryWantedCallIsDeliveredOnceThroughFaults(t *testing.T) {
	t.Parallel()
	model, c := echo(t, with{"batch_size": "7"})
	var requests atomic.Int64
	model.Fail(func([]string) *testserver.ModelFault {
		if n := requests.Add(1); n%7 == 0 && n < 100 {
			return &testserver.ModelFault{Status: []int{429, 500, 503}[n%3]}
		}
		return nil
	})
	var submitters sync.WaitGroup
	for _, prefix := range []string{"a", "b", "c"} {
		submitters.Go(func() {
			for _, text := range numbered(200) {
				c.submit(prefix+text, "unwanted"+text)
				c.Withdraw("unwanted" + text)
				time.Sleep(50 * time.Microsecond)
			}
		})
	}
	submitters.Wait()
	c.awaitIdle()
	for _, prefix := range []string{"a", "b", "c"} {
		for _, text := range numbered(200) {
			c.expectEchoes(prefix + text)
			equal(t, len(c.delivered(prefix+text)), 1)
		}
	}
}
