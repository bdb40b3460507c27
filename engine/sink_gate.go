package engine

import (
	"context"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/types"
)

// gate holds back a sink's commits in a static run, which is to publish one
// result, and only once every source has been read and every sink has its rows.
type gate uint8

const (
	// gateOpen is the only state outside a static run.
	gateOpen gate = iota
	gateShut
	// gateStaging has the sink do all but commit.
	gateStaging
)

func (e *Engine) restingGate() gate {
	if e.options.Deferred && e.options.StaticSources {
		return gateShut
	}
	return gateOpen
}

// awaitSinks returns once the destinations have everything up to an epoch. It
// passes over the sinks that are dropped meanwhile.
func (e *Engine) awaitSinks(ctx context.Context, all []*sink, epoch int64) error {
	awaitAll := func(g gate) error {
		for _, s := range all {
			s.update(func() { s.gate = g })
			// They commit side by side, and one that is stalled keeps none of the others waiting.
			s.poke()
		}
		for _, s := range all {
			err := s.urge(ctx, func() bool { return s.caughtUp >= epoch || g == gateStaging && s.staged })
			if err != nil && e.sink(s.object.ID) != nil {
				return err
			}
		}
		return nil
	}
	if e.restingGate() == gateShut {
		defer func() {
			for _, s := range all {
				s.update(func() { s.gate = gateShut })
			}
		}()
		if err := awaitAll(gateStaging); err != nil {
			return err
		}
	}
	return awaitAll(gateOpen)
}

// gated is false once so much is uncommitted that the change log might lose it.
func (d *delivery) gated() bool {
	return d.engine.restingGate() == gateShut && !d.discards() && d.uncommittedBytes < d.engine.options.Testing.ChangeLogLimit/2
}

// withholds reports whether it is too early to commit. Settled says that the
// log has been read to its end, and that the relation is no error there.
func (d *delivery) withholds(settled bool) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.gated() && (d.gate == gateShut || !settled)
}

// take writes an epoch, or in a static run holds it. One that the destination
// already has must keep its own time, by which the writer skips it.
func (d *delivery) take(entry logEntry) error {
	if entry.isEmpty() {
		return nil
	}
	d.held = append(d.held, entry)
	if w, skips := d.writer.(sinks.SkippingWriter); d.gated() && (!skips || entry.epoch > w.SkipsTo()) {
		return nil
	}
	return d.writeHeld()
}

// writeHeld writes what the held epochs add up to, at the time of the last.
func (d *delivery) writeHeld() error {
	held := d.held
	if d.held = nil; len(held) == 0 {
		return nil
	}
	last := held[len(held)-1]
	if len(held) == 1 {
		return last.each(func(b *batch.Batch) error { return d.write(last.epoch, b) })
	}
	net := batch.Tally{Memory: d.memory}
	defer net.Reset()
	for _, entry := range held {
		if err := entry.addTo(&net); err != nil {
			return err
		}
	}
	return net.Each(types.ColumnTypes(d.def.Columns), func(b *batch.Batch) error { return d.write(last.epoch, b) })
}

// passGate comes between the last write and the commit.
func (d *delivery) passGate(ctx context.Context) error {
	if !d.gated() {
		return nil
	}
	if w, prepares := d.writer.(sinks.PreparingWriter); prepares {
		if err := w.Prepare(); err != nil {
			return err
		}
	}
	d.update(func() { d.staged = true })
	defer d.update(func() { d.staged = false })
	return d.await(ctx, func() (bool, error) { return d.gate == gateOpen, nil })
}
