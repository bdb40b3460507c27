package sourcetest

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// patience is how long a source may take over anything.
const patience = 20 * time.Second

// ErrCrash is what a commit returns after CrashAfter.
var ErrCrash = errors.New("the host crashed")

// Host holds one source's rows, rejections and state. Rows are shown as their
// values joined by |, with NULL for none.
type Host struct {
	def  sources.Definition
	wake chan struct{}

	mu    sync.Mutex
	state map[string][]byte
	rows  map[string]int64
	keys  map[string]int64
	// packed has the rows of the same counts, for Stored.
	packed     map[string]int64
	handler    http.Handler
	rejections map[sources.Rejection]int64
	changes    [][]string
	stalled    error
	// looks counts the looks begun, and caughtUp is the last that is committed.
	looks, caughtUp int
	commitsLeft     int
	running         bool
	err             error
	cancel          context.CancelFunc
}

// New returns an empty host for a resolved definition.
func New(def sources.Definition) *Host {
	return &Host{
		def: def, wake: make(chan struct{}, 1), state: map[string][]byte{}, commitsLeft: -1,
		rows: map[string]int64{}, keys: map[string]int64{}, packed: map[string]int64{}, rejections: map[sources.Rejection]int64{},
	}
}

func locked[T any](h *Host, read func() T) T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return read()
}

// Run runs a source to its end: a connector's Run, or a test's version of it.
func (h *Host) Run(ctx context.Context, run Runner, defaultStatic bool) error {
	settings, err := sources.ParseSettings(h.def.Options, defaultStatic)
	if err != nil {
		return err
	}
	return run(ctx, h.def, settings, h)
}

// Runner has the signature of sources.Connector's Run.
type Runner func(context.Context, sources.Definition, sources.Settings, sources.Host) error

// Start runs a source in streaming mode until Stop.
func (h *Host) Start(run Runner) {
	ctx, cancel := context.WithCancel(context.Background())
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cancel, h.running, h.err = cancel, true, nil
	go func() {
		err := h.Run(ctx, run, false)
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.running = false; !errors.Is(err, context.Canceled) {
			h.err = err
		}
	}()
}

// Stop ends a started source, and returns the error that ended it sooner, if any.
func (h *Host) Stop() error {
	h.cancel()
	if !Eventually(func() bool { return locked(h, func() bool { return !h.running }) }) {
		return errors.New("the source did not stop")
	}
	return h.err
}

// Sync does what SYNC does.
func (h *Host) Sync() error {
	wanted := locked(h, func() int { return h.looks + 1 })
	select {
	case h.wake <- struct{}{}:
	default:
	}
	if !Eventually(func() bool { return locked(h, func() bool { return h.caughtUp >= wanted || !h.running }) }) {
		return errors.New("the source did not catch up")
	}
	return locked(h, func() error { return h.err })
}

// Eventually reports whether a condition comes true.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		if condition() {
			return true
		}
	}
	return false
}

// CrashAfter makes one commit fail, after some more have succeeded.
func (h *Host) CrashAfter(commits int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.commitsLeft = commits
}

func expand[T comparable](h *Host, counts map[T]int64, show func(T) string) (shown []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for item, count := range counts {
		shown = append(shown, slices.Repeat([]string{show(item)}, int(count))...)
	}
	slices.Sort(shown)
	return shown
}

// Rows returns the rows, sorted.
func (h *Host) Rows() []string { return expand(h, h.rows, func(row string) string { return row }) }

// Rejections returns "location: reason: record" for each rejection, sorted.
func (h *Host) Rejections() []string {
	return expand(h, h.rejections, func(r sources.Rejection) string { return r.Location + ": " + r.Reason + ": " + r.Record })
}

// TakeChanges returns the commits that had rows since the last call, each as
// its sorted rows with + or - before them. Nothing is consolidated.
func (h *Host) TakeChanges() (changes [][]string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	changes, h.changes = h.changes, nil
	return changes
}

// StateKeys returns how many keys the state has.
func (h *Host) StateKeys() int { return locked(h, func() int { return len(h.state) }) }

// Stall returns what the source last said with Stalled.
func (h *Host) Stall() error { return locked(h, func() error { return h.stalled }) }

// Get implements sources.Host.
func (h *Host) Get(key []byte) ([]byte, error) {
	return locked(h, func() []byte { return slices.Clone(h.state[string(key)]) }), nil
}

// Scan implements sources.Host.
func (h *Host) Scan(prefix []byte, visit func(key, value []byte) error) error {
	state := locked(h, func() map[string][]byte { return maps.Clone(h.state) })
	for _, key := range slices.Sorted(maps.Keys(state)) {
		if strings.HasPrefix(key, string(prefix)) {
			if err := visit([]byte(key), state[key]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Stored implements sources.Host.
func (h *Host) Stored(keys *batch.Batch, visit func(*batch.Batch) error) error {
	wanted, all := map[string]bool{}, make([]int, len(h.def.Key))
	for i := range all {
		all[i] = i
	}
	for row := 0; keys != nil && row < keys.Len(); row++ {
		wanted[string(keys.AppendKey(nil, all, row))] = true
	}
	b := batch.New(types.ColumnTypes(h.def.RowColumns()))
	for packed, copies := range locked(h, func() map[string]int64 { return maps.Clone(h.packed) }) {
		if b.AppendPacked([]byte(packed), copies); keys != nil && !wanted[string(b.AppendKey(nil, h.def.Key, b.Len()-1))] {
			b.Truncate(b.Len() - 1)
		}
	}
	return visit(b)
}

// Serve implements sources.Host.
func (h *Host) Serve(handler http.Handler) func() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.handler = handler
	return func() { h.Serve(nil) }
}

// Handler returns what the source serves, or nil.
func (h *Host) Handler() http.Handler { return locked(h, func() http.Handler { return h.handler }) }

// Begin implements sources.Host.
func (h *Host) Begin() sources.Change {
	return &change{host: h, state: map[string][]byte{}, rejections: map[sources.Rejection]int64{}}
}

// Wake implements sources.Host.
func (h *Host) Wake() <-chan struct{} { return h.wake }

// Looking implements sources.Host.
func (h *Host) Looking() func() {
	look := locked(h, func() int { h.looks++; return h.looks })
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.caughtUp = max(h.caughtUp, look)
	}
}

// Stalled implements sources.Host.
func (h *Host) Stalled(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stalled = err
}

// Log implements sources.Host.
func (h *Host) Log(string, error) {}

// Unused implements sources.Host.
func (h *Host) Unused() []bool { return nil }
