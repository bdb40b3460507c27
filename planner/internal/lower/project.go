package lower

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// project lowers a projection, and a filter under it, as one Map or as none.
func (l *Lowerer) project(n *logical.Project, schema plan.Schema) plan.Node {
	input := n.Input
	var filters []*logical.Expr
	if filter, ok := input.(*logical.Filter); ok {
		input, filters = filter.Input, filter.Conditions
	}
	outputs := make([]*logical.Expr, len(n.Items))
	var sources []logical.ColumnID
	for i, item := range n.Items {
		if outputs[i] = item.Expr; item.Expr.Op == logical.OpColumn && l.Query.Column(item.Expr.Column).Type == schema[i] {
			sources = append(sources, item.Expr.Column)
		}
	}
	if len(filters) == 0 && len(sources) == len(outputs) {
		return l.pick(input, sources)
	}
	input, filters = l.hoistVolatile(input, filters)
	input, outputs = l.hoistVolatile(input, outputs)
	layout := input.Output()
	m := &plan.Map{Schema: schema, Input: l.node(input), Filters: l.Exprs(filters, layout), Outputs: l.Exprs(outputs, layout)}
	interacting := 0
	for _, e := range slices.Concat(filters, outputs) {
		m.Volatile = m.Volatile || e.Volatile()
		e.Walk(func(part *logical.Expr) {
			if part.Op == logical.OpCall && part.Function.Interacts {
				interacting++
			}
		})
	}
	m.RowByRow = interacting > 1
	return m
}

// hoistVolatile computes beforehand each call such as random() that one
// expression uses twice, as CASE does with its operand.
func (l *Lowerer) hoistVolatile(input logical.Node, exprs []*logical.Expr) (logical.Node, []*logical.Expr) {
	for i, e := range exprs {
		for call := repeatedVolatile(e); call != nil && len(call.Args) == 0; call = repeatedVolatile(e) {
			project := l.Query.Keep(input, input.Output())
			e = e.Swap(call, l.Query.Read(l.Query.Compute(project, call.Function.Name, call)))
			input, exprs = project, slices.Clone(exprs)
			exprs[i] = e
		}
	}
	return input, exprs
}

// pick returns a physical node with just the given columns of input.
func (l *Lowerer) pick(input logical.Node, ids []logical.ColumnID) plan.Node {
	return l.note(l.narrow(l.node(input), positions(input.Output(), ids)), ids)
}

// narrow returns a node with the columns of node at the given positions. An
// operator that chooses its own outputs needs no Map for that.
func (l *Lowerer) narrow(node plan.Node, picked []int) plan.Node {
	identity := len(picked) == len(node.Types())
	var seen, repeated logical.ColumnSet
	for i, p := range picked {
		identity = identity && p == i
		if seen.Has(logical.ColumnID(p)) {
			repeated.Add(logical.ColumnID(p))
		}
		seen.Add(logical.ColumnID(p))
	}
	if identity {
		return node
	}
	schema := plan.Schema(elements(node.Types(), picked))
	switch n := node.(type) {
	case *plan.Scan:
		if repeated.Empty() {
			return &plan.Scan{Schema: schema, Relation: n.Relation, Columns: elements(n.Columns, picked)}
		}
	case *plan.Lookup:
		if repeated.Empty() && !l.frozen[n] {
			return &plan.Lookup{Schema: schema, Relation: n.Relation, Index: n.Index, Keys: n.Keys, Spreads: n.Spreads, Columns: elements(n.Columns, picked)}
		}
	case *plan.Join:
		if repeated.Empty() && !l.frozen[n] {
			n.Schema, n.Outputs = schema, elements(n.Outputs, picked)
			return n
		}
	case *plan.Map:
		recomputes := slices.ContainsFunc(picked, func(p int) bool {
			_, plain := n.Outputs[p].(*plan.Column)
			return repeated.Has(logical.ColumnID(p)) && !plain
		})
		if !recomputes && !l.frozen[n] {
			n.Schema, n.Outputs = schema, elements(n.Outputs, picked)
			return n
		}
	}
	outputs := make([]plan.Expr, len(picked))
	for i, p := range picked {
		outputs[i] = &plan.Column{Index: p, Type: schema[i]}
	}
	return &plan.Map{Schema: schema, Input: node, Outputs: outputs}
}

func elements[T any](list []T, picked []int) []T {
	result := make([]T, len(picked))
	for i, p := range picked {
		result[i] = list[p]
	}
	return result
}
