package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// feed is the upstream of a source, whose rows follow from its position. It has the latest ordersKept
// rows, or if it is endless all, of which every lateEvery-th comes after the watermark has passed it.
type feed struct {
	name    string
	endless bool
	random  *rand.Rand
	// position is acknowledged, and attempted is the same unless a commit's outcome is unknown.
	position, attempted int
}

const ordersKept, lateEvery, longestCommit = 25, 37, 12

var positionKey = []byte("position")

// feedConnector does what its life's actors send it.
type feedConnector struct{ *life }

func (feedConnector) Resolve(_ context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	return def, nil
}

func (c feedConnector) Run(ctx context.Context, def sources.Definition, _ sources.Settings, host sources.Host) error {
	for host.Looking()(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-host.Wake():
			host.Looking()()
		case do := <-c.commits[def.Name]:
			do(def, host)
		}
	}
}

// inConnector returns the outcome of something that is done on the connector's goroutine.
func (f *feed) inConnector(s *session, do func(sources.Definition, sources.Host) error) outcome {
	done := make(chan error, 1)
	select {
	case s.commits[f.name] <- func(def sources.Definition, host sources.Host) { done <- do(def, host) }:
		return s.outcomeOf("source "+f.name, <-done)
	case <-s.ctx.Done():
	case <-s.engine.Done():
	case <-time.After(patience):
		status, _ := s.try("SELECT name, status, error FROM freshet.sources")
		s.fail(fmt.Errorf("source %s does not run: %v", f.name, status))
	}
	return unknown
}

func (f *feed) appendRow(b *batch.Batch, n int, diff int64) {
	at := epochZero.AddDate(0, -1, 0).Add(time.Duration(n) * 10 * time.Second)
	if f.endless && n%lateEvery == 0 {
		at = at.AddDate(-1, 0, 0)
	}
	b.AppendValues(diff, types.Value{Word: int64(n)}, types.Value{Word: int64(n * n % 7)}, types.Value{Word: at.UnixMicro() + types.UnixEpochMicros})
}

// query gives the rows that the source has accepted.
func (f *feed) query() string {
	condition := fmt.Sprint("n > ", f.position-ordersKept)
	if f.endless {
		condition = fmt.Sprintf("n %% %d <> 0", lateEvery)
	}
	return fmt.Sprintf(`SELECT n, n * n %% 7 AS k, timestamptz '2024-12-01' + n * interval '10 seconds' AS at
		FROM generate_series(1, %d) n WHERE %s`, f.position, condition)
}

func (f *feed) act(s *session) {
	if f.attempted != f.position {
		return
	}
	f.attempted += 1 + f.random.IntN(longestCommit)
	result := f.inConnector(s, func(def sources.Definition, host sources.Host) error {
		rows, change := batch.New(types.ColumnTypes(def.Columns)), host.Begin()
		defer change.Abort()
		for n := f.position + 1; n <= f.attempted; n++ {
			if f.appendRow(rows, n, 1); !f.endless && n > ordersKept {
				f.appendRow(rows, n-ordersKept, -1)
			}
		}
		if err := change.Rows(rows); err != nil {
			return err
		}
		change.Put(positionKey, []byte(strconv.Itoa(f.attempted)))
		return change.Commit()
	})
	switch s.note("%s: %s up to %d", result, f.name, f.attempted); result {
	case acknowledged:
		f.position = f.attempted
	case refused:
		f.attempted = f.position
	}
	// Left alone, the sources would take most of the steps.
	time.Sleep(time.Duration(f.random.IntN(4000)) * time.Microsecond)
}

func (f *feed) check(s *session) {
	var stored []byte
	if f.inConnector(s, func(_ sources.Definition, host sources.Host) (err error) {
		stored, err = host.Get(positionKey)
		return err
	}) != acknowledged {
		return
	}
	position, _ := strconv.Atoi(string(stored)) // It is empty at first.
	if position != f.position && position != f.attempted {
		s.fail(fmt.Errorf("%w: source %s is at %d, and %d was acknowledged", errLoss, f.name, position, f.position))
	}
	if f.position, f.attempted = position, position; !f.endless {
		s.checkView(view{name: f.name, query: f.query()}, "")
		return
	}
	s.checkView(s.clickView(), "WITH clicks AS ("+f.query()+") ")
	s.expect("SELECT count(*) FROM freshet.source_errors", []string{strconv.Itoa(position / lateEvery)})
}
