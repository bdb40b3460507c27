package sqllogictest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var unsupportedDir = filepath.Join("testdata", "unsupported")

// eachScript runs a parallel subtest for each script inside unsupportedDir, or outside it.
func eachScript(t *testing.T, unsupported bool, test func(*testing.T, *Script)) {
	t.Parallel()
	files, err := Find("testdata")
	must(t, err)
	for _, file := range files {
		if (filepath.Dir(file) == unsupportedDir) == unsupported {
			t.Run(strings.TrimPrefix(file, "testdata/"), func(t *testing.T) {
				t.Parallel()
				test(t, load(t, file))
			})
		}
	}
}

func TestScripts(t *testing.T) {
	eachScript(t, false, func(t *testing.T, script *Script) {
		for _, mode := range Modes {
			t.Run(string(mode), func(t *testing.T) { pass(t, script, Options{Mode: mode}) })
		}
		t.Run("postgresql", func(t *testing.T) { pass(t, script, Options{URL: sharedPostgres(t)}) })
	})
}

func TestUnsupportedScriptsAreRefused(t *testing.T) {
	eachScript(t, true, func(t *testing.T, script *Script) {
		for _, mode := range Modes {
			outcomes := run(t, script, Options{Mode: mode})
			first := slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Status == Failed })
			if first < 0 {
				t.Fatalf("it passes in %s mode: move it out of %s", mode, unsupportedDir)
			}
			if !isRefusal(outcomes[first]) {
				t.Errorf("the first failure is not a refusal: %v", outcomes[first])
			}
			for _, outcome := range outcomes[first:] {
				if outcome.Record.Kind == Query && outcome.Err == nil {
					t.Errorf("line %d was answered after a refusal", outcome.Record.Line)
				}
			}
		}
		t.Run("postgresql", func(t *testing.T) { pass(t, script, Options{URL: sharedPostgres(t)}) })
	})
}
