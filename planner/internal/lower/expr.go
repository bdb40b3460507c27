package lower

import (
	"fmt"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Expr lowers an expression over a row with the given columns, or gives nil for nil.
func (l *Lowerer) Expr(e *logical.Expr, layout []logical.ColumnID) plan.Expr {
	if e == nil {
		return nil
	}
	if call := repeatedVolatile(e); call != nil && l.Err == nil {
		l.Err = sqlerr.Unsupported("comparing one value of %s() several times in this place", call.Function.Name).
			WithHint("Compute the value in a subquery in FROM, and compare its column.")
	}
	return l.expr(e, layout)
}

// Exprs is Expr for a list.
func (l *Lowerer) Exprs(exprs []*logical.Expr, layout []logical.ColumnID) []plan.Expr {
	return lowerEach(exprs, layout, l.Expr)
}

func lowerEach(exprs []*logical.Expr, layout []logical.ColumnID, lower func(*logical.Expr, []logical.ColumnID) plan.Expr) []plan.Expr {
	if len(exprs) == 0 {
		return nil
	}
	result := make([]plan.Expr, len(exprs))
	for i, e := range exprs {
		result[i] = lower(e, layout)
	}
	return result
}

func (l *Lowerer) rows(rows [][]*logical.Expr) [][]plan.Expr {
	result := make([][]plan.Expr, len(rows))
	for i, row := range rows {
		result[i] = l.Exprs(row, nil)
	}
	return result
}

// repeatedVolatile returns a volatile call that occurs twice in e, or nil.
func repeatedVolatile(e *logical.Expr) (repeated *logical.Expr) {
	var seen map[*logical.Expr]bool
	e.Any(func(part *logical.Expr) bool {
		if part.Op != logical.OpCall || part.Function.Volatility != functions.Volatile {
			return false
		}
		if seen[part] {
			repeated = part
		} else if seen == nil {
			seen = map[*logical.Expr]bool{}
		}
		seen[part] = true
		return repeated != nil
	})
	return repeated
}

func (l *Lowerer) expr(e *logical.Expr, layout []logical.ColumnID) plan.Expr {
	args := lowerEach(e.Args, layout, l.expr)
	switch e.Op {
	case logical.OpColumn:
		return &plan.Column{Index: position(layout, e.Column), Type: e.Type}
	case logical.OpConstant:
		return &plan.Constant{Value: e.Value, Type: e.Type}
	case logical.OpParameter:
		return &plan.Parameter{Index: e.Parameter, Type: l.Parameters[e.Parameter]}
	case logical.OpCall:
		if l.Query.Maintained && logical.TellsTime(e.Function) && l.Err == nil {
			l.Err = sqlerr.Unsupported("this use of %s() in a query that follows changes", e.Function.Name).At(e.Position).
				WithDetail("Every row would change on every tick of the clock.").
				WithHint("Put it on one side of a comparison and the row's columns on the other, as in ts + keep > now() - interval '1 hour', " +
					"or call it in the query that reads the result.")
		}
		return &plan.Call{Function: e.Function, Args: args, Type: e.Type}
	case logical.OpRelabel:
		return args[0]
	case logical.OpAnd:
		return &plan.And{Terms: args}
	case logical.OpOr:
		return &plan.Or{Terms: args}
	case logical.OpNot:
		return &plan.Not{Arg: args[0]}
	case logical.OpIsNull:
		return &plan.IsNull{Arg: args[0]}
	case logical.OpIn:
		return &plan.In{Arg: args[0], Values: e.Values}
	case logical.OpCoalesce:
		return &plan.Coalesce{Args: args, Type: e.Type}
	case logical.OpCase:
		result := &plan.Case{Else: args[len(args)-1], Type: e.Type}
		for i := 0; i+1 < len(args); i += 2 {
			result.Branches = append(result.Branches, plan.Branch{When: args[i], Then: args[i+1]})
		}
		return result
	}
	panic(fmt.Sprintf("cannot lower expression of form %d", e.Op))
}
