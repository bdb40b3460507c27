package sinks

import (
	"context"
	"time"
)

// FileConnector is a Connector that writes files, which a source could read.
type FileConnector interface {
	Connector
	// Paths returns an example of each form of path that a resolved sink writes.
	Paths(def Definition) []string
}

// Locator is a Connector whose address alone does not tell where a sink writes.
type Locator interface {
	Connector
	// Destination names, for people and with no secret, what no other sink of this kind
	// may write to. It is empty if others may.
	Destination(def Definition) string
}

// Alterer is a Connector some of whose own options ALTER SINK may set.
type Alterer interface {
	Connector
	// Alter checks a resolved definition in which the named options have new values.
	Alter(ctx context.Context, def Definition, changed []string) error
}

// Releaser is a Connector that keeps records of its own at the destination.
type Releaser interface {
	Connector
	// Release removes those of a sink that has been dropped, and leaves its rows.
	Release(ctx context.Context, def Definition, state []byte) error
}

// Discarder is a Connector with no destination, which nothing can mislead and which can miss nothing. It is
// sent changes while its sources still load, and those that it has not had are not kept across a crash.
type Discarder interface {
	Connector
	// Discards only marks the type.
	Discards()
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

// TransactionalWriter is a Writer whose destination commits the latest epoch along
// with its rows. The engine goes on from there, so Open need undo nothing, but it
// must see to it that no earlier writer can still commit.
type TransactionalWriter interface {
	Writer
	// Delivered returns, as of Open, the last epoch of a committed Write or BeginSnapshot, or zero.
	// An epoch that is earlier than the state's is for Open to refuse.
	Delivered() int64
}

// RepeatingWriter is a Writer that can take nothing back. After a failure it is
// sent the same rows in the same epochs again, the snapshot too, though maybe in another order.
// A Commit that may have begun is repeated with just the epochs that it had.
type RepeatingWriter interface {
	Writer
	// Repeats only marks the type.
	Repeats()
}

// Unfinished is the error of a Commit that can go on from where it has got to. The
// sink is stalled by the cause, and Commit is called again after at least Pause, or on SYNC.
type Unfinished struct {
	Cause error
	Pause time.Duration
}

func (u Unfinished) Error() string { return u.Cause.Error() }

// KeyedWriter is a Writer that is never sent two rows with one Key. While the
// relation has such rows the sink is stalled, and their epochs then come as one.
type KeyedWriter interface {
	Writer
	// NeedsUniqueKeys only marks the type.
	NeedsUniqueKeys()
}
