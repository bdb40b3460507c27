package rules

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
)

// shareSubplans computes once the joins and aggregations that a query has several times.
func shareSubplans(q *logical.Query) {
	if !mayRepeat(q) {
		return
	}
	meanings := logical.NewMeanings()
	// firsts has the places of the nodes that a later one with the same rows could read.
	firsts := map[logical.Number][]*logical.Node{}
	shared := map[*logical.Node]*logical.Shared{}
	var visit func(place *logical.Node)
	visit = func(place *logical.Node) {
		switch (*place).(type) {
		case *logical.Join, *logical.Reduce:
			meaning, columns := meanings.Of(*place), (*place).Output()
			for _, first := range firsts[meaning.Rows] {
				sources, ok := meanings.Of(*first).Find(meaning, columns)
				if !ok || !slices.Equal(q.Types(sources), q.Types(columns)) {
					continue
				}
				if shared[first] == nil {
					ref := logical.Share(*first)
					*first, shared[first] = ref, ref.Shared
				}
				*place = &logical.Ref{Shared: shared[first], Columns: slices.Clone(columns), Sources: sources}
				return
			}
			firsts[meaning.Rows] = append(firsts[meaning.Rows], place)
		}
		for _, input := range (*place).Inputs() {
			visit(input)
		}
	}
	plans, _ := q.SharedPlans()
	for _, plan := range plans {
		visit(&plan.Root)
	}
	visit(&q.Root)
}

// mayRepeat reports whether a query scans a relation twice, and has no loop, into which a shared plan could fall.
func mayRepeat(q *logical.Query) (repeats bool) {
	var scanned []*logical.Scan
	loops := false
	q.RewriteNodes(func(node logical.Node) logical.Node {
		switch n := node.(type) {
		case *logical.Scan:
			repeats = repeats || slices.ContainsFunc(scanned, func(other *logical.Scan) bool { return other.Relation.ID == n.Relation.ID })
			scanned = append(scanned, n)
		case *logical.Recursion:
			loops = true
		}
		return node
	})
	return repeats && !loops
}
