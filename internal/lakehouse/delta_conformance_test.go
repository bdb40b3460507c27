package lakehouse

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestConformanceDeltaKernel(t *testing.T) {
	corpus := os.Getenv("FRESHET_TEST_CORPUS")
	if corpus == "" {
		t.Skip("FRESHET_TEST_CORPUS is not set")
	}
	t.Parallel()
	root := filepath.Join(corpus, "delta-kernel")
	peer, server := startDeltaPeer(t, nil), Serve(t, t.TempDir())
	inventory := strings.Split(strings.TrimRight(Read(t, filepath.Join(root, "INVENTORY.tsv")), "\n"), "\n")[1:]
	for i, line := range inventory {
		facts := strings.Split(line, "\t")
		name, version, rows := facts[0], facts[1], facts[3]
		t.Run(strings.TrimSuffix(name, "/delta"), func(t *testing.T) {
			c, location, source := server.Connect(t), filepath.Join(root, name), fmt.Sprint("source_", i)
			c.Query(fmt.Sprintf("CREATE SOURCE %s FROM DELTA '%s' WITH (mode = 'static', on_error = 'stop')", source, location))
			c.Expect("SELECT count(*) FROM "+source, rows)
			c.Expect("SELECT position FROM freshet.sources WHERE name = '"+source+"'", "version "+version)
			expected := fmt.Sprintf("query(%q)", location)
			if strings.HasPrefix(name, "golden/") {
				expected = fmt.Sprintf("read_expected(%q)", filepath.Join(location, "../expected"))
			}
			peer.agrees(c, source, expected)
		})
	}
}
