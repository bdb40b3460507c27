package unparse

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// precedence is how tightly the outermost part of an expression binds.
type precedence uint8

const (
	disjunction precedence = iota
	conjunction
	negation
	test
	comparison
	membership
	otherOperator
	additive
	multiplicative
	power
	prefix
	atom
)

var precedences = map[string]precedence{
	"=": comparison, "<>": comparison, "<": comparison, "<=": comparison, ">": comparison, ">=": comparison,
	"+": additive, "-": additive, "*": multiplicative, "/": multiplicative, "%": multiplicative, "^": power,
}

// grouped adds the parentheses that only a pretty form leaves out.
func (p *Printer) grouped(text string) string {
	if p.pretty {
		return text
	}
	return "(" + text + ")"
}

func (p *Printer) expr(e ast.Expr) string { return p.operandText(e, disjunction) }

func (p *Printer) list(exprs []ast.Expr) string { return joined(exprs, ", ", p.expr) }

// operandText writes e where it must bind at least so tightly.
func (p *Printer) operandText(e ast.Expr, least precedence) string {
	e = p.chosen(e)
	text, binds := p.compound(e)
	if _, literal := e.(*ast.Literal); binds < least || binds < atom && !p.pretty && !literal {
		return "(" + text + ")"
	}
	return text
}

// chosen returns what a node of ast/deferred.go stood for, and any other as it is.
func (p *Printer) chosen(e ast.Expr) ast.Expr {
	switch n := e.(type) {
	case *ast.Operand:
		return p.chosen(n.Written)
	case *ast.ByType, *ast.ForColumn, *ast.ColumnOr:
		if chosen := p.trace.Chosen[e]; chosen != nil {
			return p.chosen(chosen)
		}
	}
	return e
}

// compound writes the expressions that have operators, and leaves the others to simple.
func (p *Printer) compound(e ast.Expr) (string, precedence) {
	switch n := e.(type) {
	case *ast.Literal:
		if strings.HasPrefix(n.Text, "-") && n.Kind == ast.NumberLiteral {
			return n.Text, prefix
		}
	case *ast.Operator:
		if n.Left == nil {
			// Only a sign binds more tightly than the infix operators.
			return n.Symbol + " " + p.operandText(n.Right, atom), map[bool]precedence{true: prefix, false: membership}[precedences[n.Symbol] == additive]
		}
		left, binds := p.leftOf(n.Left, n.Symbol)
		return left + p.operandText(n.Right, binds+1), binds
	case *ast.Quantified:
		if n.Symbol == "=" && !n.All {
			return p.operandText(n.Arg, otherOperator) + " IN (" + p.subquery(n.Query) + ")", membership
		}
		left, _ := p.leftOf(n.Arg, n.Symbol)
		return left + quantifier(n.All) + p.subquery(n.Query) + ")", comparison
	case *ast.QuantifiedArray:
		left, _ := p.leftOf(n.Arg, n.Symbol)
		array := p.expr(n.Array)
		if subquery, ok := p.chosen(n.Array).(*ast.ScalarSubquery); ok {
			// In parentheses alone, it would be read as the rows to compare with.
			array = "COALESCE(" + p.expr(subquery) + ")"
		}
		return left + quantifier(n.All) + array + ")", comparison
	case *ast.Logical:
		keyword, binds := " AND ", conjunction
		if n.Or {
			keyword, binds = " OR ", disjunction
		}
		return joined(n.Terms, keyword, func(term ast.Expr) string { return p.operandText(term, binds) }), binds
	case *ast.Not:
		return "NOT " + p.operandText(n.Arg, negation), negation
	case *ast.Is:
		return p.operandText(n.Arg, membership) + " IS " + when(n.Negated, "NOT ") + string(n.Test), test
	case *ast.DistinctFrom:
		return p.operandText(n.Left, membership) + " IS " + when(n.Negated, "NOT ") + "DISTINCT FROM " + p.operandText(n.Right, membership), test
	case *ast.Between:
		return p.operandText(n.Arg, otherOperator) + when(n.Negated, " NOT") + " BETWEEN " + when(n.Symmetric, "SYMMETRIC ") +
			p.operandText(n.Low, otherOperator) + " AND " + p.operandText(n.High, otherOperator), membership
	case *ast.InList:
		return p.operandText(n.Arg, otherOperator) + when(n.Negated, " NOT") + " IN (" + p.list(n.List) + ")", membership
	case *ast.Collate:
		return p.operandText(n.Arg, atom) + " COLLATE " + quote(n.Name), test
	}
	return p.simple(e), atom
}

// leftOf writes an infix operator after its left operand.
func (p *Printer) leftOf(left ast.Expr, symbol string) (string, precedence) {
	binds, known := precedences[symbol]
	if !known {
		binds = otherOperator
	}
	least := binds
	if binds <= otherOperator {
		least = binds + 1
	}
	return p.operandText(left, least) + " " + symbol + " ", binds
}

func quantifier(all bool) string {
	if all {
		return "ALL ("
	}
	return "ANY ("
}

func (p *Printer) simple(e ast.Expr) string {
	switch n := e.(type) {
	case *ast.ColumnRef:
		return p.columnRef(n)
	case *ast.Star:
		if n.Row != nil {
			return "(" + p.expr(n.Row) + ").*"
		}
		return p.wholeRow(p.scope.table(n.Table))
	case *ast.Literal:
		return p.literal(n)
	case *ast.Parameter:
		return "$" + strconv.Itoa(n.Number)
	case *ast.Cast:
		return p.cast(n)
	case *ast.Call:
		return p.call(n)
	case *ast.NamedArgument:
		return quote(n.Name) + " => " + p.expr(n.Arg)
	case *ast.Case:
		return p.caseExpr(n)
	case *ast.Coalesce:
		return "COALESCE(" + p.list(n.Args) + ")"
	case *ast.NullIf:
		return "NULLIF(" + p.expr(n.Left) + ", " + p.expr(n.Right) + ")"
	case *ast.Extreme:
		return map[bool]string{true: "LEAST(", false: "GREATEST("}[n.Least] + p.list(n.Args) + ")"
	case *ast.Grouping:
		return "GROUPING(" + p.list(n.Args) + ")"
	case *ast.Array:
		return "ARRAY[" + p.list(n.Elements) + "]"
	case *ast.Row:
		return "ROW(" + joined(n.Fields, ", ", p.field) + ")"
	case *ast.FieldSelection:
		return "(" + p.expr(n.Arg) + ")." + quote(n.Name)
	case *ast.Subscript:
		return p.subscript(n)
	case *ast.ScalarSubquery:
		return "(" + p.subquery(n.Query) + ")"
	case *ast.ArraySubquery:
		return "ARRAY(" + p.subquery(n.Query) + ")"
	case *ast.Exists:
		return "(EXISTS (" + p.subquery(n.Query) + "))"
	}
	return p.refuse(e)
}

// field writes one of a row's, where a star stands for many.
func (p *Printer) field(e ast.Expr) string {
	if star, ok := e.(*ast.Star); ok && star.Row == nil {
		return joined(p.star(star), ", ", func(c column) string { return c.text })
	}
	return p.expr(e)
}

func bareLiteral(n *ast.Literal) string {
	switch n.Kind {
	case ast.NullLiteral:
		return "NULL"
	case ast.StringLiteral:
		return quoteText(n.Text)
	case ast.BitLiteral:
		return strings.ToUpper(n.Text[:1]) + quoteText(n.Text[1:])
	}
	return n.Text
}

// literal gives a string its type, and writes a time so that no setting changes its meaning.
func (p *Printer) literal(n *ast.Literal) string {
	if relation := p.namer.ByID(p.trace.Objects[n]); relation != nil {
		return quoteText(p.namer.Name(relation)) + "::regclass"
	}
	typed := p.trace.Constants[n]
	if typed == nil || n.Kind != ast.StringLiteral && n.Kind != ast.NullLiteral || typed.Type.Contains(func(t types.Type) bool { return t.Kind == types.Row }) {
		return bareLiteral(n)
	}
	return p.constant(n) + "::" + p.namer.TypeName(typed.Type)
}

// constant is literal without the type.
func (p *Printer) constant(n *ast.Literal) string {
	if typed := p.trace.Constants[n]; typed != nil && n.Kind == ast.StringLiteral {
		return quoteText(types.FormatValue(typed.Type, typed.Value, time.UTC))
	}
	return bareLiteral(n)
}

func (p *Printer) cast(n *ast.Cast) string {
	arg, target := p.chosen(n.Arg), p.typeName(n.Type)
	literal, isLiteral := arg.(*ast.Literal)
	switch _, isArray := arg.(*ast.Array); {
	case n.Try:
		return "try_cast(" + p.expr(arg) + ", " + quoteText(target) + ")"
	case isLiteral && p.trace.Objects[literal] != 0:
		return p.literal(literal)
	case isLiteral && (literal.Kind == ast.StringLiteral || literal.Kind == ast.NullLiteral):
		return p.constant(literal) + "::" + target
	case p.pretty || isArray:
		return p.operandText(arg, atom) + "::" + target
	}
	return "(" + p.expr(arg) + ")::" + target
}

func (p *Printer) typeName(name ast.TypeName) string {
	t := p.binder.Type(name)
	if t.Kind == types.Row || t.Element().Kind == types.Row {
		relation := p.binder.Object(ast.Name{Schema: name.Schema, Name: name.Name})
		return p.namer.Name(p.namer.ByID(relation.ID)) + when(name.Array, "[]")
	}
	return p.namer.TypeName(t)
}

// keywordCalls are written without parentheses.
var keywordCalls = strings.Fields("current_date current_timestamp localtime localtimestamp current_user session_user current_role user current_catalog current_schema")

func (p *Printer) call(n *ast.Call) string {
	name := when(n.Schema == catalog.InformationSchema, n.Schema+".") + quote(n.Name)
	switch function := p.namer.ByID(p.trace.Objects[n]); {
	case function != nil:
		name = p.namer.Name(function)
	case slices.Contains(keywordCalls, n.Name) && len(n.Args) == 0:
		return strings.ToUpper(n.Name)
	case len(n.Args) == 1 && p.bindsType(n):
		return p.cast(&ast.Cast{Arg: n.Args[0], Type: ast.TypeName{Schema: n.Schema, Name: n.Name}})
	}
	args := make([]string, len(n.Args))
	for i, arg := range n.Args {
		args[i] = when(n.Variadic && i == len(args)-1, "VARIADIC ") + p.expr(arg)
	}
	text := name + "(" + when(n.Star, "*") + when(n.Distinct, "DISTINCT ") + strings.Join(args, ", ")
	if len(n.OrderBy) > 0 {
		text += when(n.WithinGroup, ") WITHIN GROUP (") + when(!n.WithinGroup, " ") + p.sortKeys(n.OrderBy)
	}
	if text += ")"; n.Filter != nil {
		text += " FILTER (WHERE " + p.expr(n.Filter) + ")"
	}
	if n.Over != nil {
		text += " OVER " + p.window(n.Over)
	}
	return text
}

// bindsType reports whether a call is named for one of the user's types, and so is a cast.
func (p *Printer) bindsType(n *ast.Call) bool {
	return !functions.Exists(n.Name) && slices.ContainsFunc(p.binder.Rebinding().Names, func(b catalog.Binding) bool {
		return b.Namespace == catalog.Types && b.Name == n.Name
	})
}

func (p *Printer) caseExpr(n *ast.Case) string {
	text := "CASE"
	if n.Operand != nil {
		text += " " + p.expr(n.Operand)
	}
	for _, branch := range n.Branches {
		text += " WHEN " + p.expr(branch.When) + " THEN " + p.expr(branch.Then)
	}
	if n.Else != nil {
		text += " ELSE " + p.expr(n.Else)
	}
	return text + " END"
}

func (p *Printer) subscript(n *ast.Subscript) string {
	text := p.expr(n.Arg)
	if ref, ok := p.chosen(n.Arg).(*ast.ColumnRef); !ok || p.scope.column(ref) == nil || p.scope.column(ref).name == "" {
		text = "(" + text + ")"
	}
	optional := func(e ast.Expr) string {
		if e == nil {
			return ""
		}
		return p.expr(e)
	}
	for _, index := range n.Indexes {
		text += "[" + optional(index.Lower) + when(index.Slice, ":") + optional(index.Upper) + "]"
	}
	return text
}
