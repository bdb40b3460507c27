package files

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
)

// fixture is a source over a directory of its own.
type fixture struct {
	*sourcetest.Host
	t   testing.TB
	dir string
	def sources.Definition
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFixture resolves a source of CSV files with the columns k and v, which
// polls too seldom for a test to notice.
func newFixture(t testing.TB, with string, adjust ...func(*sources.Definition)) *fixture {
	t.Helper()
	f := &fixture{t: t, dir: filepath.Join(t.TempDir(), "in")}
	must(t, os.Mkdir(f.dir, 0o777))
	def := sources.Definition{
		Address: f.dir, Format: "csv", Columns: sourcetest.Columns("k text, v int4"),
		Options: sourcetest.Options("poll_interval=1h " + with),
	}
	for _, change := range adjust {
		change(&def)
	}
	var err error
	f.def, err = Connector{}.Resolve(t.Context(), def, f.dir)
	must(t, err)
	f.def.Memory = (&spill.Pool{Limit: 1, BufferBytes: 1 << 30}).NewAccount()
	t.Cleanup(f.def.Memory.Clear)
	f.Host = sourcetest.New(f.def)
	return f
}

func keyed(def *sources.Definition) { def.Key = []int{0} }

func including(names ...string) func(*sources.Definition) {
	return func(def *sources.Definition) {
		for _, name := range names {
			def.Include = append(def.Include, sources.Include{Metadata: name})
		}
	}
}

// runWithoutLeases runs as on a file system that cannot tell who has a file open.
func runWithoutLeases(notified bool) sourcetest.Runner {
	return func(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) error {
		s, err := newSource(ctx, def, settings, host)
		if err != nil {
			return err
		}
		s.probe = func(*os.File) writer { return writerUnknown }
		return s.run(notified)
	}
}

func (f *fixture) startWith(run sourcetest.Runner) *fixture {
	f.t.Helper()
	f.Start(run)
	f.t.Cleanup(func() { _ = f.Stop() })
	f.sync()
	f.TakeChanges()
	return f
}

func (f *fixture) start() *fixture { return f.startWith(Connector{}.Run) }

func (f *fixture) sync() {
	f.t.Helper()
	must(f.t, f.Sync())
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) write(name, contents string) *fixture {
	f.t.Helper()
	must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	must(f.t, os.WriteFile(f.path(name), []byte(contents), 0o666))
	return f
}

func (f *fixture) open(name string, flags int) (write func(string), done func()) {
	f.t.Helper()
	file, err := os.OpenFile(f.path(name), flags|os.O_WRONLY|os.O_CREATE, 0o666)
	must(f.t, err)
	return func(text string) {
		_, err := file.WriteString(text)
		must(f.t, err)
	}, func() { must(f.t, file.Close()) }
}

func (f *fixture) append(name, text string) {
	write, done := f.open(name, os.O_APPEND)
	write(text)
	done()
}

func (f *fixture) rename(from, to string) { must(f.t, os.Rename(f.path(from), f.path(to))) }

func (f *fixture) show(value any) string { return strings.ReplaceAll(fmt.Sprint(value), f.dir+"/", "") }

func (f *fixture) want(what string, got any, want string) {
	f.t.Helper()
	if f.show(got) != want {
		f.t.Fatalf("%s: got %s, want %s", what, f.show(got), want)
	}
}

// wantChanges syncs, and compares the commits since the last comparison.
func (f *fixture) wantChanges(want string) {
	f.t.Helper()
	f.sync()
	f.want("changes", f.TakeChanges(), want)
}

// wantRejected compares the locations of the rejections.
func (f *fixture) wantRejected(want string) {
	f.t.Helper()
	locations := f.Rejections()
	for i, rejection := range locations {
		locations[i], _, _ = strings.Cut(rejection, ": ")
	}
	f.want("rejections", locations, want)
}

// awaitRows waits without a sync, so that only a notification or a poll can help.
func (f *fixture) awaitRows(want string) {
	f.t.Helper()
	sourcetest.Eventually(func() bool { return f.show(f.Rows()) == want })
	f.want("rows", f.Rows(), want)
}
