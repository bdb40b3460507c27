package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (b *Binder) checkWidth(s subquery, width int) bool {
	if len(s.Columns) < width {
		b.Failf(s.written.Position(), sqlerr.SyntaxError, "subquery has too few columns")
	} else if len(s.Columns) > width {
		b.Failf(s.written.Position(), sqlerr.SyntaxError, "subquery has too many columns")
	}
	return b.err == nil
}

// operation binds an infix operator, which may compare a row with a subquery's one row.
func (b *Binder) operation(c context, n *ast.Operator) *logical.Expr {
	left := b.comparand(c, n.Left, 1)
	written, isSubquery := n.Right.(*ast.ScalarSubquery)
	if !left.isRow || !isSubquery {
		return b.compare(n.Symbol, n.Position(), left, b.comparand(c, n.Right, 1))
	}
	s := b.subquery(c, written, written.Query)
	if !b.checkWidth(s, len(left.fields)) {
		return placeholder()
	}
	project := &logical.Project{Input: s.Node}
	row := b.buildRow(s.Columns)
	s.Node = project
	var fields []*logical.Expr
	for _, field := range b.fieldsOf(s.expression(logical.Subquery{Kind: logical.Scalar, Result: b.Plan.Compute(project, "", row)}, row.Type)) {
		fields = append(fields, field.Expr)
	}
	return b.compareRows(n.Symbol, n.Position(), left.fields, fields)
}

// quantifiedRow binds ANY or ALL over rows as a search for one that decides it and,
// failing that, for one that leaves it unknown. Only a NULL can do so, which keeps
// the second search to few pairs.
func (b *Binder) quantifiedRow(n *ast.Quantified, operand []*logical.Expr, s subquery) *logical.Expr {
	if !b.checkWidth(s, len(operand)) {
		return placeholder()
	}
	if s.volatile {
		return b.Fail(n.Position(), sqlerr.Unsupported("a volatile function in a subquery that is compared with a row"))
	}
	symbol, negated := n.Symbol, n.All
	if opposite, compares := oppositeComparisons[symbol]; compares && negated {
		symbol, negated = opposite, false
	}
	for i, field := range operand {
		if field.Op != logical.OpConstant && field.Op != logical.OpParameter {
			operand[i] = b.outerValue(s.frame, field, n.Position())
		}
	}
	shared := &logical.Shared{Root: s.Node}
	exists := func(conditions func(test *logical.Expr, fields []*logical.Expr) []*logical.Expr) *logical.Expr {
		rows := b.reread(shared)
		var fields []*logical.Expr
		for _, id := range rows.all(s.IDs()...) {
			fields = append(fields, b.Plan.Read(id))
		}
		test := negatedIf(negated, b.compareRows(symbol, n.Position(), slices.Clone(operand), fields))
		s.Relation, s.part = &Relation{Node: logical.Filtered(rows.node, conditions(test, fields)), Columns: s.Columns}, s.part+1
		return s.expression(logical.Subquery{Kind: logical.Exists}, types.Of(types.Bool))
	}
	undecided := func(test *logical.Expr, fields []*logical.Expr) []*logical.Expr {
		anyNull := logical.Predicate(logical.OpOr)
		for _, field := range fields {
			anyNull.Args = append(anyNull.Args, logical.Predicate(logical.OpIsNull, b.typed(field)))
		}
		return []*logical.Expr{anyNull, logical.Predicate(logical.OpIsNull, test)}
	}
	decided := exists(func(test *logical.Expr, _ []*logical.Expr) []*logical.Expr { return test.Conjuncts() })
	unknown := logical.Predicate(logical.OpOr, exists(undecided),
		exists(func(test *logical.Expr, _ []*logical.Expr) []*logical.Expr { return undecided(test, operand) }))
	return negatedIf(n.All, logical.Predicate(logical.OpOr, decided, logical.Predicate(logical.OpAnd, unknown, logical.Constant(decided.Type, types.Null))))
}

// asFilter drops from a condition an alternative that is never true.
func asFilter(e *logical.Expr) *logical.Expr {
	if e.Op == logical.OpOr && len(e.Args) == 2 && e.Args[1].Op == logical.OpAnd && e.Args[1].HasSubquery() && slices.ContainsFunc(e.Args[1].Args, (*logical.Expr).IsNull) {
		return e.Args[0]
	}
	return e
}

// arraySubquery binds ARRAY(query), whose elements are in the query's order.
func (b *Binder) arraySubquery(c context, n *ast.ArraySubquery) *logical.Expr {
	s := b.subquery(c, n, n.Query)
	if b.err != nil || len(s.Columns) != 1 {
		return b.Failf(n.Position(), sqlerr.SyntaxError, "subquery must return only one column")
	}
	value := s.Columns[0].Expr
	list := b.function("array_agg", n.Position(), []*logical.Expr{value})
	call := logical.OrderedCall{ID: b.Plan.NewColumn(logical.Column{Name: "array", Type: list.Type}), Args: []logical.ColumnID{value.Column}}
	call.Fold = list.Function
	s.Node = &logical.OrderedReduce{Input: s.Node, Order: slices.Concat(s.Order, s.arrival), Calls: []logical.OrderedCall{call}}
	empty := b.assume(logical.Constant(types.Type{}, types.Value{Bytes: "{}"}), list.Type)
	found := s.expression(logical.Subquery{Kind: logical.Scalar, Result: call.ID}, list.Type)
	return &logical.Expr{Op: logical.OpCoalesce, Type: list.Type, Args: []*logical.Expr{found, empty}}
}
