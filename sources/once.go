package sources

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Rejected is the records that ReadOnce left out.
type Rejected struct {
	Count int64
	// First has a few of them.
	First []Rejection
}

// ReadOnce runs a source in static mode with no engine, and lends its rows to emit
// as they come. It may leave NULL in the unused columns. A row cannot be taken
// back, so an upstream that changes meanwhile can make it fail.
func ReadOnce(ctx context.Context, kind Connector, def Definition, unused []bool, emit func(*batch.Batch) error) (Rejected, error) {
	settings, err := ParseSettings(def.Options, true)
	if err != nil {
		return Rejected{}, err
	}
	settings.Static, settings.Transient, settings.Once = true, true, true
	h := &onceHost{state: map[string][]byte{}, unused: unused, emit: emit}
	err = kind.Run(ctx, def, settings, h)
	return h.rejected, cmp.Or(def.Memory.Err(), err)
}

type onceHost struct {
	state    map[string][]byte
	unused   []bool
	emit     func(*batch.Batch) error
	rejected Rejected
	// aborted says that rows were sent that the connector believes were not.
	aborted bool
}

func (h *onceHost) Get(key []byte) ([]byte, error) { return h.state[string(key)], nil }
func (h *onceHost) Unused() []bool                 { return h.unused }
func (h *onceHost) Begin() Change                  { return &onceChange{host: h, state: map[string][]byte{}} }
func (*onceHost) Wake() <-chan struct{}            { return nil }
func (*onceHost) Looking() func()                  { return func() {} }
func (*onceHost) Stalled(error)                    {}
func (*onceHost) Log(string, error)                {}
func (*onceHost) Serve(http.Handler) func()        { return func() {} }

func (*onceHost) Stored(*batch.Batch, func(*batch.Batch) error) error { return errMoved }

func (h *onceHost) Scan(prefix []byte, visit func(key, value []byte) error) error {
	for _, key := range slices.Sorted(maps.Keys(h.state)) {
		if value := h.state[key]; value != nil && strings.HasPrefix(key, string(prefix)) {
			if err := visit([]byte(key), value); err != nil {
				return err
			}
		}
	}
	return nil
}

type onceChange struct {
	host *onceHost
	// state has nil for a deleted key.
	state map[string][]byte
	sent  bool
}

var errMoved = sqlerr.New(sqlerr.DataException, "the input changed while it was being read").WithHint("Try again, or create a source, which follows changes.")

func (c *onceChange) Rows(b *batch.Batch) error {
	if c.host.aborted || b.Len() > 0 && slices.Min(b.Diffs) < 0 {
		return errMoved
	}
	c.sent = true
	return c.host.emit(b)
}

func (c *onceChange) Reject(r Rejection, diff int64) {
	const kept = 10
	rejected := &c.host.rejected
	if rejected.Count += diff; diff < 0 {
		rejected.First = slices.DeleteFunc(rejected.First, func(listed Rejection) bool { return listed == r })
	} else if len(rejected.First) < kept {
		rejected.First = append(rejected.First, r)
	}
}

func (c *onceChange) WithdrawRejections() error {
	c.host.rejected = Rejected{}
	return nil
}

func (c *onceChange) Put(key, value []byte) { c.state[string(key)] = append([]byte{}, value...) }
func (c *onceChange) Delete(key []byte)     { c.state[string(key)] = nil }
func (*onceChange) SetPosition(string)      {}
func (c *onceChange) Abort()                { c.host.aborted = c.host.aborted || c.sent }

func (c *onceChange) Commit(...Change) error {
	if c.host.aborted {
		return errMoved
	}
	maps.Copy(c.host.state, c.state)
	c.sent = false
	return nil
}
