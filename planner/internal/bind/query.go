package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Relation is a bound query.
type Relation struct {
	Node logical.Node
	// Each of Columns reads one column of Node, except that a literal or
	// parameter stands for itself until its type is settled.
	Columns []Column
	// Order is that in which a client expects the rows. Node has its columns.
	Order []logical.SortKey
	// Offset and Limit may be nil. They are not yet applied to Node.
	Offset, Limit *logical.Expr
	withTies      bool
	// arrival is described in arrival.go. Node has its columns.
	arrival []logical.SortKey
	// parts counts those of a UNION ALL, which its first column of arrival numbers.
	parts int64
	// positions has the place of each column in the text, or is empty.
	positions []int
}

// IDs returns the column of Node behind each of Columns.
func (r *Relation) IDs() []logical.ColumnID {
	ids := make([]logical.ColumnID, len(r.Columns))
	for i, column := range r.Columns {
		ids[i] = column.Expr.Column
	}
	return ids
}

// Describe returns the name and type of each column.
func (r *Relation) Describe() []types.Column {
	columns := make([]types.Column, len(r.Columns))
	for i, column := range r.Columns {
		columns[i] = types.Column{Name: column.Name, Type: column.Expr.Type}
	}
	return columns
}

func (r *Relation) position(column int) int {
	if column < len(r.positions) {
		return r.positions[column]
	}
	return 0
}

func noRelation() *Relation { return &Relation{Node: logical.OneRow()} }

// TopLevel binds a query whose order, and any offset and limit left in the
// result, the caller will apply.
func (b *Binder) TopLevel(q *ast.Query) *Relation {
	r := b.query(q)
	if r.limitNeedsPlan() {
		r = b.limited(r)
	}
	return b.settled(r)
}

// Nested binds a query with its offset and limit as part of the plan.
func (b *Binder) Nested(q *ast.Query) *Relation { return b.settled(b.limited(b.query(q))) }

func (b *Binder) query(q *ast.Query) *Relation {
	if b.nesting++; b.nesting > maxNesting || b.Plan.ColumnCount() > maxColumnIDs {
		b.tooComplex(0, "its subqueries and views come to too much")
	}
	defer func(ctes *cte, lateral *frame) { b.ctes, b.lateral, b.nesting = ctes, lateral, b.nesting-1 }(b.ctes, b.lateral)
	b.lateral = b.outer
	if b.with(q.With); b.err != nil {
		return noRelation()
	}
	var r *Relation
	visible := &scope{}
	switch body := q.Body.(type) {
	case *ast.Select:
		from := b.fromClause(body.From)
		r, visible = b.selectBlock(body, from, q.OrderBy), from.scope
	case *ast.Values:
		r = b.sorted(b.values(body), q.OrderBy, true)
	case *ast.SetOperation:
		r = b.sorted(b.setOperation(body), q.OrderBy, false)
		b.trace.noteResults(q, r)
	}
	r.Offset, r.Limit = b.rowCount(visible, q.Offset, "OFFSET"), b.rowCount(visible, q.Limit, "LIMIT")
	r.withTies = q.WithTies
	return r
}

// sorted applies ORDER BY to the result of VALUES or of a set operation.
func (b *Binder) sorted(r *Relation, keys []ast.SortKey, allowExpressions bool) *Relation {
	if len(keys) == 0 || b.err != nil {
		return r
	}
	s := &block{scope: &scope{columns: r.Columns}, targets: slices.Clone(r.Columns), positions: r.positions}
	order := b.orderBy(s, context{scope: s.scope, clause: "ORDER BY"}, keys)
	for _, key := range order {
		if key.index >= len(r.Columns) && !allowExpressions {
			b.Fail(start(key.Expr), sqlerr.New(sqlerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
				WithDetail("Only result column names can be used, not expressions or functions.").
				WithHint("Add the expression/function to every SELECT, or move the UNION into a FROM clause."))
		}
	}
	return b.project(s, fromItem{node: r.Node, arrival: r.arrival}, order)
}

// settled makes each column one of the node's, and text if it still has no type.
func (b *Binder) settled(r *Relation) *Relation {
	var project *logical.Project
	for i, column := range r.Columns {
		if column.Expr.Op == logical.OpColumn {
			continue
		}
		if project == nil {
			project = b.Plan.Keep(r.Node, r.Node.Output())
			r.Node = project
		}
		r.Columns[i].Expr = b.Plan.Read(b.Plan.Compute(project, column.Name, b.typed(column.Expr)))
	}
	return r
}

// withValues puts in the value of each parameter. Until that is known, 1 stands in.
func (b *Binder) withValues(e *logical.Expr) *logical.Expr {
	if e.Op != logical.OpParameter {
		return e.MapArgs(b.withValues)
	}
	if b.NeedsValues = true; b.Values != nil {
		return logical.Constant(e.Type, b.Values[e.Parameter])
	}
	if one, err := types.ParseValue(e.Type, "1", b.zone); err == nil {
		return logical.Constant(e.Type, one)
	}
	return e
}

// Constant computes e now. If it is not constant, the construct is refused.
func (b *Binder) Constant(e *logical.Expr, position int, construct string) types.Value {
	if b.err != nil {
		return types.Null
	}
	folder := logical.Folder{Zone: b.zone}
	switch e = folder.Fold(b.withValues(e)); {
	case e.Op == logical.OpConstant:
		return e.Value
	case folder.Err != nil:
		b.Fail(0, folder.Err)
	default:
		b.Fail(position, sqlerr.Unsupported("%s", construct).WithHint("Use a constant."))
	}
	return types.Null
}
