package differential

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	r := &replay{server: server{configuration: config}, followed: map[string]*followed{}, coverage: newCoverage(), rowsOut: map[uint64]int64{}}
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
	if rec.crash && r.crashes {
		r.coverage.events[crashes]++
		return r.open(r.crash)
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
	return nil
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

func (r *replay) checkViews(rec record, rollsBackNext bool) *mismatch {
	if r.writer.inTransaction() {
		return r.checkWhatIf(rec.answers, rollsBackNext)
	}
	if rec.drops != "" {
		if m := r.forget(rec.answers); m != nil {
			return m
		}
	}
	changing := r.countOperators()
	for _, want := range rec.answers {
		got, m := r.compareView(want)
		if m == nil && want.view.materialized {
			m = r.checkFollowers(want.view, got, changing)
		}
		if m != nil {
			return m
		}
	}
	if rec.crash {
		return r.checkSinks()
	}
	return nil
}

// compareView reads a view, and its query as a one-off.
func (r *replay) compareView(want *answer) (*result, *mismatch) {
	v := want.view
	got := r.writer.run("SELECT * FROM " + v.name)
	if m := compareAnswers(v.query, got, want, v.ordered); m != nil {
		return nil, m.of("relation", v.name)
	}
	switch r.coverage.events[comparisons]++; {
	case v.failures.byPlan && (got.failed() || want.failed()):
		r.coverage.events[excusedErrors]++
	case got.failed():
		r.coverage.events[comparedErrors]++
	}
	if v.table || r.writer.aborted() {
		return got, nil
	}
	return got, compareAnswers(v.query, r.writer.runExtended(v.sql), want, v.ordered).of("the one-off query of", v.name)
}

// checkWhatIf reads inside a transaction. An error would abort it, so a view
// that must fail is read only when the transaction is about to roll back.
func (r *replay) checkWhatIf(answers []*answer, rollsBackNext bool) *mismatch {
	var failing *answer
	for _, want := range answers {
		v := want.view
		if v.failures.byPlan && v.failures.possible() {
			continue
		}
		if want.failed() {
			failing = want
			continue
		}
		got, m := r.compareView(want)
		if m != nil {
			return m.of("inside", "a transaction")
		}
		if f := r.followed[v.name]; f != nil && f.rows != nil && !maps.Equal(f.rows, bagOf(got.rows)) {
			r.coverage.events[whatIfChanges]++
			live := r.bystander.run("SELECT * FROM " + v.name)
			if m := compareBags(bagOf(live.rows), f.rows, "the last commit"); m != nil {
				return m.of("another client's read of", v.name)
			}
		}
	}
	if failing == nil || !rollsBackNext {
		return nil
	}
	_, m := r.compareView(failing)
	return m.of("inside", "a transaction")
}

// checkFollowers holds a view's subscription to what the view has just given.
func (r *replay) checkFollowers(v *view, got *result, changing bool) (m *mismatch) {
	f := r.followed[v.name]
	if got.failed() {
		if f.rows = nil; f.subscription == nil {
			return nil
		}
		ended, m := f.subscription.expectEnd()
		if f.subscription = nil; m == nil {
			m = compareErrors(ended, got, v.failures)
		}
		return m.of("the subscription to", v.name)
	}
	rows := bagOf(got.rows)
	if changing {
		r.coverage.events[viewEpochs]++
		if !maps.Equal(rows, f.rows) {
			r.coverage.events[viewChanges]++
		}
	}
	if f.rows = rows; f.subscription != nil {
		m = f.subscription.expect(rows)
	} else if f.subscription, m = subscribe(r.url, v.name); m == nil {
		m = compareBags(f.subscription.sum, rows, "the view")
	}
	return m.of("the subscription to", v.name)
}

// forget lets go of the views that are not among those left.
func (r *replay) forget(left []*answer) *mismatch {
	for _, name := range slices.Sorted(maps.Keys(r.followed)) {
		f := r.followed[name]
		if slices.ContainsFunc(left, func(a *answer) bool { return a.view.name == name }) {
			continue
		}
		if delete(r.followed, name); f.sinkPath != "" {
			r.sinks--
		}
		if f.subscription != nil {
			if _, m := f.subscription.expectEnd(); m != nil {
				return m.of("the subscription to", name)
			}
		}
	}
	return nil
}

func (r *replay) checkSinks() *mismatch {
	if r.sinks == 0 {
		return nil
	}
	if m := r.mustRun("SYNC"); m != nil {
		return m
	}
	for _, name := range slices.Sorted(maps.Keys(r.followed)) {
		if f := r.followed[name]; f.sinkPath != "" {
			r.coverage.events[sinkChecks]++
			if m := compareSink(f.sinkPath, f.rows); m != nil {
				return m.of("the sink of", name)
			}
		}
	}
	return nil
}

// finish drops every view, which shows any diffs that a subscription has left over.
func (r *replay) finish() *mismatch {
	if r.writer.inTransaction() {
		return nil
	}
	if m := r.checkSinks(); m != nil {
		return m
	}
	for _, name := range slices.Sorted(maps.Keys(r.followed)) {
		if m := r.mustRun("DROP MATERIALIZED VIEW IF EXISTS " + name + " CASCADE"); m != nil {
			return m
		}
	}
	return r.forget(nil)
}
