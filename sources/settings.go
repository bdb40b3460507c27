package sources

import (
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sql/types"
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
	// TimeColumn, if not empty, names the column that has a watermark, which implies
	// AppendOnly. The engine rejects rows that are late by more than Lateness.
	TimeColumn string
	Lateness   time.Duration
	// IdleTimeout is how long a partition without rows holds the watermark back.
	IdleTimeout time.Duration
	// Transient says that the source's state ends with this process, and Once that it is static too.
	Transient, Once bool
	// Resync asks for a fresh snapshot, and for its difference from the rows. It is
	// set in every run until one of them has caught up.
	Resync bool
}

const (
	defaultCommitInterval = 100 * time.Millisecond
	defaultIdleTimeout    = time.Minute
)

// SettingNames returns the options that ParseSettings reads, which every
// connector accepts beside its own.
func SettingNames() []string {
	return []string{"mode", "commit_interval", "on_error", "append_only", "keep", "lateness", "time_column", "idle_timeout"}
}

// ParseSettings reads the options that every source has, and leaves the others
// to the connector. defaultStatic applies when no mode is named.
func ParseSettings(values map[string]string, defaultStatic bool) (Settings, error) {
	r := options.Reader{Values: values}
	mode := r.Choice("mode", "", "streaming", "static")
	settings := Settings{
		Static:         mode == "static" || mode == "" && defaultStatic,
		CommitInterval: r.Duration("commit_interval", defaultCommitInterval),
		OnError:        ErrorPolicy(r.Choice("on_error", string(Quarantine), string(Quarantine), string(Hold), string(Stop))),
		Unstored:       r.Choice("keep", "all", "all", "none") == "none",
	}
	settings.readLateness(&r)
	implied := settings.Unstored || settings.TimeColumn != ""
	if settings.AppendOnly = r.Bool("append_only", implied); implied && !settings.AppendOnly {
		r.Invalid("append_only", "true, which keep = 'none' and lateness imply")
	}
	return settings, r.Err
}

func (s *Settings) readLateness(r *options.Reader) {
	if !r.Has("lateness") {
		for _, name := range []string{"time_column", "idle_timeout"} {
			if r.Has(name) {
				r.Needs(name, "lateness")
			}
		}
		return
	}
	if s.TimeColumn = r.Values["time_column"]; s.TimeColumn == "" {
		r.Needs("lateness", "time_column")
	}
	s.IdleTimeout = r.Duration("idle_timeout", defaultIdleTimeout)
	const longest = 36500 * types.MicrosPerDay
	text := r.Values["lateness"]
	// A number alone would be seconds, which is seldom what was meant.
	number, notNumber := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if value, err := types.ParseValue(types.Of(types.Interval), text, time.UTC); err == nil && (notNumber != nil || number == 0) {
		written := types.DecodeSpan([]byte(value.Bytes))
		if span, fits := written.InMicros(); fits && written.Months == 0 && span.Micros >= 0 && span.Micros <= longest {
			s.Lateness = time.Duration(span.Micros) * time.Microsecond
			return
		}
	}
	r.Invalid("lateness", "an interval that is not negative and has no months or years, such as '10 seconds' or '2 days'")
}
