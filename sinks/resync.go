package sinks

import (
	"context"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Checker is a Connector that can tell whether a sink from a backup may go on. Others never may.
type Checker interface {
	Connector
	// Check changes nothing. It fails with 55000 unless the destination has just what a state says,
	// or besides that only epochs that a Writer will pass over, none of them after upTo, the backup's last.
	Check(ctx context.Context, def Definition, state []byte, upTo int64) error
}

// MovedOn is the error of a Check whose destination has more.
func MovedOn(destination string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has been written to since the backup, so going on would lose or repeat changes", destination)
}

// Logger is a Connector whose output under ENVELOPE DIFF a source can read back.
type Logger interface {
	Connector
	// Log says how, or is nil if the destination has lost its earliest changes.
	// It is read only after a commit, so the destination need not exist yet.
	Log(ctx context.Context, def Definition) (*Log, error)
}

// Log describes sources, one for each address, whose rows are changes: _time, _diff and the relation's columns.
type Log struct {
	Kind, Format, Envelope string
	Addresses              []string
	Options                map[string]string
}

// Pick returns those of some options that have one of the names.
func Pick(options map[string]string, names ...string) map[string]string {
	picked := map[string]string{}
	for _, name := range names {
		if value, given := options[name]; given {
			picked[name] = value
		}
	}
	return picked
}

// Appends reports whether a sink was told to add to what others have written.
func Appends(def Definition) bool { return strings.EqualFold(def.Options["if_exists"], "append") }
