package mysql

import (
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

var numberFunctions = map[string]function{
	"abs":      renamed("n", "abs"),
	"sign":     {"n", func(a []ast.Expr) ast.Expr { return cast(call("sign", a[0]), types.Int4) }},
	"ceil":     wholeNumber("ceil"),
	"floor":    wholeNumber("floor"),
	"round":    {".?i", func(a []ast.Expr) ast.Expr { return toPlaces("mysql_round", a) }},
	"truncate": {".i", func(a []ast.Expr) ast.Expr { return toPlaces("mysql_truncate", a) }},
	"power":    renamed("ff", "power"),
	"exp":      renamed("f", "exp"),
	"sin":      renamed("f", "sin"),
	"cos":      renamed("f", "cos"),
	"tan":      renamed("f", "tan"),
	"cot":      renamed("f", "cot"),
	"atan2":    renamed("ff", "atan2"),
	"degrees":  renamed("f", "degrees"),
	"radians":  renamed("f", "radians"),
	"pi":       renamed("", "pi"),
	"rand":     renamed("", "random"),
	"asin":     arc("asin"),
	"acos":     arc("acos"),
	"atan":     {"f?f", func(a []ast.Expr) ast.Expr { return call("atan2", a[0], optional(a, 1, num(1))) }},
	"sqrt":     {"f", func(a []ast.Expr) ast.Expr { return call("sqrt", when(op(a[0], ">=", num(0)), a[0], nil)) }},
	"ln":       {"f", func(a []ast.Expr) ast.Expr { return logarithm("ln", a[0]) }},
	"log10":    {"f", func(a []ast.Expr) ast.Expr { return logarithm("log10", a[0]) }},
	"log2":     {"f", func(a []ast.Expr) ast.Expr { return logarithm("mysql_log2", a[0]) }},
	"log": {"f?f", func(a []ast.Expr) ast.Expr {
		if len(a) == 1 {
			return logarithm("ln", a[0])
		}
		return op(logarithm("ln", a[1]), "/", nullIf(logarithm("ln", a[0]), num(0)))
	}},
	"bit_count": {"i", func(a []ast.Expr) ast.Expr { return call("mysql_bit_count", a[0]) }},
}

func wholeNumber(name string) function {
	return function{".", func(a []ast.Expr) ast.Expr {
		o := operand(a[0])
		if o.Type.Kind.IsInteger() {
			return o
		}
		return call(name, asNumber(o))
	}}
}

// toPlaces rounds or truncates, and keeps an integer one.
func toPlaces(name string, a []ast.Expr) ast.Expr {
	o, places := operand(a[0]), optional(a, 1, num(0))
	switch {
	case isApproximate(o):
		return call(name, asDouble(o), places)
	case o.Type.Kind.IsInteger():
		return cast(call(name, asDecimal(o), places), types.Int8)
	}
	return call(name, asDecimal(o), places)
}

// Outside its domain, a function of MySQL's is NULL.

func arc(name string) function {
	return function{"f", func(a []ast.Expr) ast.Expr { return call(name, when(op(call("abs", a[0]), "<=", num(1)), a[0], nil)) }}
}

func logarithm(name string, e ast.Expr) ast.Expr { return call(name, when(op(e, ">", num(0)), e, nil)) }
