package differential

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// sinksAtOnce bounds the views that get a sink, since each syncs a real file.
const sinksAtOnce = 2

// replay is one run of a recorded scenario on Freshet.
type replay struct {
	server
	// writer runs the steps, and bystander reads beside its transactions.
	writer, bystander client
	followed          map[string]*followed
	sinkDir           string
	sinks             int
	coverage          *coverage
	// committed has PostgreSQL's answers for the last epoch.
	committed []*answer
	// rowsOut has each operator's count when it was last seen.
	rowsOut map[uint64]int64
}

// followed is what is known of a live materialized view.
type followed struct {
	// rows are those last committed, or nil while the view fails.
	rows         bag
	subscription *subscription
	sinkPath     string
}

// replayOn returns the first mismatch, if any, and what was exercised before it.
func replayOn(config configuration, records []record) (*mismatch, *coverage) {
	r := &replay{server: server{configuration: config, began: time.Now()}, followed: map[string]*followed{}, coverage: newCoverage(), rowsOut: map[uint64]int64{}}
	defer func() {
		r.stop()
		r.disconnect()
		os.RemoveAll(r.sinkDir)
	}()
	m := r.open(r.start)
	for i := 0; m == nil && i < len(records); i++ {
		if m = r.play(records[i]); m == nil {
			m = r.checkViews(records[i], i+1 < len(records) && records[i+1].sql == "ROLLBACK")
		}
		if m == nil && i == len(records)-1 {
			m = r.finish()
		}
		if m != nil {
			m.step = i
		}
	}
	return m, r.coverage
}

func (r *replay) open(start func() error) *mismatch {
	err := start()
	r.disconnect()
	if err == nil {
		r.writer, err = connect(r.url)
	}
	if err == nil {
		r.bystander, err = connect(r.url)
	}
	if err == nil && r.crashes && r.sinkDir == "" {
		r.sinkDir, err = os.MkdirTemp("", "freshet-differential-")
	}
	if err != nil {
		return mismatchf("start", "%v", err)
	}
	return nil
}

func (r *replay) disconnect() {
	r.writer.hangUp()
	r.bystander.hangUp()
	for _, f := range r.followed {
		if f.subscription != nil {
			f.subscription.hangUp()
			f.subscription = nil
		}
	}
}

// play runs a step, and compares its outcome.
func (r *replay) play(rec record) *mismatch {
	if rec.elapsed > 0 {
		r.elapsed.Store(int64(rec.elapsed))
	}
	if rec.crash && r.crashes {
		r.coverage.events[crashes]++
		return r.open(r.crash)
	}
	if rec.torn && r.crashes && !r.writer.inTransaction() {
		if survived, m := r.tearWrite(rec); survived || m != nil {
			return m
		}
	}
	got, want := r.writer.runStep(rec.step, rec.text()), rec.outcome
	if rec.asks != nil {
		return compareAnswers(rec.asks, got, want, rec.asks.ordered).of("query", "on its own")
	}
	if m := compareErrors(got, want.result, rec.failures); m != nil {
		return m.of("statement", "outcome")
	}
	switch {
	case got.failed():
		r.coverage.events[failedWrites]++
	case rec.creates != nil && rec.creates.materialized:
		return r.follow(rec.creates)
	case rec.creates == nil && rec.drops == "" && !rec.freshetOnly && got.tag != want.tag:
		return mismatchf("tag", "Freshet gives %s, PostgreSQL %s", got.tag, want.tag)
	}
	return compareBags(bagOf(got.rows), bagOf(want.rows), "PostgreSQL").of("RETURNING", "rows")
}

// tearWrite crashes while a write is on its way to disk. All of it must survive, or none.
func (r *replay) tearWrite(rec record) (survived bool, m *mismatch) {
	random := rand.New(rand.NewPCG(uint64(len(rec.text())), 0))
	r.tear.Store(&vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random})
	r.writer.runStep(rec.step, rec.text())
	if m := r.open(r.crash); m != nil {
		return false, m
	}
	lost := slices.ContainsFunc(rec.answers, func(a *answer) bool {
		return a.view.table && !maps.Equal(bagOf(r.writer.run(a.view.sql).rows), bagOf(a.rows))
	})
	if !lost {
		r.coverage.events[tornAndKept]++
		return true, nil
	}
	r.coverage.events[tornAndLost]++
	return false, r.checkCommitted(r.committed, true).of("the state before", "a torn write")
}

func (r *replay) follow(v *view) *mismatch {
	f := &followed{}
	r.followed[v.name] = f
	if !r.crashes || v.failures.possible() || r.sinks == sinksAtOnce {
		return nil
	}
	r.sinks++
	f.sinkPath = filepath.Join(r.sinkDir, v.name+".csv")
	return r.mustRun("CREATE SINK sink_" + v.name + " FROM " + v.name + " INTO FILE " + quote(f.sinkPath))
}

func (r *replay) mustRun(sql string) *mismatch {
	if got := r.writer.run(sql); got.failed() {
		return mismatchf("error "+got.code, "%s gives %s", sql, got.outcome())
	}
	return nil
}
