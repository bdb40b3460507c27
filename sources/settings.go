package sources

import (
	"time"

	"github.com/freshet-db/freshet/internal/options"
)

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

const defaultCommitInterval = 100 * time.Millisecond

// SettingNames returns the options that ParseSettings reads, which every
// connector accepts beside its own.
func SettingNames() []string { return []string{"mode", "commit_interval", "on_error"} }

// ParseSettings reads the options that every source has, and leaves the others
// to the connector. defaultStatic applies when no mode is named.
func ParseSettings(values map[string]string, defaultStatic bool) (Settings, error) {
	r := options.Reader{Values: values}
	r.Unsupported("append_only", "keep", "lateness", "time_column")
	mode := r.Choice("mode", "", "streaming", "static")
	settings := Settings{
		Static:         mode == "static" || mode == "" && defaultStatic,
		CommitInterval: r.Duration("commit_interval", defaultCommitInterval),
		OnError:        ErrorPolicy(r.Choice("on_error", string(Quarantine), string(Quarantine), string(Hold), string(Stop))),
	}
	return settings, r.Err
}
