package generator

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
)

func resolve(t *testing.T, name, columns, with string) (sources.Definition, error) {
	def := sources.Definition{Address: name, Columns: sourcetest.Columns(columns), Options: sourcetest.Options(with)}
	return Connector{}.Resolve(t.Context(), def, "")
}

func newHost(t *testing.T, name, columns, with string) *sourcetest.Host {
	t.Helper()
	def, err := resolve(t, name, columns, with)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.New(def)
}

func finish(t *testing.T, host *sourcetest.Host) []string {
	t.Helper()
	if err := host.Run(t.Context(), Connector{}.Run, true); err != nil {
		t.Fatal(err)
	}
	return host.Rows()
}

func TestRowsDependOnTheSeedAndNotOnCrashes(t *testing.T) {
	const columns, with = "sensor int4, value numeric", "count=9000 commit_interval=1ns seed="
	crashed := newHost(t, "sensors", columns, with+"1")
	crashed.CrashAfter(2)
	if err := crashed.Run(t.Context(), Connector{}.Run, true); !errors.Is(err, sourcetest.ErrCrash) {
		t.Fatal(err)
	}
	rows := finish(t, crashed)
	if len(rows) != 9000 || !slices.Equal(rows, finish(t, newHost(t, "sensors", columns, with+"1"))) {
		t.Errorf("a crash changed the rows, of which there are %d", len(rows))
	}
	if slices.Equal(rows, finish(t, newHost(t, "sensors", columns, with+"2"))) {
		t.Error("the seed has no effect")
	}
}

func TestEverySensorRunsHighAndLow(t *testing.T) {
	for sensor := range int64(sensorCount) {
		var values []float64
		for step := range int64(300) {
			values = append(values, reading(event{number: step*sensorCount + sensor}))
		}
		if low, high := slices.Min(values), slices.Max(values); low < 0 || low > 35 || high < 70 || high > 100 {
			t.Errorf("sensor %d stays between %v and %v", sensor, low, high)
		}
	}
}

func TestAPacedCounterReachesItsCount(t *testing.T) {
	host := newHost(t, "counter", "", "rate=100 count=4")
	host.Start(Connector{}.Run)
	sourcetest.Eventually(func() bool { return len(host.Rows()) >= 4 })
	if err := errors.Join(host.Sync(), host.Stop()); err != nil || fmt.Sprint(host.Rows()) != "[1 2 3 4]" {
		t.Errorf("got %v, %v", host.Rows(), err)
	}
}

func TestRefusals(t *testing.T) {
	for want, c := range map[string][3]string{
		"not supported": {"tpch"}, "needs the option table": {"nexmark", "", "table=bids"}, "invalid input syntax for type bigint": {"nexmark", "url int8", "table=bid"},
		"has no column": {"sensors", "heat float8"}, "invalid input": {"sensors", "value date"},
		"needs a count": {"counter", "", "mode=static"}, "option rate": {"counter", "", "rate=0"}, "unknown option": {"counter", "", "speed=1"},
	} {
		if _, err := resolve(t, c[0], c[1], c[2]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
