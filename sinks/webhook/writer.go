package webhook

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/web"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The pauses between a delivery's retries. A Retry-After beyond the longest stalls the sink at once.
const (
	firstPause   = 200 * time.Millisecond
	longestPause = 10 * time.Second
)

// writer sends nothing before Commit, and then one delivery at a time.
type writer struct {
	config
	ctx     context.Context
	state   state
	records *records
	// unsent is the delivery that has yet to be accepted, or nil.
	unsent *delivery
	// epoch is the commit's last, and cut how many of its deliveries have been made up.
	epoch, cut int64
}

type delivery struct {
	id   string
	body []byte
	// failure is that of the last attempt, and notBefore when its receiver has asked for the next.
	failure   error
	notBefore time.Time
}

// Open implements sinks.Connector.
func (Connector) Open(ctx context.Context, def sinks.Definition, encoded []byte) (_ sinks.Writer, err error) {
	w := &writer{ctx: ctx, records: newRecords(def)}
	if json.Unmarshal(encoded, &w.state) != nil || w.state.Version != stateVersion {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the sink's stored state is not one that this version of Freshet knows")
	}
	w.config, err = configure(def, resyncOption)
	return w, err
}

// Repeats implements sinks.RepeatingWriter.
func (*writer) Repeats() {}

// NeedsUniqueKeys implements sinks.KeyedWriter.
func (*writer) NeedsUniqueKeys() {}

func (w *writer) Write(epoch int64, b *batch.Batch) error { return w.records.add(epoch, b) }

func (w *writer) Close() error { return nil }

func (w *writer) Commit() ([]byte, error) {
	if w.unsent == nil {
		if err := w.records.settle(); err != nil {
			return nil, err
		}
		if n := len(w.records.waiting); n > 0 {
			w.epoch, w.cut = w.records.waiting[n-1].epoch, 0
		}
		w.unsent = w.next()
	}
	for ; w.unsent != nil; w.unsent = w.next() {
		if err := w.deliver(w.unsent); err != nil {
			return nil, err
		}
	}
	return json.Marshal(w.state)
}

// next is nil when the commit has no more. The id covers the body, so that a
// receiver loses nothing if ALTER has had the commit cut up otherwise.
func (w *writer) next() *delivery {
	if len(w.records.waiting) == 0 {
		return nil
	}
	body := w.records.takeBody(&w.config)
	w.cut++
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %s", w.state.ID, w.epoch, w.cut, body))
	return &delivery{id: fmt.Sprintf("msg_%x", sum[:16]), body: body}
}

func (w *writer) deliver(d *delivery) error {
	if wait := time.Until(d.notBefore); wait > 0 {
		return sinks.Unfinished{Cause: d.failure, Pause: wait}
	}
	pause := firstPause
	for retries := w.retries; ; retries-- {
		passes := w.post(d)
		if d.failure == nil || w.ctx.Err() != nil {
			return w.ctx.Err()
		}
		asked := time.Until(d.notBefore)
		if !passes || retries == 0 || asked > longestPause {
			return sinks.Unfinished{Cause: d.failure, Pause: asked}
		}
		select {
		case <-w.ctx.Done():
			return w.ctx.Err()
		case <-time.After(max(asked, pause/2+rand.N(pause/2))):
		}
		pause = min(2*pause, longestPause)
	}
}

// post sets the delivery's failure, and reports whether that is likely to pass.
func (w *writer) post(d *delivery) (passes bool) {
	headers := http.Header{
		"Content-Type": {w.layout.contentType}, "Idempotency-Key": {d.id},
		web.IDHeader: {d.id}, web.TimestampHeader: {strconv.FormatInt(time.Now().Unix(), 10)},
	}
	if w.key != nil {
		headers.Set(web.SignatureHeader, w.key.Signature(headers, d.body))
	}
	response, err := w.endpoint.Send(w.ctx, http.MethodPost, headers, d.body)
	if d.failure = err; err != nil {
		return true
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 2 {
		// Reading it lets the connection be used again.
		_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
		return true
	}
	now := time.Now()
	d.failure, d.notBefore = w.endpoint.Refusal(response), now.Add(web.RetryAfter(response.Header, now))
	return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}
