package sources

import "context"

// Resyncer is a Connector that heeds Settings.Resync, or whose rows cannot drift from its upstream's.
type Resyncer interface {
	Connector
	// Resyncs only marks the type.
	Resyncs()
}

// Alterer is a Connector some of whose own options ALTER SOURCE may set.
type Alterer interface {
	Connector
	// Alter checks a resolved definition in which the named options have new values.
	// It reports whether they take a RESYNC, since rows would now be read otherwise.
	Alter(ctx context.Context, def Definition, changed []string) (resync bool, err error)
}

// Server is a Connector that is sent its rows over HTTP: its Run calls Host.Serve.
type Server interface {
	Connector
	// Serves only marks the type.
	Serves()
}

// Sharer is a Connector whose sources on one upstream are read together, so that
// an upstream transaction is one epoch for them all. The engine does not call its Run.
type Sharer interface {
	Connector
	// Upstream names what a resolved source reads from. Its options lack those that are secrets.
	Upstream(def Definition) string
	// RunShared is Run for all the sources of an upstream, of which at least one is
	// not resting. Whenever a source comes, goes, is paused or is altered, ctx ends
	// and it is called again. Its result is that of every member that is not resting.
	RunShared(ctx context.Context, members []Member) error
	// Release removes what was made upstream, once the last of its sources is dropped.
	Release(ctx context.Context, def Definition) error
}

// Member is one of the sources of an upstream. The hosts of all members have the same Wake.
type Member struct {
	Definition Definition
	Settings   Settings
	Host       Host
	// Resting says that the source is paused, has failed or has finished. Its state may
	// be read, and the upstream should keep what it needs to go on from there.
	Resting bool
	// End ends this source alone, as its Run would by returning err, and with it ctx.
	End func(err error)
}
