package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestRowsThatNobodyKeepsAreLoggedOnlyIfTheirEffectIsLarger(t *testing.T) {
	const rows, commits = 10_000, 3
	for view, logged := range map[string]bool{
		"SELECT count(*) FROM s GROUP BY n % 10":               false,
		"SELECT 1::bigint AS count, n, repeat(note, 2) FROM s": true,
	} {
		f, disk := newFeeds(t, "2030-01-01 00:00:00"), vfs.NewCrashableMem()
		options := f.options()
		options.DataDir, options.Testing.FS, options.Testing.CheckpointEvery = "data", disk, -1
		c := connect(t, openEngine(t, options))
		c.run("CREATE SOURCE s (n int, note text) FROM feed WITH (keep = 'none'); CREATE MATERIALIZED VIEW v AS " + view)
		c.run("ALTER SOURCE s RESUME")
		input := f.running("s")
		for commit := range commits {
			var fields [][]string
			for row := range rows {
				fields = append(fields, []string{fmt.Sprint(commit*rows + row), strings.Repeat("x", 80)})
			}
			input.commit(input.batch(fields...), nil)
		}
		records := 0
		err := c.engine.store.Replay(func(uint32) bool { return true }, func(int64, uint32, []byte) error {
			records++
			return nil
		})
		if err != nil || records > 0 != logged {
			t.Errorf("%s left %d records in the log (%v)", view, records, err)
		}
		input.commit(input.batch([]string{"-1", "small"}), nil)
		options.Testing.FS = disk.CrashClone(vfs.CrashCloneCfg{})
		connect(t, openEngine(t, options)).expect("SELECT sum(count), (SELECT rows_read FROM freshet.sources) FROM v", "30001|30001")
	}
}
