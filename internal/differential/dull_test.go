package differential

import (
	"maps"
	"slices"
	"strings"
)

// withoutDullViews drops from a recorded scenario the views that PostgreSQL shows to
// change in under half of its writes, unless something reads them. One in six
// stays, since a view must also keep still when it should.
func withoutDullViews(records []record) []record {
	dull := 0
	for _, rec := range slices.Backward(slices.Clone(records)) {
		v := rec.creates
		if v == nil || v.table || !isDull(v, records) {
			continue
		}
		own := func(rec record) bool {
			return rec.creates == v || rec.drops == v.name || rec.freshetOnly && strings.Contains(rec.sql+" ", "_"+v.name+" ")
		}
		if slices.ContainsFunc(records, func(rec record) bool {
			return !own(rec) && slices.Contains(relationName.FindAllString(rec.text(), -1), v.name)
		}) {
			continue
		}
		if dull++; dull%6 == 0 {
			continue
		}
		records = slices.DeleteFunc(records, own)
		for i := range records {
			records[i].answers = filter(records[i].answers, func(a *answer) bool { return a.view != v })
		}
	}
	return records
}

func isDull(v *view, records []record) bool {
	last := map[*view]bag{}
	writes, changes := 0, 0
	for _, rec := range records {
		wrote, changed, live := false, false, last[v] != nil
		for _, a := range rec.answers {
			rows := bagOf(a.rows)
			differs := !maps.Equal(rows, last[a.view])
			wrote, changed, last[a.view] = wrote || differs && a.view.table, changed || differs && a.view == v, rows
		}
		if live && wrote && slices.ContainsFunc(rec.answers, func(a *answer) bool { return a.view == v }) {
			if writes++; changed {
				changes++
			}
		}
	}
	return 2*changes < writes
}

func stepsOf(records []record) []*step {
	steps := make([]*step, len(records))
	for i, rec := range records {
		steps[i] = rec.step
	}
	return steps
}
