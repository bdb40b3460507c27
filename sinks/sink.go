package sinks

import (
	"context"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// Definition is what CREATE SINK said. Names of kinds, formats, envelopes and
// options are in lower case.
type Definition struct {
	Name     string
	Kind     string
	Address  string
	Format   string
	Envelope string
	// Key is the envelope's KEY, as positions in Columns.
	Key     []int
	Columns []types.Column
	Options map[string]string
	Zone    *time.Location
}

// Connector is one kind of sink.
type Connector interface {
	// Resolve checks a new definition, options included, and its destination,
	// which it leaves as it is. It makes the address absolute from baseDir and
	// fills in the format and envelope. The engine stores the result, with the
	// state to open it with first.
	Resolve(ctx context.Context, def Definition, baseDir string) (resolved Definition, state []byte, err error)
	// Open resumes from the last state that the engine stored, and undoes
	// whatever reached the destination after it.
	Open(ctx context.Context, def Definition, state []byte) (Writer, error)
}

// Writer delivers whole epochs in order. After an error the engine closes it,
// opens another from the stored state, and sends the epochs since then again.
type Writer interface {
	// Write adds part of an epoch: consolidated changes, retractions first. The
	// epoch is in microseconds since 1970.
	Write(epoch int64, b *batch.Batch) error
	// Commit makes what was written durable, and returns the state that the
	// engine stores with the last epoch. It is called only between epochs.
	Commit() (state []byte, err error)
	Close() error
}

// SnapshotWriter is a Writer that tells the rows that a sink starts with from changes.
type SnapshotWriter interface {
	Writer
	// BeginSnapshot comes before those rows, even if there are none.
	BeginSnapshot(epoch int64)
}

// ReplacingWriter is a Writer that is sent no changes. When the relation has
// changed, it is sent all of its rows again before the next Commit.
type ReplacingWriter interface {
	Writer
	// Missing reports whether what was last committed had gone from the
	// destination at Open, and has not been written again.
	Missing() bool
}

// SkippingWriter is a Writer that cannot undo a commit whose state was lost, and
// skips its epochs when they are sent again.
type SkippingWriter interface {
	Writer
	// SkipsTo returns an epoch after which none is skipped.
	SkipsTo() int64
}

// PreparingWriter is a Writer that can judge rows only once it has all of a commit's.
type PreparingWriter interface {
	Writer
	// Prepare may come between the last Write and Commit. It fails where Commit
	// would refuse the rows, and publishes nothing.
	Prepare() error
}

// FileConnector is a Connector that writes files, which a source could read.
type FileConnector interface {
	Connector
	// Paths returns an example of each form of path that a resolved sink writes.
	Paths(def Definition) []string
}
