package layering

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/freshet-db/freshet/"

// root stands for the folder of the module's own package.
const root = "."

// leaves may be imported by anyone.
var leaves = []string{"sql/types", "sql/sqlerr", "dataflow/batch"}

// allowed has, for each folder of the product, what it may import besides itself and the leaves.
var allowed = map[string][]string{
	"sql":          {},
	"planner":      {"sql", "dataflow/plan"},
	"dataflow":     {"sql/functions"},
	"storage":      {"dataflow/store"},
	"sources":      {"internal"},
	"sinks":        {"internal"},
	"engine":       {"sql", "planner", "dataflow", "storage", "sources", "sinks"},
	"pgwire":       {"engine"},
	"console":      {"engine"},
	"sqllogictest": {"engine", "pgwire"},
	root:           {"engine", "pgwire", "sources", "sinks", "internal"},
	"freshettest":  {root},
}

// exceptions has what single packages may import besides.
var exceptions = map[string][]string{"sources/mysql": {"sql/mysql"}, "engine": {"internal/remote"}}

// libraries has those that only one folder of the product may import.
var libraries = map[string]string{"github.com/cockroachdb/pebble": "storage", "github.com/pganalyze/pg_query_go": "sql/postgres",
	"github.com/pingcap": "sql/mysql"}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func TestPackagesImportOnlyWhatTheirFolderMay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		for i, path := range fields {
			if path+"/" == module {
				fields[i] = module + root
			}
		}
		importer := strings.TrimPrefix(fields[0], module)
		folder, _, _ := strings.Cut(importer, "/")
		may, restricted := allowed[folder]
		if !restricted {
			continue
		}
		seen[folder] = true
		for _, imported := range fields[1:] {
			for library, owner := range libraries {
				if within(imported, library) && !within(importer, owner) {
					t.Errorf("%s imports %s, which is for %s alone", importer, imported, owner)
				}
			}
			imported, ours := strings.CutPrefix(imported, module)
			if ours && !slices.ContainsFunc(slices.Concat(may, exceptions[importer], leaves, []string{folder}), func(f string) bool { return within(imported, f) }) {
				t.Errorf("%s may not import %s", importer, imported)
			}
		}
	}
	if len(seen) != len(allowed) {
		t.Errorf("only these folders were found: %v", seen)
	}
}
