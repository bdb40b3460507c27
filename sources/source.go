package sources

import (
	"context"
	"net/http"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Definition is what CREATE SOURCE said. Names of kinds, formats, envelopes,
// metadata and options are in lower case.
type Definition struct {
	Name     string
	Kind     string
	Address  string
	Format   string
	Envelope string
	// Columns are the data columns. A row is these, then one for each of Include.
	Columns []types.Column
	// Defaults is empty, or has for each column its DEFAULT, or nil for none.
	Defaults []*types.Value
	// Key is the PRIMARY KEY, as positions in a row.
	Key     []int
	Include []Include
	Options map[string]string
	// Zone reads timestamps that name no zone.
	Zone *time.Location
	// Database tells this database from all others but its copies, in 16 hexadecimal digits.
	Database string
	// Restored says that the source is from a backup and has committed nothing since,
	// so that what it has upstream may still be the original's.
	Restored bool
	// StaticByDefault tells Resolve what to pass to ParseSettings.
	StaticByDefault bool
	// Memory, which may be nil, sizes the buffers of a run, and takes the charges for what grows with
	// the data. Once it has an Err, no change can be committed. It is cleared after the run.
	Memory *spill.Account
}

// RowColumns returns the columns of a row: Columns, then those of Include.
func (d Definition) RowColumns() []types.Column {
	columns := append(make([]types.Column, 0, len(d.Columns)+len(d.Include)), d.Columns...)
	for _, include := range d.Include {
		columns = append(columns, include.Column)
	}
	return columns
}

// Include adds a column of metadata.
type Include struct {
	Metadata string
	Column   types.Column
}

// Connector is one kind of source.
type Connector interface {
	// Resolve checks a new definition, options included, and completes it: the
	// address made absolute from baseDir, the format, the columns if none were
	// declared, and the types of Include. The engine stores the result.
	Resolve(ctx context.Context, def Definition, baseDir string) (Definition, error)
	// Run reads from where host's state says until ctx ends, or in static mode
	// until it has reported CaughtUp once. An error stops the source until it
	// is resumed. Run is called again after a pause or a restart.
	Run(ctx context.Context, def Definition, settings Settings, host Host) error
}

// Host is the engine, as one running source sees it.
type Host interface {
	// Get returns a value of the source's committed state, or nil.
	Get(key []byte) ([]byte, error)
	// Scan visits the committed state under a prefix, in key order. The slices
	// are valid during the call.
	Scan(prefix []byte, visit func(key, value []byte) error) error
	// Unused is nil, or says for each column of a row whether its values may be
	// left NULL. The answer holds until the present look has caught up.
	Unused() []bool
	// Stored lends visit the committed rows that have some keys, which are a batch
	// of the Key's columns, or with nil all of them. See also Editor.
	Stored(keys *batch.Batch, visit func(*batch.Batch) error) error
	// Serve has the requests for the source's own route go to a handler, until stop is called.
	Serve(handler http.Handler) (stop func())
	// Begin starts a change. A source has one open at a time.
	Begin() Change
	// Wake receives when someone waits for the source to look upstream now.
	Wake() <-chan struct{}
	// Looking is called before each full look upstream. Its result is to be
	// called once all that the upstream held at that moment is committed,
	// which is what SYNC and the first read wait for.
	Looking() (caughtUp func())
	// Stalled reports that the upstream cannot be read for now, or with nil that
	// it can again. The rows stay as they are.
	Stalled(err error)
	// Log tells the operator of something that the source does by itself, and why.
	Log(event string, cause error)
}

// Change is rows, rejections and state that become durable and visible in one
// epoch, or not at all. That is what makes a source exactly-once.
type Change interface {
	// Rows adds changes to the source's rows. Retractions match earlier rows
	// exactly, and with a Key come before the insertions that take their place.
	Rows(b *batch.Batch) error
	// Reject lists a record in freshet.source_errors, with diff 1, or withdraws
	// an identical earlier rejection, with diff -1.
	Reject(r Rejection, diff int64)
	// WithdrawRejections withdraws all that earlier changes have listed.
	WithdrawRejections() error
	// Put and Delete change the source's state. They copy their arguments.
	Put(key, value []byte)
	Delete(key []byte)
	// SetPosition describes how far the source has read, for people.
	SetPosition(position string)
	// Commit returns once the change is visible, in one epoch with those of other
	// members of its upstream. After an error, nothing of any is.
	Commit(with ...Change) error
	// Abort drops the change. It does nothing after Commit.
	Abort()
}

// ErrRetraction is what Rows has for a retraction under Settings.AppendOnly.
var ErrRetraction = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a row was changed or removed upstream, but the source is append-only").
	WithHint("Put the row back, or create the source again without append_only, lateness and keep = 'none'.")

// Rejection is a record that could not be read. Its strings are valid UTF-8
// without NUL.
type Rejection struct {
	Location string
	Reason   string
	Record   string
	// SeenAt is in microseconds since 1970.
	SeenAt int64
}
