package differential

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// shrinker makes a failing scenario smaller, for as long as it fails in the same way.
type shrinker struct {
	steps    []*step
	mismatch *mismatch
	// attempt returns nil for a scenario that passes, or is no longer valid SQL.
	attempt  func([]*step) *mismatch
	deadline time.Time
}

func (s *shrinker) shrink() {
	s.steps = s.steps[:s.mismatch.step+1]
	for size := -1; size != len(script(s.steps)); {
		size = len(script(s.steps))
		removeChunks(func() []*step { return s.steps }, s.try)
		for i := 0; i < len(s.steps); i++ {
			s.shrinkQuery(i)
			s.shrinkRows(i)
		}
	}
}

// try adopts a scenario if it still fails.
func (s *shrinker) try(steps []*step) bool {
	if time.Now().After(s.deadline) {
		return false
	}
	m := s.attempt(steps)
	if m == nil || m.kind != s.mismatch.kind {
		return false
	}
	s.steps, s.mismatch = steps, m
	return true
}

func (s *shrinker) tryEdit(i int, edit func(*step)) bool {
	steps, edited := slices.Clone(s.steps), *s.steps[i]
	edit(&edited)
	steps[i] = &edited
	return s.try(steps)
}

// removeChunks offers the items without ever smaller runs of them. It goes
// backwards, so that what depends on an item is gone before it is.
func removeChunks[T any](items func() []T, try func([]T) bool) {
	for size := (len(items()) + 1) / 2; size > 0; size /= 2 {
		for end := len(items()); end > 0; end -= size {
			if rest := slices.Delete(slices.Clone(items()), max(0, end-size), end); len(rest) > 0 {
				try(rest)
			}
		}
	}
}

func (s *shrinker) shrinkRows(i int) {
	removeChunks(func() []string { return s.steps[i].rows }, func(rows []string) bool {
		return s.tryEdit(i, func(edited *step) { edited.rows = rows })
	})
}

func (s *shrinker) shrinkQuery(i int) {
	q, read := s.steps[i].asks, false
	if v := s.steps[i].creates; v != nil && !v.table {
		q = v.query
		read = slices.Contains(relationName.FindAllString(script(s.steps[i+1:]), -1), v.name)
	}
	if q == nil {
		return
	}
	try := func(simpler *query) {
		if len(simpler.sql) < len(q.sql) && s.tryEdit(i, func(edited *step) { edited.setQuery(simpler) }) {
			q = simpler
		}
	}
	// What reads a view relies on its columns.
	if !read {
		for _, part := range q.parts {
			simpler := *part
			simpler.failures, simpler.optional = failures{codes: q.failures.codes, byPlan: true}, q.optional
			try(&simpler)
		}
	}
	for _, text := range slices.Backward(q.optional) {
		try(q.without(text))
	}
}

func (s *step) setQuery(q *query) {
	if s.asks != nil {
		s.asks = q
		return
	}
	v := *s.creates
	v.query, s.creates = q, &v
}

func (q *query) without(text string) *query {
	simpler := *q
	simpler.sql, simpler.columns = strings.ReplaceAll(q.sql, text, ""), slices.Clone(q.columns)
	for i, column := range q.columns {
		simpler.columns[i].candidates = strings.ReplaceAll(column.candidates, text, "")
	}
	return &simpler
}

// script writes steps as input for psql.
func script(steps []*step) string {
	var text strings.Builder
	for _, s := range steps {
		text.WriteString(s.text() + ";")
		if s.crash {
			text.WriteString(" -- a crashing configuration is killed and restarted here instead")
		}
		if s.elapsed > 0 {
			text.WriteString(" -- before this, the clock moves to " + firstTime.Add(s.elapsed).String())
		}
		if s.torn {
			text.WriteString(" -- a crashing configuration is killed during this, and runs it again if it was lost")
		}
		if text.WriteString("\n"); s.copies() {
			text.WriteString(strings.Join(s.rows, "\n") + "\n\\.\n")
		}
	}
	return text.String()
}

// report is a script that shows a mismatch, under comments that describe it.
func report(seed uint64, config configuration, steps []*step, m *mismatch) string {
	steps = steps[:m.step+1]
	header := fmt.Sprintf("%s in seed %d under %+v\nReplay: %s=%d go test -tags invariants -run 'TestViewsAgree/.*/%s' ./internal/differential\nAfter the last step, %s",
		mismatchMarker, seed, config, seedVariable, seed, config.name, m.detail)
	text := "-- " + strings.ReplaceAll(header, "\n", "\n-- ") + "\n" + script(steps)
	for _, s := range steps {
		if v := s.creates; v != nil && strings.Contains(m.detail, " "+v.name+":") {
			text += "SELECT * FROM " + v.name + ";\n"
		}
	}
	return text
}

func TestShrinkerKeepsOnlyWhatFails(t *testing.T) {
	steps := generate(hotSeed)
	load := steps[slices.IndexFunc(steps, (*step).copies)]
	culprit := load.rows[len(load.rows)/3]
	attempt := func(steps []*step) *mismatch {
		i := slices.IndexFunc(steps, func(s *step) bool { return slices.Contains(s.rows, culprit) })
		if i < 0 {
			return &mismatch{kind: "another"}
		}
		return &mismatch{kind: "rows", step: i}
	}
	small := &shrinker{steps: steps, mismatch: attempt(steps), attempt: attempt, deadline: time.Now().Add(time.Hour)}
	small.shrink()
	if got, want := script(small.steps), load.sql+";\n"+culprit+"\n\\.\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
