package explain

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Expr returns an expression much as SQL spells it, given the names of the input's columns.
func (p *Printer) Expr(e plan.Expr, names []string) string {
	list := func(exprs []plan.Expr, separator string, format func(plan.Expr, []string) string) string {
		return abridged(exprs, separator, func(e plan.Expr) string { return format(e, names) })
	}
	switch n := e.(type) {
	case *plan.Column:
		return names[n.Index]
	case *plan.Constant:
		return p.value(n.Type, n.Value)
	case *plan.Parameter:
		return "$" + strconv.Itoa(n.Index+1)
	case *plan.Call:
		switch name := n.Function.Name; {
		case isCast(n):
			return p.operand(n.Args[0], names) + "::" + n.Type.String()
		case !isOperator(n):
			return name + "(" + list(n.Args, ", ", p.Expr) + ")"
		case len(n.Args) == 1:
			return name + p.operand(n.Args[0], names)
		default:
			return list(n.Args, " "+name+" ", p.operand)
		}
	case *plan.And:
		return list(n.Terms, " AND ", p.term)
	case *plan.Or:
		return list(n.Terms, " OR ", p.term)
	case *plan.Not:
		if test, ok := n.Arg.(*plan.IsNull); ok {
			return p.operand(test.Arg, names) + " IS NOT NULL"
		}
		return "NOT " + p.operand(n.Arg, names)
	case *plan.IsNull:
		return p.operand(n.Arg, names) + " IS NULL"
	case *plan.In:
		values := abridged(n.Values, ", ", func(value types.Value) string { return p.value(n.Arg.ResultType(), value) })
		return p.operand(n.Arg, names) + " IN (" + values + ")"
	case *plan.Case:
		branches := abridged(n.Branches, " ", func(branch plan.Branch) string {
			return "WHEN " + p.Expr(branch.When, names) + " THEN " + p.Expr(branch.Then, names)
		})
		if otherwise, ok := n.Else.(*plan.Constant); !ok || !otherwise.Value.Null {
			branches += " ELSE " + p.Expr(n.Else, names)
		}
		return "CASE " + branches + " END"
	case *plan.Coalesce:
		return "coalesce(" + list(n.Args, ", ", p.Expr) + ")"
	}
	return fmt.Sprintf("%T", e)
}

func isCast(call *plan.Call) bool {
	return len(call.Args) == 1 && call.Function.Name == call.Type.Kind.ShortName()
}

func isOperator(call *plan.Call) bool { return !unicode.IsLetter(rune(call.Function.Name[0])) }

// operand puts parentheses around an expression that has an operator at its top.
func (p *Printer) operand(e plan.Expr, names []string) string {
	switch n := e.(type) {
	case *plan.Column, *plan.Constant, *plan.Parameter, *plan.Case, *plan.Coalesce:
		return p.Expr(e, names)
	case *plan.Call:
		if !isOperator(n) {
			return p.Expr(e, names)
		}
	}
	return "(" + p.Expr(e, names) + ")"
}

// term is operand for a term of AND or OR.
func (p *Printer) term(e plan.Expr, names []string) string {
	switch e.(type) {
	case *plan.And, *plan.Or:
		return p.operand(e, names)
	}
	return p.Expr(e, names)
}

func (p *Printer) value(t types.Type, value types.Value) string {
	switch kind := t.Kind; {
	case value.Null:
		return "NULL"
	case kind == types.Bool:
		return strconv.FormatBool(value.Word != 0)
	case kind.IsInteger(), kind.IsFloat(), kind == types.Numeric:
		return types.FormatValue(t, value, p.zone)
	}
	return "'" + strings.ReplaceAll(types.FormatValue(t, value, p.zone), "'", "''") + "'"
}

func (p *Printer) rows(rows [][]plan.Expr) string {
	return abridged(rows, ", ", func(row []plan.Expr) string {
		return "(" + abridged(row, ", ", func(e plan.Expr) string { return p.Expr(e, nil) }) + ")"
	})
}

// abridged joins the items of a list, and only counts the tail of a long one.
func abridged[T any](items []T, separator string, format func(T) string) string {
	const shown = 20
	var parts []string
	for _, item := range items[:min(len(items), shown)] {
		parts = append(parts, format(item))
	}
	if len(items) > shown {
		parts = append(parts, fmt.Sprintf("… %d more", len(items)-shown))
	}
	return strings.Join(parts, separator)
}
