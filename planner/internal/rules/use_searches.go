package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// useSearches has a statement that wants the first rows of one relation by distance or by BM25 score
// scan only those that an index ranks first. The rest of the plan stays, and filters and sorts them exactly.
func useSearches(q *logical.Query) {
	if q.Maintained {
		return
	}
	if len(q.Order) > 0 && q.Limit != nil {
		searchUnder(q, q.Root, q.Order[0], logical.Ranking{Offset: q.Offset, Limit: q.Limit})
	}
	count := func(n int64) *logical.Expr { return logical.Constant(types.Of(types.Int8), types.Value{Word: n}) }
	var filters []*logical.Filter
	q.RewriteNodes(func(node logical.Node) logical.Node {
		switch n := node.(type) {
		case *logical.TopK:
			if len(n.Keys) == 0 && len(n.Order) > 0 && n.Limit != plan.NoLimit {
				searchUnder(q, n.Input, n.Order[0], logical.Ranking{Offset: count(n.Offset), Limit: count(n.Limit)})
			}
		case *logical.Filter:
			place, definition := underProjects(q, &n.Input)
			if window, ok := (*place).(*logical.Window); ok && numbersInOrder(window) {
				if limit := lastNumberKept(n, window, definition); limit != nil {
					searchUnder(q, window.Input, window.Order[0], logical.Ranking{Limit: limit})
				}
			}
			filters = append(filters, n)
		}
		return node
	})
	for _, filter := range filters {
		searchMatches(q, filter)
	}
}

// numbersInOrder reports whether a window gives its first rows the same values without the others.
func numbersInOrder(n *logical.Window) bool {
	return len(n.Keys) == 0 && len(n.Order) > 0 && !slices.ContainsFunc(n.Calls, readsLaterRows)
}

// lastNumberKept returns the limit that a filter puts on a window's row numbers, as LIMIT with a parameter does; or nil.
func lastNumberKept(filter *logical.Filter, window *logical.Window, definition func(logical.ColumnID) *logical.Expr) *logical.Expr {
	for _, condition := range filter.Conditions {
		number, limit, inequality, ok := condition.Inequality()
		if !ok || inequality.Greater || number.Op != logical.OpColumn || !isFixed(limit) || !limit.Type.Kind.IsInteger() {
			continue
		}
		if number = definition(number.Column); number != nil && number.Op == logical.OpColumn &&
			slices.ContainsFunc(window.Calls, func(call logical.WindowCall) bool { return call.ID == number.Column && call.Func <= plan.Rank }) {
			return limit
		}
	}
	return nil
}

func isFixed(e *logical.Expr) bool { return logical.ColumnsOf(e).Empty() && !e.Volatile() }

// searchUnder looks beneath node for a scan that an index can give in the order of a key.
func searchUnder(q *logical.Query, node logical.Node, key logical.SortKey, ranking logical.Ranking) {
	// Each window on the way must have the same order.
	orders := []*logical.Expr{q.Read(key.Column)}
	for ranking.Limit != nil && isFixed(ranking.Limit) && (ranking.Offset == nil || isFixed(ranking.Offset)) {
		switch n := node.(type) {
		case *logical.Project:
			definitions := n.Definitions()
			for _, exprs := range [][]*logical.Expr{orders, ranking.Conditions} {
				for i, e := range exprs {
					if exprs[i] = inline(e, definitions); exprs[i] == nil {
						return
					}
				}
			}
		case *logical.Filter:
			ranking.Conditions = slices.Concat(n.Conditions, ranking.Conditions)
		case *logical.Window:
			if !numbersInOrder(n) || len(ranking.Conditions) > 0 || !logical.ColumnsOf(orders...).SubsetOf(outputSet(n.Input)) ||
				n.Order[0].Descending != key.Descending || n.Order[0].NullsFirst != key.NullsFirst {
				return
			}
			orders = append(orders, q.Read(n.Order[0].Column))
		case *logical.Scan:
			if !slices.ContainsFunc(orders, func(e *logical.Expr) bool { return !e.Equal(orders[0]) }) {
				search(q, n, orders[0].Bare(), key, ranking)
			}
			return
		default:
			return
		}
		node = *node.Inputs()[0]
	}
}

// searchMatches serves a filter that passes only rows with a positive score.
func searchMatches(q *logical.Query, filter *logical.Filter) {
	scan, ok := filter.Input.(*logical.Scan)
	for i := 0; i < len(filter.Conditions) && ok; i++ {
		if score := positiveBy(filter.Conditions[i]); score != nil {
			search(q, scan, score, logical.SortKey{Descending: true}, logical.Ranking{Conditions: filter.Conditions[i : i+1]})
		}
	}
}

// positiveBy returns the float that a condition needs to be above zero, or nil.
func positiveBy(condition *logical.Expr) *logical.Expr {
	value, least, inequality, ok := condition.Inequality()
	if ok && value.Op == logical.OpConstant {
		value, least, inequality = least, value, inequality.Reversed()
	}
	if !ok || !inequality.Greater || least.Op != logical.OpConstant || least.IsNull() || least.Type.Kind != types.Float8 {
		return nil
	}
	// The bits of a float have its sign.
	if bits := least.Value.Word; bits > 0 || bits == 0 && inequality.Strict {
		return value.Bare()
	}
	return nil
}

// search gives a scan the index that ranks by an expression, if it has none and there is one.
func search(q *logical.Query, scan *logical.Scan, by *logical.Expr, key logical.SortKey, ranking logical.Ranking) {
	if scan.Index != nil || by.Op != logical.OpCall || len(by.Args) != 2 || slices.ContainsFunc(ranking.Conditions, (*logical.Expr).Volatile) {
		return
	}
	subject, metric := by.Args[0], by.Distance()
	if ranking.Query = by.Args[1]; metric != "" && isFixed(subject) {
		subject, ranking.Query = ranking.Query, subject
	}
	index := searchIndexOn(q, scan, subject, func(index *catalog.Object) bool {
		if metric != "" {
			return methodOf(index).Metric == metric && !key.Descending && !key.NullsFirst
		}
		return key.Descending && slices.Contains(q.Corpora, logical.Corpus{Index: index, Function: by.Function})
	})
	if index == nil || !isFixed(ranking.Query) {
		return
	}
	ranking.OnlyMatches = metric == "" && slices.ContainsFunc(ranking.Conditions, func(condition *logical.Expr) bool {
		score := positiveBy(condition)
		return score != nil && score.Equal(by)
	})
	scan.Index, scan.Ranking = index, &ranking
}

// methodOf is nil for an index that finds rows by equal keys.
func methodOf(index *catalog.Object) *plan.SearchMethod {
	return index.Bound.(*logical.IndexDefinition).Search
}

// searchIndexOn returns the first suitable search index whose key is an expression over a scan, or nil.
func searchIndexOn(q *logical.Query, scan *logical.Scan, e *logical.Expr, suits func(*catalog.Object) bool) *catalog.Object {
	if !scan.Relation.Stored() || !logical.ColumnsOf(e).SubsetOf(logical.SetOf(scan.Columns...)) {
		return nil
	}
	ofRow := map[logical.ColumnID]*logical.Expr{}
	for i, id := range scan.Columns {
		ofRow[id] = &logical.Expr{Op: logical.OpColumn, Type: q.Column(id).Type, Column: logical.ColumnID(scan.Ordinals[i])}
	}
	e = e.Substitute(ofRow).Bare()
	for _, index := range q.Catalog.Indexes(scan.Relation.ID) {
		if methodOf(index) != nil && suits(index) && indexKey(index)[0].Equal(e) {
			return index
		}
	}
	return nil
}
