package sources_test

import (
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestParseSettings(t *testing.T) {
	got, err := sources.ParseSettings(map[string]string{"mode": "Streaming", "commit_interval": "2 minutes", "on_error": "hold"}, true)
	if want := (sources.Settings{CommitInterval: 2 * time.Minute, OnError: sources.Hold}); got != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := sources.ParseSettings(nil, true); !got.Static || got.OnError != sources.Quarantine || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	for option, want := range map[string]sqlerr.Code{
		"mode=batch": "22023", "commit_interval=5": "22023", "commit_interval=-1s": "22023", "keep=none append_only=false": "22023",
		"lateness=1s": "22023", "time_column=ts": "22023", "idle_timeout=1s": "22023", "lateness=1s time_column=ts append_only=false": "22023",
		"lateness=5 time_column=ts": "22023", "lateness=-1s time_column=ts": "22023", "lateness=1month time_column=ts": "22023",
	} {
		if _, err := sources.ParseSettings(sourcetest.Options(option), false); err == nil || sqlerr.From(err).Code != want {
			t.Errorf("%s: got %v", option, err)
		}
	}
}
