package lakehouse

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/delta"
	. "github.com/freshet-db/freshet/internal/testbinary"
)

func deltaCorpus(t *testing.T) string {
	t.Helper()
	corpus := os.Getenv("FRESHET_TEST_CORPUS")
	if corpus == "" {
		t.Skip("FRESHET_TEST_CORPUS is not set")
	}
	t.Parallel()
	return filepath.Join(corpus, "delta-kernel")
}

// No table of the corpus is refused, as docs/delta.md says.
func TestConformanceDeltaKernel(t *testing.T) {
	root := deltaCorpus(t)
	// A partition value names no zone, and these are expected in their writer's.
	zones := map[string]string{"golden/data-reader-partition-values/delta": "America/Los_Angeles"}
	// deltalake's own reader panics on these.
	readers := map[string]string{"tables/cdf-column-mapping-id-mode": "read_live_files"}

	peer, server := startDeltaPeer(t, nil), Serve(t, t.TempDir())
	inventory := strings.Split(strings.TrimRight(Read(t, filepath.Join(root, "INVENTORY.tsv")), "\n"), "\n")[1:]
	for i, line := range inventory {
		facts := strings.Split(line, "\t")
		name, version, rows := facts[0], facts[1], facts[3]
		t.Run(strings.TrimSuffix(name, "/delta"), func(t *testing.T) {
			c, location, source := server.Connect(t), filepath.Join(root, name), fmt.Sprint("source_", i)
			c.Query("SET TimeZone = '" + cmp.Or(zones[name], "UTC") + "'")
			c.Query(fmt.Sprintf("CREATE SOURCE %s FROM DELTA '%s' WITH (mode = 'static', on_error = 'stop')", source, location))
			c.Query("RESET TimeZone")
			c.Expect("SELECT count(*) FROM "+source, rows)
			c.Expect("SELECT position FROM freshet.sources WHERE name = '"+source+"'", "version "+version)
			expected := fmt.Sprintf("%s(%q)", cmp.Or(readers[name], "query"), location)
			if strings.HasPrefix(name, "golden/") {
				expected = fmt.Sprintf("read_expected(%q)", filepath.Join(location, "../expected"))
			}
			peer.agrees(c, source, expected)
		})
	}
}

// deltalake writes neither deletion vectors nor column mapping, so Spark's commits are played again.
func TestConformanceDeltaKernelCommitByCommit(t *testing.T) {
	root := deltaCorpus(t)
	peer, server := startDeltaPeer(t, nil), Serve(t, t.TempDir())
	for i, name := range []string{
		"golden/dv-with-columnmapping/delta", "golden/log-replay-dv-key-cases/delta", "golden/basic-with-inserts-overwrite-restore/delta",
		"tables/cdf-table-with-cdc-and-dvs", "tables/cdf-column-mapping-name-mode-3-7",
	} {
		t.Run(strings.TrimSuffix(name, "/delta"), func(t *testing.T) {
			c, original, location, source := server.Connect(t), filepath.Join(root, name), t.TempDir(), fmt.Sprint("source_", i)
			Check(t, os.CopyFS(location, os.DirFS(original)))
			Check(t, os.RemoveAll(filepath.Join(location, "_delta_log")))
			commits, err := filepath.Glob(filepath.Join(original, "_delta_log", strings.Repeat("[0-9]", 20)+".json"))
			if Check(t, err); len(commits) < 2 {
				t.Fatalf("the log has only %v", commits)
			}
			for version, commit := range commits {
				Write(t, filepath.Join(location, delta.CommitName(int64(version))), Read(t, commit))
				c.Query(fmt.Sprintf("CREATE SOURCE IF NOT EXISTS %s FROM DELTA '%s' WITH (poll_interval = '1h')", source, location))
				c.Query("SYNC SOURCE " + source)
				peer.agrees(c, source, fmt.Sprintf("query(%q)", location))
			}
		})
	}
}
