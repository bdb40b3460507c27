package bind

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// RowCount binds a bigint that reads no column, or gives nil for nil.
func (b *Binder) RowCount(e ast.Expr, clause string) *logical.Expr {
	count := b.rowCount(&scope{}, e, clause)
	if count != nil {
		b.refuseSubquery(count, clause)
	}
	return count
}

func (b *Binder) rowCount(visible *scope, e ast.Expr, clause string) *logical.Expr {
	if e == nil {
		return nil
	}
	count := b.argument(context{scope: visible, clause: clause}, e, types.Int8, clause)
	count.Walk(func(part *logical.Expr) {
		if part.Op == logical.OpColumn {
			b.Failf(part.Position, sqlerr.InvalidColumnReference, "argument of %s must not contain variables", clause)
		}
	})
	return placed(count, start(e))
}

// limitNeedsPlan reports whether a client's reader could not apply the offset and limit.
func (r *Relation) limitNeedsPlan() bool {
	return r.withTies || r.Offset != nil && r.Offset.HasSubquery() || r.Limit != nil && r.Limit.HasSubquery()
}

var (
	errNegativeOffset = sqlerr.New(sqlerr.InvalidRowCountInOffset, "OFFSET must not be negative")
	errNegativeLimit  = sqlerr.New(sqlerr.InvalidRowCountInLimit, "LIMIT must not be negative")
)

// countOf returns a function that passes on a row count, and fails for a negative one.
func countOf(name string, negative error) *functions.Function {
	return functions.Internal(&functions.Function{Name: name, Args: []types.Kind{types.Int8}, Result: types.Int8, Kernel: func(c *functions.Call) {
		for _, row := range c.Rows {
			if c.Out.Words[row] = min(c.Args[0].Words[row], plan.MaxOffset); c.Out.Words[row] < 0 {
				c.Fail(row, negative)
			}
		}
	}})
}

var checkOffset, checkLimit = countOf("offset", errNegativeOffset), countOf("limit", errNegativeLimit)

// limited moves the offset and limit into the plan.
func (b *Binder) limited(r *Relation) *Relation {
	if r.Offset == nil && r.Limit == nil || b.err != nil {
		return r
	}
	folder := logical.Folder{Zone: b.zone}
	count := func(e *logical.Expr, check *functions.Function, absent int64) *logical.Expr {
		otherwise := logical.Constant(bigint, types.Value{Word: absent})
		if e == nil {
			return otherwise
		}
		if e.Volatile() {
			b.Fail(e.Position, sqlerr.Unsupported("a volatile function in the LIMIT or OFFSET of a subquery"))
		}
		return folder.Fold(&logical.Expr{Op: logical.OpCoalesce, Type: bigint, Args: []*logical.Expr{logical.Call(check, e), otherwise}})
	}
	offset, limit := count(r.Offset, checkOffset, 0), count(r.Limit, checkLimit, plan.MaxOffset)
	top := &logical.TopK{Input: r.Node, Order: r.Order, Offset: offset.Value.Word, Limit: limit.Value.Word}
	if !r.withTies {
		top.Order = slices.Concat(r.Order, b.WrittenOrder(r))
	}
	switch {
	case folder.Err != nil:
		b.Fail(0, folder.Err)
	case offset.Op != logical.OpConstant || limit.Op != logical.OpConstant:
		r.Node = b.numbered(r, offset, limit)
	case top.Limit < plan.MaxOffset:
		r.Node, top.WithTies = top, r.withTies && top.Limit > 0
	case top.Offset > 0:
		r.Node, top.Limit = top, plan.NoLimit
	}
	r.Offset, r.Limit, r.withTies = nil, nil, false
	return r
}

// numbered applies an offset and a limit that are not constant, by numbering the rows.
func (b *Binder) numbered(r *Relation, offset, limit *logical.Expr) logical.Node {
	window := &logical.Window{Input: r.Node, Order: r.Order, Ties: r.arrival}
	number := func(function plan.WindowFunc) *logical.Expr {
		id := b.Plan.NewColumn(logical.Column{Name: "row", Type: bigint})
		window.Calls = append(window.Calls, logical.WindowCall{ID: id, WindowFunction: plan.WindowFunction{Func: function}})
		return b.Plan.Read(id)
	}
	row := number(plan.RowNumber)
	conditions := []*logical.Expr{logical.Compare(">", row, offset)}
	if r.withTies {
		row, conditions = number(plan.Rank), append(conditions, logical.Compare(">", limit, logical.Constant(bigint, types.Value{})))
	}
	conditions = append(conditions, logical.Compare("<=", row, b.operator("+", 0, offset, limit)))
	return b.Plan.Keep(logical.Filtered(window, conditions), r.Node.Output())
}
