package files

import (
	"os"
	"testing"

	"github.com/freshet-db/freshet/sources"
)

func TestARotatedLogIsFollowedWhileItsWriterFinishes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "on_delete=keep", func(def *sources.Definition) { def.Address = "*.csv" }).write("log.csv", "k,v\na,1\n").start()
	write, done := f.open("log.csv", os.O_APPEND)
	f.rename("log.csv", "log.csv.1")
	f.write("log.csv", "k,v\nb,2\n").sync()
	write("late,3\n")
	done()
	f.sync()
	f.want("rows", f.Rows(), "[a|1 b|2 late|3]")

	must(t, f.Stop())
	f.append("log.csv", "unseen,4\n")
	f.rename("log.csv.1", "log.csv.2")
	f.rename("log.csv", "log.csv.1")
	f.write("log.csv", "k,v\nc,5\n").TakeChanges()
	f.Start(Connector{}.Run)
	f.wantChanges("[[+c|5 +unseen|4]]")
}

func TestRotationInsideTheAddressChangesNoRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "append_only=true").write("log.csv", "k,v\na,1\n").start()
	for _, row := range []string{"b,2", "c,3"} {
		if _, err := os.Stat(f.path("log.1.csv")); err == nil {
			f.rename("log.1.csv", "log.2.csv")
		}
		f.rename("log.csv", "log.1.csv")
		f.write("log.csv", "k,v\n"+row+"\n")
		f.wantChanges("[[+" + row[:1] + "|" + row[2:] + "]]")
	}
}
