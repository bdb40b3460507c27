package bind

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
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

// TopLevel binds a query whose order, offset and limit the caller will apply.
func (b *Binder) TopLevel(q *ast.Query) *Relation { return b.settled(b.query(q)) }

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
	if q.WithTies || len(q.With) > 0 && q.With[0].Recursive {
		b.Fail(0, sqlerr.Unsupported("WITH TIES or WITH RECURSIVE"))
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
	}
	r.Offset, r.Limit = b.rowCount(visible, q.Offset, "OFFSET"), b.rowCount(visible, q.Limit, "LIMIT")
	return r
}

// RowCount binds a bigint that reads no column, or gives nil for nil.
func (b *Binder) RowCount(e ast.Expr, clause string) *logical.Expr {
	return b.rowCount(&scope{}, e, clause)
}

func (b *Binder) rowCount(visible *scope, e ast.Expr, clause string) *logical.Expr {
	if e == nil {
		return nil
	}
	count := b.argument(context{scope: visible, clause: clause}, e, types.Int8, clause)
	b.refuseSubquery(count, clause)
	count.Walk(func(part *logical.Expr) {
		if part.Op == logical.OpColumn {
			b.Failf(part.Position, sqlerr.InvalidColumnReference, "argument of %s must not contain variables", clause)
		}
	})
	return placed(count, start(e))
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
	return b.project(s, r.Node, order, nil)
}

// settled makes text of the columns that still have no type.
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

// limited moves the offset and limit into the plan.
func (b *Binder) limited(r *Relation) *Relation {
	offset := b.constantCount(r.Offset, 0, "OFFSET", sqlerr.InvalidRowCountInOffset)
	limit := b.constantCount(r.Limit, plan.NoLimit, "LIMIT", sqlerr.InvalidRowCountInLimit)
	if offset != 0 || limit != plan.NoLimit {
		r.Node = &logical.TopK{Input: r.Node, Order: r.Order, Offset: offset, Limit: limit}
	}
	r.Offset, r.Limit = nil, nil
	return r
}

func (b *Binder) constantCount(e *logical.Expr, absent int64, clause string, negative sqlerr.Code) int64 {
	if e == nil || b.err != nil {
		return absent
	}
	value := b.Constant(e, e.Position, "a variable "+clause+" in a subquery or view")
	if value.Null {
		return absent
	}
	if value.Word < 0 {
		b.Failf(0, negative, "%s must not be negative", clause)
	}
	return value.Word
}

// Constant computes e now. If it is not constant, the construct is refused.
func (b *Binder) Constant(e *logical.Expr, position int, construct string) types.Value {
	if b.err != nil {
		return types.Null
	}
	folder := logical.Folder{Zone: b.zone}
	switch e = folder.Fold(e); {
	case e.Op == logical.OpConstant:
		return e.Value
	case folder.Err != nil:
		b.Fail(0, folder.Err)
	default:
		b.Fail(position, sqlerr.Unsupported("%s", construct).WithHint("Use a constant."))
	}
	return types.Null
}
