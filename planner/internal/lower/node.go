package lower

import (
	"fmt"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/frontier"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// Lowerer lowers the parts of one statement. It keeps the first error.
type Lowerer struct {
	Query *logical.Query
	// Parameters has the final type of each parameter.
	Parameters []types.Type
	// Layouts, if not nil, is given the columns of each physical node.
	Layouts map[plan.Node][]logical.ColumnID
	Err     error

	shared  map[*logical.Shared]plan.Node
	working map[*logical.Loop]*plan.Working
	// frozen has the nodes that may have several readers, and so must not change.
	frozen   map[plan.Node]bool
	analysis *frontier.Analysis
}

// Plan returns the physical plan, whose columns are the query's Output.
func (l *Lowerer) Plan() plan.Node { return l.scoring(l.pick(l.Query.Root, l.Query.Output)) }

// note records the columns of a physical node.
func (l *Lowerer) note(node plan.Node, ids []logical.ColumnID) plan.Node {
	if l.Layouts != nil && !l.frozen[node] {
		l.Layouts[node] = ids
	}
	return node
}

func position(layout []logical.ColumnID, id logical.ColumnID) int {
	i := slices.Index(layout, id)
	if i < 0 {
		panic(fmt.Sprintf("column %d is not among %v", id, layout))
	}
	return i
}

func positions(layout, ids []logical.ColumnID) []int {
	result := make([]int, len(ids))
	for i, id := range ids {
		result[i] = position(layout, id)
	}
	return result
}

// node returns a physical node whose columns are those of Output, in order.
func (l *Lowerer) node(node logical.Node) plan.Node {
	output := node.Output()
	lowered := l.operator(node, l.Query.Types(output))
	if l.Query.Maintained {
		l.markForgetting(node, lowered)
	}
	return l.note(lowered, output)
}

func (l *Lowerer) operator(node logical.Node, schema plan.Schema) plan.Node {
	switch n := node.(type) {
	case *logical.Values:
		return &plan.Values{Schema: schema, Rows: l.rows(n.Rows)}
	case *logical.Scan:
		if n.Ranking != nil {
			return l.search(n, schema)
		}
		if n.Index == nil {
			return &plan.Scan{Schema: schema, Relation: plan.ID(n.Relation.ID), Columns: n.Ordinals}
		}
		return &plan.Lookup{Schema: schema, Relation: plan.ID(n.Relation.ID), Index: plan.ID(n.Index.ID), Keys: l.rows(n.Keys), Spreads: n.Spreads, Columns: n.Ordinals}
	case *logical.Ref:
		return l.ref(n)
	case *logical.Filter:
		return l.project(l.Query.Keep(n, n.Output()), schema)
	case *logical.Project:
		return l.project(n, schema)
	case *logical.Join:
		return l.join(n, schema)
	case *logical.Reduce:
		return l.reduce(n, schema)
	case *logical.TopK:
		layout := n.Input.Output()
		return &plan.TopK{Schema: schema, Input: l.node(n.Input), Keys: positions(layout, n.Keys), Order: SortKeys(n.Order, layout), Offset: n.Offset, Limit: n.Limit, WithTies: n.WithTies}
	case *logical.Repeat:
		return &plan.Repeat{Schema: schema, Input: l.node(n.Input), CountColumn: position(n.Input.Output(), n.Count)}
	case *logical.Union:
		return l.union(n, schema)
	case *logical.Window:
		return l.window(n, schema)
	case *logical.OrderedReduce:
		return l.orderedReduce(n, schema)
	case *logical.Threshold:
		return l.threshold(n, schema)
	case *logical.AsOfJoin:
		return l.asOfJoin(n, schema)
	case *logical.NearestJoin:
		return l.nearestJoin(n, schema)
	case *logical.Await:
		return &plan.Await{Schema: schema, Input: l.node(n.Input), Request: position(n.Input.Output(), n.Request), Results: plan.ID(n.Function.ID)}
	case *logical.Sessions:
		return l.sessions(n, schema)
	case *logical.Generate:
		return l.generate(n, schema)
	case *logical.Recursion:
		return l.recursion(n, schema)
	case *logical.Working:
		return l.working[n.Loop]
	case *logical.Clock:
		return &plan.Scan{Schema: schema, Relation: plan.ClockID, Columns: []int{0}}
	}
	panic(fmt.Sprintf("cannot lower %T", node))
}

// SortKeys returns an order by positions in layout.
func SortKeys(order []logical.SortKey, layout []logical.ColumnID) (keys []plan.SortKey) {
	for _, key := range order {
		keys = append(keys, plan.SortKey{Column: position(layout, key.Column), Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return keys
}

func (l *Lowerer) ref(n *logical.Ref) plan.Node {
	if l.shared == nil {
		l.shared, l.frozen = map[*logical.Shared]plan.Node{}, map[plan.Node]bool{}
	}
	if l.shared[n.Shared] == nil {
		node := l.node(n.Shared.Root)
		l.shared[n.Shared], l.frozen[node] = node, true
	}
	return l.narrow(l.shared[n.Shared], positions(n.Shared.Root.Output(), n.Sources))
}

func (l *Lowerer) join(n *logical.Join, schema plan.Schema) plan.Node {
	join := &plan.Join{Schema: schema, Kind: n.Kind, Left: l.node(n.Left), Right: l.node(n.Right)}
	left, right := n.Left.Output(), n.Right.Output()
	join.Keys, join.Filters = joinKeys(n.Keys, left, right), l.Exprs(n.Conditions, slices.Concat(left, right))
	for _, r := range n.Ranges {
		join.Ranges = append(join.Ranges, plan.JoinRange{Left: l.Expr(r.Left, left), Right: l.Expr(r.Right, right), Inequality: r.Inequality})
	}
	for i := range schema {
		join.Outputs = append(join.Outputs, i)
	}
	return join
}

func joinKeys(keys []logical.JoinKey, left, right []logical.ColumnID) (lowered []plan.JoinKey) {
	for _, key := range keys {
		lowered = append(lowered, plan.JoinKey{Left: position(left, key.Left), Right: position(right, key.Right), NullsMatch: key.NullsMatch})
	}
	return lowered
}

func (l *Lowerer) reduce(n *logical.Reduce, schema plan.Schema) plan.Node {
	if len(schema) == 0 {
		return &plan.Values{Rows: [][]plan.Expr{nil}}
	}
	layout := n.Input.Output()
	return &plan.Reduce{Schema: schema, Input: l.node(n.Input), Keys: positions(layout, n.Keys), Aggregates: aggregates(n.Aggregates, layout)}
}

func aggregates(calls []logical.Aggregate, layout []logical.ColumnID) (lowered []plan.Aggregate) {
	for _, a := range calls {
		aggregate := plan.Aggregate{Func: a.Func}
		if a.Func != plan.CountRows {
			aggregate.Column = position(layout, a.Arg)
		}
		lowered = append(lowered, aggregate)
	}
	return lowered
}

func (l *Lowerer) union(n *logical.Union, schema plan.Schema) plan.Node {
	union := &plan.Union{Schema: schema}
	for _, part := range n.Parts {
		input := l.pick(part.Input, part.Sources)
		if inner, ok := input.(*plan.Union); ok && !l.frozen[inner] {
			union.Parts = append(union.Parts, inner.Parts...)
		} else {
			union.Parts = append(union.Parts, input)
		}
	}
	return union
}

func (l *Lowerer) generate(n *logical.Generate, schema plan.Schema) plan.Node {
	generate := &plan.Generate{Schema: schema, Input: l.node(n.Input)}
	for _, set := range n.Sets {
		generate.Sets = append(generate.Sets, plan.SetCall{Function: set.Function, Args: positions(n.Input.Output(), set.Args)})
	}
	return generate
}

func (l *Lowerer) recursion(n *logical.Recursion, schema plan.Schema) plan.Node {
	if l.working == nil {
		l.working = map[*logical.Loop]*plan.Working{}
	}
	l.working[n.Loop] = &plan.Working{Schema: schema}
	return &plan.Recursion{
		Schema: schema, Base: l.pick(n.Base.Input, n.Base.Sources), Step: l.pick(n.Step.Input, n.Step.Sources),
		Working: l.working[n.Loop], Distinct: n.Loop.Distinct, Rounds: n.Rounds, Limit: n.Loop.Limit,
	}
}
