package sqllogictest

import (
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/engine"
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
			for _, mode := range Modes {
				t.Run(string(mode)+" spilling", func(t *testing.T) {
					spilling := engine.Options{DataDir: "data", Memory: 1, Testing: engine.Testing{FS: vfs.NewMem(), SmallBuffers: true, CheckpointEvery: 5}}
					pass(t, script, Options{Mode: mode, embedded: spilling})
				})
			}
			t.Run("postgresql", func(t *testing.T) { pass(t, script, Options{URL: sharedPostgres(t)}) })
		})
	}
}
