package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// feeds is a kind of source whose hosts the test drives, with a clock.
type feeds struct {
	t     *testing.T
	clock atomic.Int64
	mutex sync.Mutex
	hosts map[string]chan *feed
}

type feed struct {
	sources.Host
	t   *testing.T
	def sources.Definition
}

func newFeeds(t *testing.T, now string) *feeds {
	f := &feeds{t: t, hosts: map[string]chan *feed{}}
	at, err := time.Parse(time.DateTime, now)
	if err != nil {
		t.Fatal(err)
	}
	f.clock.Store(at.UnixMicro())
	return f
}

func (f *feeds) options() Options {
	return Options{Supplied: Supplied{Sources: map[string]sources.Connector{"feed": f}}, Testing: Testing{Now: f.clock.Load}}
}

func (f *feeds) pass(d time.Duration) { f.clock.Add(d.Microseconds()) }

func (f *feeds) channel(name string) chan *feed {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.hosts[name] == nil {
		f.hosts[name] = make(chan *feed, 1)
	}
	return f.hosts[name]
}

// running returns the next run of a source.
func (f *feeds) running(name string) *feed { return receive(f.t, f.channel(name)) }

func (*feeds) Resolve(_ context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	return def, nil
}

func (f *feeds) Run(ctx context.Context, def sources.Definition, _ sources.Settings, host sources.Host) error {
	host.Looking()()
	f.channel(def.Name) <- &feed{Host: host, t: f.t, def: def}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-host.Wake():
			host.Looking()()
		}
	}
}

// batch parses rows, in which an empty field is NULL.
func (f *feed) batch(rows ...[]string) *batch.Batch {
	b := batch.New(types.ColumnTypes(f.def.Columns))
	for _, row := range rows {
		values := make([]types.Value, len(row))
		for i, field := range row {
			var err error
			if values[i] = types.Null; field != "" {
				values[i], err = types.ParseValue(f.def.Columns[i].Type, field, f.def.Zone)
			}
			if err != nil {
				f.t.Fatal(err)
			}
		}
		b.AppendValues(1, values...)
	}
	return b
}

// commit sends rows in one change, which tell may add to first.
func (f *feed) commit(b *batch.Batch, tell func(sources.Timing)) {
	f.t.Helper()
	change := f.Begin()
	if tell != nil {
		tell(sources.TimingOf(change))
	}
	if err := change.Rows(b); err != nil {
		f.t.Fatal(err)
	}
	if err := change.Commit(); err != nil {
		f.t.Fatal(err)
	}
}
