package sqllogictest

import (
	"strings"
	"testing"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	files, err := Find("testdata")
	must(t, err)
	for _, file := range files {
		t.Run(strings.TrimPrefix(file, "testdata/"), func(t *testing.T) {
			t.Parallel()
			script := load(t, file)
			for _, mode := range Modes {
				t.Run(string(mode), func(t *testing.T) { pass(t, script, Options{Mode: mode}) })
			}
			t.Run("postgresql", func(t *testing.T) { pass(t, script, Options{URL: sharedPostgres(t)}) })
		})
	}
}
