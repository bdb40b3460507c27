package files

import (
	"os"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/sourcetest"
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

func TestAKeptFileOutlivesAStrangerUnderItsNameOrInode(t *testing.T) {
	for _, with := range []string{"", "keep=none"} {
		t.Run(with, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "on_delete=keep "+with).write("a.csv", "k,v\na,1\nb,2\n").start()
			f.rename("a.csv", "../done.csv")
			f.write("a.csv", "k,v\nc,3\n")
			f.wantChanges("[[+c|3]]")

			must(t, f.Stop())
			must(t, os.Remove(f.path("a.csv")))
			time.Sleep(20 * time.Millisecond) // Files are born on a coarse clock.
			f.write("b.csv", "k,v\nc,3\nd,4\n").Start(Connector{}.Run)
			f.wantChanges("[[+c|3 +d|4]]")
		})
	}
}

func TestAKeptFileThatIsSavedAsANewOneIsEdited(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "on_delete=keep").write("a.csv", "k,v\na,1\nb,2\nc,x\n").start()
	f.write(".a.csv", "k,v\na,1\nb,5\nc,3\n").rename(".a.csv", "a.csv")
	f.wantChanges("[[+b|5 +c|3 -b|2]]")
	f.wantRejected("[]")
}

func TestCompressingAFileChangesNoRow(t *testing.T) {
	for _, c := range [][2]string{{".", ""}, {".", "on_delete=keep"}, {".", "on_delete=keep keep=none"}, {"*.csv", "on_delete=keep"}} {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c[1], func(def *sources.Definition) { def.Address = c[0] }).write("log.csv", "k,v\na,1\n").start()
			f.rename("log.csv", "log.csv.1")
			f.write("log.csv", "k,v\nb,2\n").wantChanges("[[+b|2]]")
			f.write("log.csv.1.gz", gzipped(t, "k,v\na,1\n"))
			must(t, os.Remove(f.path("log.csv.1")))
			f.wantChanges("[]")

			must(t, f.Stop())
			f.rename("log.csv.1.gz", "log.csv.2.gz")
			f.write("log.csv.1.gz", gzipped(t, "k,v\nb,2\nunseen,3\n"))
			must(t, os.Remove(f.path("log.csv")))
			f.write("log.csv", "k,v\nc,4\n").Start(Connector{}.Run)
			f.wantChanges("[[+c|4 +unseen|3]]")
		})
	}
}

func TestABareMountPointStallsTheSource(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "").write("a.csv", "k,v\na,1\n").start()
	must(t, f.Stop())
	elsewhere := f.Begin()
	elsewhere.Put([]byte(deviceKey), []byte("another"))
	must(t, elsewhere.Commit())
	must(t, os.Remove(f.path("a.csv")))
	f.Start(Connector{}.Run)
	if !sourcetest.Eventually(func() bool { return f.Stall() != nil }) {
		t.Fatal("it has not stalled")
	}
	f.want("rows", f.Rows(), "[a|1]")
	f.write("b.csv", "k,v\nb,2\n").sync()
	f.want("rows", f.Rows(), "[b|2]")
}
