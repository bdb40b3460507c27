package sources

import "time"

// ErrorPolicy is the on_error option: what a record that cannot be read does.
type ErrorPolicy string

// The error policies.
const (
	// Quarantine rejects the record and lets the rest flow.
	Quarantine ErrorPolicy = "quarantine"
	// Hold rejects the record and keeps its file's last good version.
	Hold ErrorPolicy = "hold"
	// Stop ends the source with an error.
	Stop ErrorPolicy = "stop"
)

// Settings are the options that every source has.
type Settings struct {
	// Static reads what is there now, then ends.
	Static bool
	// CommitInterval is the longest that data waits between being read and
	// being committed. A source that has nothing more to read commits at once.
	CommitInterval time.Duration
	OnError        ErrorPolicy
}
