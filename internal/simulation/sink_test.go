package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// sinkKind is a sink that comes and goes.
type sinkKind struct{ name, connector, from string }

var sinkKinds = []sinkKind{
	{"totals_undoing", "undoing", "totals"},
	{"ratios_transactional", "transactional", "ratios"},
	{"items_undoing", "undoing", "(SELECT id, val FROM items)"},
	{"totals_transactional", "transactional", "totals"},
	{"ratios_undoing", "undoing", "ratios"},
	{"clicked_transactional", "transactional", "clicked"},
	{"orders_undoing", "undoing", "orders"},
}

type mood int

const (
	prompt mood = iota
	lagging
	// stalled refuses every commit, for one life or several.
	stalled
)

// destination outlasts every crash.
type destination struct {
	from    string
	mood    mood
	replica replica
}

type destinations struct {
	world     *world
	mutex     sync.Mutex
	byAddress map[string]*destination
	// latest has the destination that was last made for each sink.
	latest    map[string]*destination
	histories map[string]history
}

// create returns the address of a new destination.
func (d *destinations) create(kind sinkKind) string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	address := strconv.Itoa(len(d.byAddress))
	d.byAddress[address] = &destination{from: kind.from}
	d.latest[kind.name] = d.byAddress[address]
	return address
}

// historyOf is called under the mutex.
func (d *destinations) historyOf(from string) history {
	if d.histories[from] == nil {
		d.histories[from] = history{}
	}
	return d.histories[from]
}

// changeMoods is called between lives.
func (d *destinations) changeMoods(allPrompt bool) {
	r := d.world.random
	for _, name := range slices.Sorted(maps.Keys(d.latest)) {
		if to := d.latest[name]; allPrompt {
			to.mood = prompt
		} else if r.IntN(3) == 0 {
			to.mood = pick(r, prompt, prompt, lagging, stalled)
		}
	}
}

// check waits for a sink to catch up, unless its destination is stalled or its relation an error.
func (d *destinations) check(s *session, kind sinkKind) {
	s.expect("SELECT error FROM freshet.sinks WHERE status = 'failed' AND name = '"+kind.name+"'", nil)
	to := d.latest[kind.name]
	want, err := s.try("SELECT * FROM " + kind.from + " r")
	if s.outcomeOf(kind.from, err, sqlerr.DivisionByZero) != acknowledged || to.mood == stalled {
		s.counts.add(sinksHeld, 1)
		return
	}
	s.eventually(func() string {
		d.mutex.Lock()
		wrong := difference(to.replica.sum().rows(), want)
		if d.mutex.Unlock(); wrong == "" {
			s.counts.add(sinksChecked, 1)
			return ""
		}
		status, _ := s.try("SELECT status, error FROM freshet.sinks WHERE name = '" + kind.name + "'")
		return fmt.Sprintf("sink %s %v has %s", kind.name, status, wrong)
	})
}

// sinkConnector undoes what came after the stored state, or if it is transactional tells how far it has got.
type sinkConnector struct {
	*life
	transactional bool
}

func (sinkConnector) Resolve(_ context.Context, def sinks.Definition, _ string) (sinks.Definition, []byte, error) {
	return def, []byte("0"), nil
}

var errUnreachable = errors.New("the destination does not answer")

func (c sinkConnector) Open(_ context.Context, def sinks.Definition, state []byte) (sinks.Writer, error) {
	c.destinations.mutex.Lock()
	defer c.destinations.mutex.Unlock()
	if c.disk.crashed.Load() {
		return nil, errUnreachable
	}
	w := &sinkWriter{life: c.life, name: def.Name, to: c.destinations.byAddress[def.Address]}
	length, err := strconv.Atoi(string(state))
	if err != nil || length > len(w.to.replica) {
		c.fail(fmt.Errorf("sink %s has the state %q, and %d epochs", def.Name, state, len(w.to.replica)))
		return nil, errUnreachable
	}
	if length < len(w.to.replica) {
		c.counts.add(sinksAhead, 1)
	}
	if c.transactional {
		return transactionalWriter{w, w.to.replica.time()}, nil
	}
	w.to.replica = w.to.replica[:length]
	return w, nil
}

type sinkWriter struct {
	*life
	name    string
	to      *destination
	pending []epoch
}

func (w *sinkWriter) BeginSnapshot(time int64) { w.pending = append(w.pending, epoch{time, bag{}}) }
func (w *sinkWriter) Close() error             { return nil }

func (w *sinkWriter) Write(time int64, b *batch.Batch) error {
	for row, diff := range b.Diffs {
		w.pending = appendChange(w.pending, time, formatRow(b, row), int(diff))
	}
	return nil
}

func (w *sinkWriter) Commit() ([]byte, error) {
	if w.to.mood == lagging {
		defer time.Sleep(3 * time.Millisecond)
	}
	d := w.destinations
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if w.to.mood == stalled || w.disk.crashed.Load() {
		return nil, errUnreachable
	}
	if err := w.to.replica.extend(d.historyOf(w.to.from), w.pending); err != nil {
		w.fail(fmt.Errorf("sink %s: %w", w.name, err))
	}
	w.pending = nil
	return []byte(strconv.Itoa(len(w.to.replica))), nil
}

type transactionalWriter struct {
	*sinkWriter
	delivered int64
}

func (w transactionalWriter) Delivered() int64 { return w.delivered }
