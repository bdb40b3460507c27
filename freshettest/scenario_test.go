package freshettest

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func recent() Scenario {
	return Scenario{
		Setup: `CREATE TABLE visits (who text, at timestamptz DEFAULT now());
			CREATE MATERIALIZED VIEW recent AS SELECT who FROM visits WHERE at > now() - interval '5 hours';
			INSERT INTO visits VALUES ('a, b')`,
		Watch:    "recent",
		Snapshot: []string{`+1 ("a, b")`},
		Steps: []Step{
			{At: time.Hour, SQL: "INSERT INTO visits VALUES ('c'), ('c'), (NULL)", Want: []string{"+2 (c)", "+1 (NULL)"}},
			{At: 5*time.Hour - time.Millisecond},
			{At: 5 * time.Hour, Want: []string{`-1 ("a, b")`}},
			{At: 6 * time.Hour, SQL: "INSERT INTO visits VALUES ('d')", Want: []string{"-1 (NULL)", "-2 (c)", "--", "+1 (d)"}},
		},
	}
}

func TestRowsExpireOnTheScenariosClock(t *testing.T) { Run(t, recent()) }

type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Fatal(args ...any) { r.failure = fmt.Sprint(args...) }

func TestAnyDifferenceFails(t *testing.T) {
	for report, want := range map[string][]string{
		"missing  +1 (c)":    {"+1 (c)", "+1 (NULL)"},
		"unexpected  +2 (c)": {"+1 (NULL)"},
		"missing  +1 (e)":    {"+2 (c)", "+1 (NULL)", "+1 (e)"},
		"missing  +1 (NULL)": {"+2 (c)", "--", "+1 (NULL)"},
	} {
		scenario, r := recent(), &recorder{TB: t}
		scenario.Steps[0].Want = want
		if Run(r, scenario); !strings.Contains(r.failure, report) || !strings.HasPrefix(r.failure, "step 1, at 1h") {
			t.Errorf("want %q in %q", report, r.failure)
		}
	}
}
