package engine

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/planner"
)

func update(s *planner.Update) write {
	return write{verb: "UPDATE", plan: &s.Write, retractsFirst: s.ChangesKey, produce: func(w *writer) error { return w.changeMatches(s.Joined, true) }}
}

func deletion(s *planner.Delete) write {
	return write{verb: "DELETE", plan: &s.Write, onlyDeletes: !s.Joined && s.Returning == nil && len(s.Reactions) == 0,
		produce: func(w *writer) error { return w.changeMatches(s.Joined, false) }}
}

// changeMatches deletes or replaces the rows that the plan gives.
func (w *writer) changeMatches(joined, replaces bool) error {
	table := w.plan.Table
	width := len(table.Columns)
	change := func(b *batch.Batch) error {
		w.result.rows += countRows(b)
		c := rowChange{table: table, before: span(b, 0, width)}
		if replaces {
			c.after = span(b, width, 2*width)
		}
		if err := w.change(c); err != nil || w.plan.Returning == nil {
			return err
		}
		return w.give(span(b, len(b.Columns)-len(w.plan.Returning), len(b.Columns)))
	}
	switch {
	case !joined:
		return w.reader.Query(w.ctx, w.query(w.plan.Rows), change)
	case len(table.Key) == 0:
		return w.firstMatchesOfCopies(change)
	}
	seen := map[string]int64{}
	return w.reader.Query(w.ctx, w.query(w.plan.Rows), func(b *batch.Batch) error {
		return change(limited(b, func(row int) int64 {
			key := string(b.AppendKey(nil, table.Key, row))
			seen[key]++
			return max(2-seen[key], 0)
		}))
	})
}

// firstMatchesOfCopies lends emit one match for each copy of a row of a table
// without a key. A join multiplies copies, so only the table knows how many there are.
func (w *writer) firstMatchesOfCopies(emit func(*batch.Batch) error) error {
	table := w.plan.Table
	var matches []*batch.Batch
	unchanged := map[string]int64{}
	err := w.reader.Query(w.ctx, w.query(w.plan.Rows), func(b *batch.Batch) error {
		matches = append(matches, b.Clone())
		for row := range b.Diffs {
			unchanged[pack(span(b, 0, len(table.Columns)), row)] = 0
		}
		return nil
	})
	if err == nil && len(matches) > 0 {
		var packed []byte
		err = w.reader.Query(w.ctx, w.query(scanAll(table.ID, table.Columns)), func(b *batch.Batch) error {
			for row, copies := range b.Diffs {
				packed = batch.PackRow(packed[:0], b.Columns, row)
				if _, matched := unchanged[string(packed)]; matched {
					unchanged[string(packed)] += copies
				}
			}
			return nil
		})
	}
	for i := 0; i < len(matches) && err == nil; i++ {
		b := matches[i]
		err = emit(limited(b, func(row int) int64 {
			packed := pack(span(b, 0, len(table.Columns)), row)
			taken := min(b.Diffs[row], unchanged[packed])
			unchanged[packed] -= taken
			return taken
		}))
	}
	return err
}

// limited returns the rows of b with other numbers of copies, which may be none.
func limited(b *batch.Batch, copies func(row int) int64) *batch.Batch {
	kept := batch.New(b.Types())
	for row := range b.Diffs {
		if n := copies(row); n > 0 {
			kept.AppendRow(b, row, n)
		}
	}
	return kept
}

// runTruncate deletes every row, so that views and sinks see each of them go.
func (x *execution) runTruncate(s *planner.Truncate) (string, error) {
	const tag = "TRUNCATE TABLE"
	_, err := x.runWrite(write{verb: tag, plan: &planner.Write{}, truncates: true, restarts: s.Sequences, produce: func(w *writer) error {
		for _, table := range s.Tables {
			set := w.newSet(table)
			if err := w.reader.Query(w.ctx, w.query(scanAll(table.ID, table.Columns)), func(b *batch.Batch) error { return set.add(b.Negated()) }); err != nil {
				return err
			}
		}
		return nil
	}})
	if err != nil {
		return "", err
	}
	for i := 0; i < len(s.Sequences) && x.transaction != nil; i++ {
		x.counting.restart(s.Sequences[i].ID, s.Sequences[i].Counting.Start)
	}
	for _, notice := range s.Notices {
		x.notify(Notice, notice)
	}
	return tag, nil
}
