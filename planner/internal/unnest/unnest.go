package unnest

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/frontier"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// maxCopies bounds the operators that are copied, which nesting can multiply.
const maxCopies = 50_000

// unnester rewrites one query. It keeps the first error.
type unnester struct {
	q         *logical.Query
	semiJoins bool
	shifts    *frontier.Analysis
	// done has the shared plans and subqueries that hold no subquery any more.
	done               map[*logical.Node]bool
	fallible, volatile *logical.Search
	copies             int
	err                error
}

// Subqueries rewrites q to have no Subquery and no lateral Join. It uses semi
// and anti joins only if asked to.
func Subqueries(q *logical.Query, semiJoins bool) error {
	if !q.HasSubqueries && !q.Maintained {
		return nil
	}
	u := &unnester{q: q, semiJoins: semiJoins, shifts: frontier.New(q), done: map[*logical.Node]bool{}}
	u.volatile = &logical.Search{Test: func(e *logical.Expr) bool {
		return e.Op == logical.OpCall && e.Function.Volatility == functions.Volatile
	}}
	u.fallible = &logical.Search{
		Test: func(e *logical.Expr) bool {
			return e.IsAwaited() || e.CallCanFail() && new(logical.Folder).Fold(e).Op != logical.OpConstant && !u.shifts.Excused(e)
		},
		// A call is paid for, so it too is shown no row that the query as written would not show it.
		Leaf: func(node logical.Node) bool {
			_, awaits := node.(*logical.Await)
			return awaits
		},
		// All the readers of such a plan must see one computation of it.
		Skip: func(shared *logical.Shared) bool { return u.volatile.In(shared.Root) },
	}
	if u.once(&q.Root); u.err == nil {
		u.numberRounds(q.Root, map[*logical.Shared]bool{})
	}
	return u.err
}

func (u *unnester) fail(err error) {
	if u.err == nil {
		u.err = err
	}
}

func (u *unnester) refuseVolatile(place string) {
	u.fail(sqlerr.Unsupported("a volatile function, such as random(), %s", place).
		WithHint("Compute the value in a subquery in FROM, and use its column."))
}

// once unnests a plan that may be reached several times.
func (u *unnester) once(root *logical.Node) {
	if !u.done[root] {
		u.done[root] = true
		*root = u.node(*root)
	}
}

// node returns the equivalent of a plan, perhaps with further columns.
func (u *unnester) node(node logical.Node) logical.Node {
	if u.q.Maintained {
		logical.RewriteExpressions(node, u.findThresholds)
	}
	if filter, ok := node.(*logical.Filter); ok {
		filter.Conditions = slices.DeleteFunc(slices.Clone(filter.Conditions), func(e *logical.Expr) bool {
			return sink(e, filter.Input) || sinkTimeFilter(e, filter.Input)
		})
	}
	if join, ok := node.(*logical.Join); ok && join.Kind == plan.Inner {
		join.Conditions = slices.DeleteFunc(slices.Clone(join.Conditions), func(e *logical.Expr) bool { return sinkTimeFilter(e, join) })
	}
	if join, ok := node.(*logical.Join); ok && u.q.Maintained {
		u.hoistFromLateral(join)
	}
	if logical.RewriteInputs(node, u.node); u.err != nil {
		return node
	}
	switch n := node.(type) {
	case *logical.Ref:
		u.once(&n.Shared.Root)
	case *logical.Join:
		if len(n.Lateral) > 0 && n.Kind == plan.Inner && isRowwise(n.Right) {
			return u.filter(u.graft(n.Right, n.Left, n.Lateral), n.Conditions)
		}
		if len(n.Lateral) > 0 {
			u.lateral(n)
		}
	}
	if !slices.ContainsFunc(logical.Expressions(node), (*logical.Expr).HasSubquery) {
		return node
	}
	switch n := node.(type) {
	case *logical.Values:
		return logical.RewriteInputs(u.separateRows(n, (*logical.Expr).HasSubquery), u.node)
	case *logical.Filter:
		return u.filter(n.Input, n.Conditions)
	case *logical.Project:
		rows := &outerRows{unnester: u, node: n.Input}
		for i, item := range n.Items {
			n.Items[i].Expr = rows.expr(item.Expr, nil)
		}
		n.Input = rows.node
	case *logical.Join:
		return u.join(n)
	}
	return node
}

// filter applies the harmless conditions first, so that subqueries see fewer
// rows and the joins beneath them get their keys, and then the others in order.
func (u *unnester) filter(input logical.Node, conditions []*logical.Expr) logical.Node {
	var others, harmless []*logical.Expr
	for _, e := range conditions {
		if e.Harmless() {
			harmless = append(harmless, e)
		} else {
			others = append(others, e)
		}
	}
	rows := &outerRows{unnester: u, node: logical.Filtered(input, harmless)}
	for _, e := range others {
		if !u.semiJoins || !rows.semiJoin(e) {
			e = rows.expr(e, nil)
			rows.node = &logical.Filter{Input: rows.node, Conditions: []*logical.Expr{e}}
		}
	}
	return rows.node
}

// separateRows returns a list of values as a union, in which each row with an
// expression that passes the test is a Project of its own.
func (u *unnester) separateRows(n *logical.Values, test func(*logical.Expr) bool) *logical.Union {
	union, rest := &logical.Union{Columns: n.Columns}, &logical.Values{Columns: u.fresh(n.Columns)}
	for _, row := range n.Rows {
		if !slices.ContainsFunc(row, test) {
			rest.Rows = append(rest.Rows, row)
			continue
		}
		project := &logical.Project{Input: logical.OneRow()}
		for i, id := range u.fresh(n.Columns) {
			project.Items = append(project.Items, logical.Item{ID: id, Expr: row[i]})
		}
		union.Parts = append(union.Parts, logical.Part{Input: project, Sources: project.Output()})
	}
	if len(rest.Rows) > 0 {
		union.Parts = append(union.Parts, logical.Part{Input: rest, Sources: rest.Columns})
	}
	return union
}

// fresh returns new columns that are described as the given ones are.
func (u *unnester) fresh(ids []logical.ColumnID) []logical.ColumnID {
	result := make([]logical.ColumnID, len(ids))
	for i, id := range ids {
		result[i] = u.q.NewColumn(*u.q.Column(id))
	}
	return result
}

// define adds a new column to a projection.
func (u *unnester) define(project *logical.Project, name string, e *logical.Expr) logical.ColumnID {
	id := u.q.NewColumn(logical.Column{Name: name, Type: e.Type})
	project.Items = append(project.Items, logical.Item{ID: id, Expr: e})
	return id
}

// alike returns the join keys that pair two lists of columns, with NULLs equal.
func alike(left, right []logical.ColumnID) (keys []logical.JoinKey) {
	for i := range left {
		keys = append(keys, logical.JoinKey{Left: left[i], Right: right[i], NullsMatch: true})
	}
	return keys
}

func leftJoin(left, right logical.Node, keys []logical.JoinKey) *logical.Join {
	return &logical.Join{Kind: plan.LeftOuter, Left: left, Right: right, Keys: keys}
}
