package differential

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

func (r *replay) checkViews(rec record, rollsBackNext bool) *mismatch {
	if r.writer.inTransaction() {
		return r.checkWhatIf(rec.answers, rollsBackNext)
	}
	if rec.drops != "" {
		if m := r.forget(rec.answers); m != nil {
			return m
		}
	}
	if rec.asks != nil {
		return nil
	}
	return r.checkCommitted(rec.answers, rec.crash || rec.torn)
}

func (r *replay) checkCommitted(answers []*answer, withSinks bool) *mismatch {
	r.committed = answers
	changing := r.countOperators()
	for _, want := range answers {
		got, m := r.compareView(want)
		if m == nil && want.view.materialized {
			m = r.checkFollowers(want.view, got, changing)
		}
		if m == nil && want.view.materialized && !want.view.table && !got.failed() && withSinks {
			m = r.checkObserved(want.view, got)
		}
		if m != nil {
			return m
		}
	}
	if withSinks {
		return r.checkSinks()
	}
	return nil
}

// checkObserved holds what the server says of a view to the rows that it has just given.
func (r *replay) checkObserved(v *view, got *result) *mismatch {
	counted := r.bystander.run("SELECT rows FROM freshet.views WHERE name = '" + v.name + "'")
	if m := compareBags(bagOf(counted.rows), bagOf([][]string{{strconv.Itoa(len(got.rows))}}), "its rows"); m != nil {
		return m.of("the count of", v.name)
	}
	checked := r.bystander.run("CHECK MATERIALIZED VIEW " + v.name)
	if checked.failed() && !strings.Contains(checked.message, "keeps no rows") {
		return (&mismatch{kind: "check", detail: checked.message}).of("CHECK of", v.name)
	}
	return compareBags(bagOf(checked.rows), bag{}, "a sound view").of("CHECK of", v.name)
}

// compareView reads a view, and its query as a one-off.
func (r *replay) compareView(want *answer) (*result, *mismatch) {
	v := want.view
	got := r.writer.runPrepared("SELECT * FROM " + v.name)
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
	return got, compareAnswers(v.query, r.writer.runPrepared(v.sql), want, v.ordered).of("the one-off query of", v.name)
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
