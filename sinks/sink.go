package sinks

import (
	"context"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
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
	// Previous is set when RESYNC resolves a sink again, with if_exists = 'replace' or 'append'. It is the state that the sink had.
	Previous []byte
	// Memory, which may be nil, sizes a writer's buffers, and takes the charges for what grows with the
	// data. A writer that asks a spill.Table checks its Err before publishing. It is cleared after Close.
	Memory *spill.Account
}

// WithChangeColumns returns some columns after _time and _diff, as ENVELOPE DIFF writes them.
func WithChangeColumns(columns []types.Column) []types.Column {
	bigint := types.Of(types.Int8)
	return append([]types.Column{{Name: "_time", Type: bigint}, {Name: "_diff", Type: bigint}}, columns...)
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
