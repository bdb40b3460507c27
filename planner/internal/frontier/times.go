package frontier

import (
	"math"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// Times describes the columns of a node that are dates or timestamps.
type Times map[logical.ColumnID]logical.EventTime

// Excess returns the least by which one column exceeds another in any row, if that is known.
func (t Times) Excess(column, other logical.ColumnID) (least int64, ok bool) {
	a, known := t[column]
	b, alsoKnown := t[other]
	if column == other {
		return 0, known
	}
	return a.Low - b.High, known && alsoKnown && a.Origin == b.Origin
}

// gap says that something changes only rows in which a column is not before a frontier.
type gap struct {
	to       logical.ColumnID
	frontier []plan.Mark
}

// reached returns the latest frontier that any one of some gaps gives a column.
func (t Times) reached(column logical.ColumnID, gaps []gap) (best []plan.Mark) {
	for _, g := range gaps {
		if excess, ok := t.Excess(column, g.to); ok && len(g.frontier) > 0 {
			if frontier := later(g.frontier, excess); best == nil || lag(frontier) < lag(best) {
				best = frontier
			}
		}
	}
	return best
}

// onlyReached returns the times of rows that change only within some gaps.
func (t Times) onlyReached(gaps []gap) Times {
	result := make(Times, len(t))
	for column, time := range t {
		time.Frontier = t.reached(column, gaps)
		result[column] = time
	}
	return result
}

// alsoReached returns the times of rows that change as before, and within some gaps.
func (t Times) alsoReached(gaps []gap) Times {
	result := make(Times, len(t))
	for column, time := range t {
		time.Frontier = earlier(time.Frontier, t.reached(column, gaps))
		result[column] = time
	}
	return result
}

// later returns a frontier moved by some microseconds.
func later(frontier []plan.Mark, by int64) []plan.Mark {
	frontier = slices.Clone(frontier)
	for i := range frontier {
		if frontier[i].Offset += by; frontier[i].Offset < -longest || frontier[i].Offset > longest {
			return nil
		}
	}
	return frontier
}

// earlier returns the frontier of the changes of both, which is none if either has none.
func earlier(a, b []plan.Mark) []plan.Mark {
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	both := slices.Clone(a)
	for _, mark := range b {
		if i := slices.IndexFunc(both, func(m plan.Mark) bool { return m.Relation == mark.Relation }); i >= 0 {
			both[i].Offset = min(both[i].Offset, mark.Offset)
		} else {
			both = append(both, mark)
		}
	}
	return both
}

// lag returns how far a frontier is behind, if all watermarks are alike.
func lag(frontier []plan.Mark) int64 {
	most := int64(math.MinInt64)
	for _, mark := range frontier {
		most = max(most, -mark.Offset)
	}
	return most
}
