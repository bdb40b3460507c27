package file

import (
	"context"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// partWriter makes a file of each commit. After the first, a part's number is its
// last epoch, so the destination itself tells which epochs to skip after a crash.
type partWriter struct {
	*series
	// epoch is the last to be written.
	epoch int64
	// swept says that no earlier writer's upload can have come after this one's listing.
	swept bool
}

func openParts(ctx context.Context, c *config, state []byte) (sinks.Writer, error) {
	s, err := openSeries(ctx, c, state)
	if err != nil {
		return nil, err
	}
	if s.state.last >= 0 {
		unrecorded, err := s.partsAfter(s.state.last)
		if err != nil {
			return nil, err
		}
		s.state.last = slices.Max(append(unrecorded, s.state.last))
	}
	return &partWriter{series: s}, nil
}

// SkipsTo implements sinks.SkippingWriter.
func (w *partWriter) SkipsTo() int64 { return w.state.last }

func (w *partWriter) Write(epoch int64, b *batch.Batch) error {
	if epoch <= w.state.first {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q is numbered with a time in the future", w.directory+w.name(w.state.first-1)).
			WithHint("Check the clock, or create the sink again with if_exists = 'replace'.")
	}
	if epoch <= w.state.last {
		return nil
	}
	w.epoch = epoch
	return w.wrap(epoch, b, w.add)
}

func (w *partWriter) Commit() (_ []byte, err error) {
	switch before := w.state.last; {
	case before < 0:
		err = w.publish(w.state.first)
	case w.draft != nil:
		// An upload that was given up for lost may have arrived since. Its epochs are this writer's to write.
		if err = w.publish(w.epoch); err == nil && !w.swept {
			err, w.swept = w.removeAfter(before), true
		}
	}
	return w.state.encode(), err
}
