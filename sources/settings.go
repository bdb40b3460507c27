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
	// AppendOnly promises no retraction. The engine refuses one, which stops the source.
	AppendOnly bool
	// Unstored is keep = 'none', which implies AppendOnly. The connector's own
	// state should not grow with the rows either.
	Unstored bool
	// Transient says that the source's state ends with this process, and Once that it is static too.
	Transient, Once bool
	// Resync asks for a fresh snapshot, and for its difference from the rows. It is
	// set in every run until one of them has caught up.
	Resync bool
}

const defaultCommitInterval = 100 * time.Millisecond

// SettingNames returns the options that ParseSettings reads, which every
// connector accepts beside its own.
func SettingNames() []string {
	return []string{"mode", "commit_interval", "on_error", "append_only", "keep"}
}

// ParseSettings reads the options that every source has, and leaves the others
// to the connector. defaultStatic applies when no mode is named.
func ParseSettings(values map[string]string, defaultStatic bool) (Settings, error) {
	r := options.Reader{Values: values}
	r.Unsupported("lateness", "time_column")
	mode := r.Choice("mode", "", "streaming", "static")
	settings := Settings{
		Static:         mode == "static" || mode == "" && defaultStatic,
		CommitInterval: r.Duration("commit_interval", defaultCommitInterval),
		OnError:        ErrorPolicy(r.Choice("on_error", string(Quarantine), string(Quarantine), string(Hold), string(Stop))),
		Unstored:       r.Choice("keep", "all", "all", "none") == "none",
	}
	if settings.AppendOnly = r.Bool("append_only", settings.Unstored); settings.Unstored && !settings.AppendOnly {
		r.Invalid("append_only", "true, which keep = 'none' implies")
	}
	return settings, r.Err
}
