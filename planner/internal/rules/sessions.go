package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// groupSessions computes a GROUP BY whose groups are sessions along with them. A
// row that extends a session then changes one row, and not every row in it.
func groupSessions(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		if reduce, ok := node.(*logical.Reduce); ok {
			place, definition := underProjects(q, &reduce.Input)
			if sessions, ok := (*place).(*logical.Sessions); ok && !sessions.Grouped {
				return reduceSessions(q, reduce, *sessions, definition)
			}
		}
		return node
	})
}

func reduceSessions(q *logical.Query, reduce *logical.Reduce, sessions logical.Sessions, definition func(logical.ColumnID) *logical.Expr) logical.Node {
	bounds, grouped := logical.SetOf(sessions.Start, sessions.End), logical.ColumnSet(nil)
	result := &logical.Project{Input: &sessions}
	for _, key := range reduce.Keys {
		e := definition(key)
		if e == nil || e.Op != logical.OpColumn || !bounds.Has(e.Column) && !slices.Contains(sessions.Keys, e.Column) {
			return reduce
		}
		grouped.Add(e.Column)
		result.Items = append(result.Items, logical.Item{ID: key, Expr: e})
	}
	if !logical.SetOf(sessions.Keys...).SubsetOf(grouped) || !grouped.Intersects(bounds) {
		return reduce
	}
	for _, a := range reduce.Aggregates {
		if a.Func != plan.CountRows {
			arg := definition(a.Arg)
			if arg == nil || logical.ColumnsOf(arg).Intersects(bounds) {
				return reduce
			}
			a.Arg = columnFor(q, &sessions.Input, arg)
		}
		sessions.Aggregates, result.Items = append(sessions.Aggregates, a), append(result.Items, logical.Item{ID: a.ID, Expr: q.Read(a.ID)})
	}
	sessions.Grouped = true
	return result
}

// joinSessions gives each row the bounds of its session by a join with them.
func joinSessions(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		n, ok := node.(*logical.Sessions)
		if !ok || n.Grouped {
			return node
		}
		rows := logical.Share(n.Input)
		again := q.NewRef(rows.Shared)
		sessions := &logical.Sessions{
			Input: again, Time: again.ColumnFor(n.Time), Until: again.ColumnFor(n.Until), Start: n.Start, Last: n.Last, End: n.End, Grouped: true,
		}
		time := q.Read(n.Time)
		join := &logical.Join{Left: rows, Right: sessions, Conditions: []*logical.Expr{
			logical.Compare(">=", time, q.Read(n.Start)), logical.Compare("<=", time, q.Read(n.Last)),
		}}
		for _, key := range n.Keys {
			sessions.Keys = append(sessions.Keys, again.ColumnFor(key))
			join.Keys = append(join.Keys, logical.JoinKey{Left: key, Right: again.ColumnFor(key), NullsMatch: true})
		}
		return q.Keep(join, n.Output())
	})
}
