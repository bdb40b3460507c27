package freshet

import (
	"context"
	"maps"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Sink is a kind of sink, for CREATE SINK name FROM relation INTO kind: see [NewSink] and [Options].
type Sink struct{ connector sinks.Connector }

// NewSink returns a kind of sink. Deliver gets whole epochs in order, starting with a
// snapshot unless the sink has snapshot = false, and returns once the destination has the epoch for good.
// Calls for one sink never overlap. Deliver must return once ctx ends.
//
// After an error, a panic or a crash, the latest epochs may come again, and the snapshot may come
// again as of a later time. To be exactly-once, store each epoch's Time atomically
// with its changes, let a snapshot replace everything, and skip any other epoch that is not later.
func NewSink[T any](deliver func(ctx context.Context, sink Definition, epoch Epoch[T]) error) Sink {
	if deliver == nil {
		return Sink{}
	}
	return Sink{goSink[T](deliver)}
}

// goSink is a sinks.Connector.
type goSink[T any] func(context.Context, Definition, Epoch[T]) error

func (goSink[T]) Resolve(_ context.Context, def sinks.Definition, _ string) (sinks.Definition, []byte, error) {
	if def.Format != "" || def.Envelope != "" && def.Envelope != "diff" {
		return def, nil, sqlerr.Unsupported("FORMAT or ENVELOPE for a sink written in Go")
	}
	_, err := readerFor[T](def.Columns, def.Zone)
	return def, nil, err
}

func (deliver goSink[T]) Open(ctx context.Context, def sinks.Definition, _ []byte) (sinks.Writer, error) {
	read, err := readerFor[T](def.Columns, def.Zone)
	if err != nil {
		return nil, err
	}
	definition := Definition{Name: def.Name, Address: def.Address, Options: maps.Clone(def.Options)}
	return &epochWriter[T]{read: read, deliver: func(epoch Epoch[T]) error {
		return callUser(def.Kind, func() error { return deliver(ctx, definition, epoch) })
	}}, nil
}

// epochWriter is a sinks.SnapshotWriter that gathers batches into epochs.
type epochWriter[T any] struct {
	read    rowReader[T]
	deliver func(Epoch[T]) error
	open    Epoch[T]
}

func (w *epochWriter[T]) BeginSnapshot(epoch int64) { w.open = Epoch[T]{Time: epoch, Snapshot: true} }

func (w *epochWriter[T]) Write(epoch int64, b *batch.Batch) error {
	if epoch != w.open.Time {
		if err := w.finish(); err != nil {
			return err
		}
		w.open.Time = epoch
	}
	for row, diff := range b.Diffs {
		w.open.Changes = append(w.open.Changes, Change[T]{Diff: diff})
		if err := w.read(b.Columns, row, &w.open.Changes[len(w.open.Changes)-1].Row); err != nil {
			return err
		}
	}
	return nil
}

func (w *epochWriter[T]) finish() error {
	whole := w.open
	if w.open = (Epoch[T]{}); !whole.Snapshot && len(whole.Changes) == 0 {
		return nil
	}
	return w.deliver(whole)
}

func (w *epochWriter[T]) Commit() ([]byte, error) { return nil, w.finish() }

func (*epochWriter[T]) Close() error { return nil }
