package files

import (
	"fmt"
	"os"
	"testing"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
)

func TestDirectoriesGiveColumns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "").
		write("day=2025-03-04/zip=01234/n=1/a.csv", "k\na\n").
		write("day=2025-03-05/zip=a%2Fb/n="+noValue+"/b.csv", "k\nb\n")
	var err error
	f.def, err = Connector{}.Resolve(t.Context(), sources.Definition{Address: f.dir}, f.dir)
	must(t, err)
	var columns []string
	for _, c := range f.def.Columns {
		columns = append(columns, fmt.Sprint(c.Name, " ", c.Type))
	}
	f.want("columns", columns, "[k text day date zip text n bigint]")
	f.Host = sourcetest.New(f.def)
	f.start().want("rows", f.Rows(), "[a|2025-03-04|01234|1 b|2025-03-05|a/b|NULL]")
}

func TestAMovedFileTakesItsNewDirectorysValue(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "").write("v=1/a.csv", "k\na\n").write("v=2/b.csv", "k,v\nb,7\n").start()
	f.want("rows", f.Rows(), "[a|1 b|7]")
	f.rename("v=1/a.csv", "v=2/a.csv")
	f.wantChanges("[[+a|2 -a|1]]")
	f.write("v=many/c.csv", "k\nc\n").write("d.csv", "k\nd\n")
	f.wantChanges("[]")
	f.wantRejected("[d.csv:1 v=many/c.csv:1]")
	must(t, os.RemoveAll(f.path("v=many")))
	f.sync()
	f.wantRejected("[d.csv:1]")
}
