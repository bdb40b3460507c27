package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
)

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a file is open for writing")
	}
}

func TestOnlyRowsThatDifferChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "").write("a.csv", "k,v\na,1\na,1\nb,2\n").start()
	f.append("a.csv", "c,3\n")
	f.wantChanges("[[+c|3]]")
	f.write("a.csv", "v;k\n3;c\n1;a\n5;b\n")
	f.wantChanges("[[+b|5 -a|1 -b|2]]")
	f.write("deep/er/b.csv", "k,v\nz,9\n").write(".hidden.csv", "k,v\nh,1\n").write("a.csv.tmp", "k,v\nt,1\n")
	f.awaitRows("[a|1 b|5 c|3 z|9]")
	f.wantChanges("[[+z|9]]")
	f.rename("a.csv", "c.csv")
	f.rename("deep", "moved")
	f.wantChanges("[]")
	must(t, os.Remove(f.path("c.csv")))
	must(t, os.RemoveAll(f.path("moved")))
	f.awaitRows("[]")
	f.want("keys of the state", f.StateKeys(), "2")
}

func TestASaveIsOneChange(t *testing.T) {
	const saved, pause = "k,v\na,1\nb,3\n", 40 * time.Millisecond
	saves := map[string]func(*fixture){
		"slow writer": func(f *fixture) {
			write, done := f.open("a.csv", os.O_TRUNC)
			for _, part := range []string{"k,v\n", "a,1\nb", ",3\n"} {
				time.Sleep(pause)
				write(part)
			}
			done()
		},
		"emptied first": func(f *fixture) { f.write("a.csv", ""); time.Sleep(pause); f.append("a.csv", saved) },
		"renamed over":  func(f *fixture) { f.write("a.csv.tmp", saved).rename("a.csv.tmp", "a.csv") },
		"renamed away":  func(f *fixture) { f.rename("a.csv", "a.csv~"); time.Sleep(2 * graceMissing); f.write("a.csv", saved) },
		"removed first": func(f *fixture) { must(f.t, os.Remove(f.path("a.csv"))); time.Sleep(pause); f.write("a.csv", saved) },
	}
	runners := map[string]sourcetest.Runner{
		"leases": Connector{}.Run, "notices": runWithoutLeases(true), "polling": runWithoutLeases(false),
	}
	for name, save := range saves {
		for means, run := range runners {
			t.Run(name+" with "+means, func(t *testing.T) {
				t.Parallel()
				with := map[string]string{"polling": "poll_interval=10ms"}[means]
				f := newFixture(t, with).write("a.csv", "k,v\na,1\nb,2\n").startWith(run)
				save(f)
				f.awaitRows("[a|1 b|3]")
				f.wantChanges("[[+b|3 -b|2]]")
			})
		}
	}
}

func TestARewriteWaitsForItsWriterHoweverQuiet(t *testing.T) {
	needLinux(t)
	t.Parallel()
	f := newFixture(t, "").write("a.csv", "k,v\na,1\nb,2\n").start()
	write, done := f.open("a.csv", os.O_TRUNC)
	write("k,v\na,1\n")
	time.Sleep(quietTail + 200*time.Millisecond)
	write("b,3\n")
	done()
	f.wantChanges("[[+b|3 -b|2]]")
}

func TestAHalfWrittenLineIsNotARow(t *testing.T) {
	needLinux(t)
	t.Parallel()
	f := newFixture(t, "").start()
	write, done := f.open("a.csv", os.O_APPEND)
	write("k,v\na,1\n\"b\n")
	f.wantChanges("[[+a|1]]")
	f.wantRejected("[]")
	write("\",2")
	f.wantChanges("[]")
	f.awaitRows("[a|1 b\n|2]")
	f.TakeChanges()
	write("3")
	f.wantChanges("[]")
	done()
	f.wantChanges("[[+b\n|23 -b\n|2]]")
	f.append("a.csv", "\nc,4\n")
	f.wantChanges("[[+c|4]]")
}

func TestAnUnfinishedArrayWaits(t *testing.T) {
	needLinux(t)
	t.Parallel()
	f := newFixture(t, "", func(def *sources.Definition) { def.Format = "json" }).start()
	write, done := f.open("a.json", os.O_APPEND)
	write(`[{"k":"a","v":1},{"k":"b"`)
	f.wantChanges("[]")
	f.wantRejected("[]")
	write(`,"v":2}]`)
	done()
	f.wantChanges("[[+a|1 +b|2]]")
}

func TestAnEditWhileStoppedIsSeenAtTheSameSizeAndTime(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "").write("a.csv", "k,v\na,1\nb,2\n").start()
	must(t, f.Stop())
	before, err := os.Stat(f.path("a.csv"))
	must(t, err)
	f.write("a.csv", "k,v\na,1\nb,3\n")
	must(t, os.Chtimes(f.path("a.csv"), before.ModTime(), before.ModTime()))
	f.Start(Connector{}.Run)
	f.wantChanges("[[+b|3 -b|2]]")
}

func TestAnUnchangedFileIsNotOpenedAfterARestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "").write("a.csv", "k,v\na,1\n")
	found, _, err := statFile(f.path("a.csv"))
	must(t, err)
	sourcetest.Eventually(func() bool { return found.outlasts(time.Now()) })
	must(t, f.Run(t.Context(), Connector{}.Run, true))
	s, err := newSource(t.Context(), f.def, sources.Settings{Static: true}, f.Host)
	must(t, err)
	s.probe = func(*os.File) writer { t.Error("the file was opened"); return writerClosed }
	must(t, s.run(false))
	f.want("rows", f.Rows(), "[a|1]")
}

func TestALargeFileCommitsInPiecesAndSurvivesACrash(t *testing.T) {
	t.Parallel()
	const rows = 60_000
	var contents strings.Builder
	for i := range rows {
		fmt.Fprintf(&contents, "row-%012d,%d\n", i, i)
	}
	f := newFixture(t, "commit_interval=1us").write("a.csv", "k,v\n"+contents.String())
	f.CrashAfter(3)
	if err := f.Run(t.Context(), Connector{}.Run, true); !errors.Is(err, sourcetest.ErrCrash) || len(f.Rows()) == 0 {
		t.Fatalf("%d rows before %v", len(f.Rows()), err)
	}
	f.start().want("rows", len(f.Rows()), fmt.Sprint(rows))
	f.write("a.csv", "k,v\nfirst,0\n"+strings.TrimSuffix(contents.String(), "9\n")+"\n")
	f.wantChanges("[[+first|0 +row-000000059999|5999 -row-000000059999|59999]]")
}

func TestAMissingDirectoryStalls(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "poll_interval=20ms").write("a.csv", "k,v\na,1\n").start()
	must(t, os.RemoveAll(f.dir))
	if !sourcetest.Eventually(func() bool { return f.Stall() != nil }) {
		t.Fatal("the source did not stall")
	}
	time.Sleep(2 * graceMissing)
	f.write("a.csv", "k,v\na,1\nb,2\n")
	f.wantChanges("[[+b|2]]")
	must(t, f.Stall())
}

func TestMetadataIsAsOfTheFirstReading(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "", including("path", "line", "size", "modified_at"))
	save := func(contents string, year int) {
		when := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
		must(t, os.Chtimes(f.write("a.tmp", contents).path("a.tmp"), when, when))
		f.rename("a.tmp", "a.csv")
	}
	save("k,v\na,1\n", 2001)
	f.start()
	save("k,v\nb,2\na,1\n", 2002)
	f.awaitRows("[a|1|a.csv|2|8|2001-01-01 00:00:00+00 b|2|a.csv|2|12|2002-01-01 00:00:00+00]")
	f.rename("a.csv", "b.csv")
	f.awaitRows("[a|1|b.csv|3|12|2002-01-01 00:00:00+00 b|2|b.csv|2|12|2002-01-01 00:00:00+00]")
}

func TestATwinTakesOverFromItsWinner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "", keyed).write("b.csv", "k,v\nx,1\nx,2\n").start()
	f.want("rejections", f.Rejections(), "[b.csv:3: duplicate key (k)=(x): the row at b.csv:2 has it first: x,2]")
	f.write("a.csv", "k,v\nx,0\n")
	f.wantChanges("[[+x|0 -x|1]]")
	f.wantRejected("[b.csv:2 b.csv:3]")
	must(t, f.Stop())
	f.start().rename("a.csv", "c.csv")
	f.wantChanges("[[+x|1 -x|0]]")
	f.write("b.csv", "k,v\n")
	f.wantChanges("[[+x|0 -x|1]]")
	f.wantRejected("[]")
}

func TestErrorPolicies(t *testing.T) {
	const good, bad, fixed = "k,v\na,1\nb,2\n", "k,v\na,5\nb,x\n", "k,v\na,5\nb,2\n"
	for policy, want := range map[string]string{"quarantine": "[a|5]", "hold": "[a|1 b|2]", "stop": "[a|1 b|2]"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "on_error="+policy).write("a.csv", good).start().write("a.csv", bad)
			err := f.Sync()
			f.want("rows", f.Rows(), want)
			if policy != "stop" {
				must(t, err)
				f.wantRejected("[a.csv:3]")
			} else if err == nil || !strings.Contains(err.Error(), "a.csv:3") {
				t.Fatalf("got %v", err)
			}
			_ = f.Stop()
			f.write("a.csv", fixed).start().want("rows", f.Rows(), "[a|5 b|2]")
			f.wantRejected("[]")
		})
	}
}

func TestHoldCoversRepeatedKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "on_error=hold", keyed).write("a.csv", "k,v\na,1\n").start()
	f.append("a.csv", "b,2\na,3\n")
	f.wantChanges("[]")
	f.wantRejected("[a.csv:4]")
	f.write("a.csv", "k,v\na,1\n")
	f.wantChanges("[]")
	f.wantRejected("[]")
}

func TestKeptRowsOutliveTheirFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "on_delete=keep", func(def *sources.Definition) { def.Address = "*.csv" })
	f.write("log.csv", "k,v\na,1\n").start()
	f.rename("log.csv", "log.csv.1")
	f.write("log.csv", "k,v\nb,2\n")
	f.wantChanges("[[+b|2]]")
	f.write("log.csv", "k,v\nb,3\n")
	f.wantChanges("[[+b|3 -b|2]]")
	must(t, os.Remove(f.path("log.csv")))
	f.wantChanges("[]")
	f.write("other.csv", "k,v\nc,4\n")
	f.wantChanges("[[+c|4]]")
}

func BenchmarkSaveToCommit(b *testing.B) {
	f := newFixture(b, "").write("a.csv", "k,v\na,0\n").start()
	for i := 1; b.Loop(); i++ {
		f.write("a.csv", fmt.Sprintf("k,v\na,%d\n", i))
		f.awaitRows(fmt.Sprintf("[a|%d]", i))
	}
}

func TestALogRotatedBetweenListingAndOpeningKeepsItsRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "on_delete=keep", func(def *sources.Definition) { def.Address = "*.csv" })
	f.write("log.csv", "k,v\na,1\n").start()
	_ = f.Stop()
	f.write("first.csv", "k,v\nf,0\n").append("log.csv", "\n")
	var rotation sync.Once
	f.Start(func(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) error {
		s, err := newSource(ctx, def, settings, host)
		if err != nil {
			return err
		}
		// Both files have been listed by the time the first is probed.
		s.probe = func(file *os.File) writer {
			rotation.Do(func() {
				f.rename("log.csv", "log.csv.1")
				f.write("log.csv", "k,v\nb,2\n")
			})
			return probeWriter(file)
		}
		return s.run(true)
	})
	f.sync()
	f.want("rows", f.Rows(), "[a|1 b|2 f|0]")
}
