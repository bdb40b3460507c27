package mysql

import (
	"maps"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// function is one of MySQL's scalar functions.
type function struct {
	// parameters has a letter of parameterCasts for each. Those after a ? are
	// optional, and a * at the end lets the last repeat.
	parameters string
	build      func(a []ast.Expr) ast.Expr
}

var parameterCasts = map[byte]coercion{
	't': asText, 'b': asBinary, 's': asString, 'p': asPattern, 'n': wide, 'f': asDouble, 'x': asDecimal, 'i': asInteger, 'c': asCount,
	'm': asDatetime, 'd': asDate, 'h': asTime, 'j': asJSON, 'v': asJSONValue, '.': asIs,
}

// operands recovers the arguments of a function whose parameters are all ".".
func operands(a []ast.Expr) []*ast.Operand { return each(a, operand) }
func operand(e ast.Expr) *ast.Operand      { return e.(*ast.Operand) }

// renamed is a function that PostgreSQL has, or a mysql_ one.
func renamed(parameters, name string) function {
	return function{parameters, func(a []ast.Expr) ast.Expr { return call(name, a...) }}
}

// optional returns argument i, or otherwise if there are too few.
func optional(a []ast.Expr, i int, otherwise ast.Expr) ast.Expr {
	if i < len(a) {
		return a[i]
	}
	return otherwise
}

// refusal is what a function builds from arguments that it cannot take.
func refusal(construct string) ast.Expr {
	return &ast.ByType{Choose: func([]*ast.Operand) (ast.Expr, error) { return nil, sqlerr.Unsupported("%s", construct) }}
}

var generalFunctions = map[string]function{
	"ifnull":   {"..", firstNotNull},
	"coalesce": {".*", firstNotNull},
	"isnull":   {".", func(a []ast.Expr) ast.Expr { return cast(isNull(a[0]), types.Int4) }},
	"nullif": {"..", func(a []ast.Expr) ast.Expr {
		v := forComparison(operands(a))
		return when(op(v[0], "=", v[1]), null(), a[0])
	}},
	"greatest": {"..*", func(a []ast.Expr) ast.Expr { return extreme(false, a) }},
	"least":    {"..*", func(a []ast.Expr) ast.Expr { return extreme(true, a) }},
	"database": renamed("", "current_schema"),
	"user":     renamed("", "current_user"),
	"version":  renamed("", "version"),
	"uuid":     {"", func([]ast.Expr) ast.Expr { return cast(call("gen_random_uuid"), types.Text) }},
	"uuid_to_bin": {"t?i", func(a []ast.Expr) ast.Expr {
		digits := call("replace", cast(cast(a[0], types.UUID), types.Text), str("-"), str(""))
		return call("decode", swapTimeFields(digits, `^(.{8})(.{4})(.{4})`, a), str("hex"))
	}},
	"bin_to_uuid": {"b?i", func(a []ast.Expr) ast.Expr {
		return cast(cast(swapTimeFields(call("encode", a[0], str("hex")), `^(.{4})(.{4})(.{8})`, a), types.UUID), types.Text)
	}},
}

// swapTimeFields reverses the first three fields of a UUID's digits, if a's second argument asks for it.
func swapTimeFields(digits ast.Expr, fields string, a []ast.Expr) ast.Expr {
	if len(a) < 2 {
		return digits
	}
	return call("regexp_replace", digits, str(fields), when(op(a[1], "<>", num(0)), str(`\3\2\1`), str(`\1\2\3`)))
}

func firstNotNull(a []ast.Expr) ast.Expr { return coalesce(alike(operands(a))...) }

// extreme is GREATEST or LEAST, which in MySQL are NULL if any argument is.
func extreme(least bool, a []ast.Expr) ast.Expr {
	args := alike(operands(a))
	if familiesOf(operands(a))&moments != 0 {
		args = forComparison(operands(a))
	}
	return when(or(each(a, isNull)...), null(), &ast.Extreme{Least: least, Args: args})
}

var synonyms = map[string]string{
	"schema": "database", "current_user": "user", "session_user": "user", "lcase": "lower", "ucase": "upper",
	"octet_length": "length", "character_length": "char_length", "substr": "substring", "mid": "substring", "position": "locate",
	"sha": "sha1", "ceiling": "ceil", "pow": "power", "adddate": "date_add", "subdate": "date_sub", "dayofmonth": "day",
	"current_timestamp": "now", "localtime": "now", "localtimestamp": "now", "current_date": "curdate", "current_time": "curtime",
}

var functions = func() map[string]function {
	all := map[string]function{}
	for _, family := range []map[string]function{generalFunctions, stringFunctions, numberFunctions, datetimeFunctions, jsonFunctions} {
		maps.Copy(all, family)
	}
	for synonym, name := range synonyms {
		all[synonym] = all[name]
	}
	return all
}()

func (c *converter) function(n *my.FuncCallExpr) ast.Expr {
	at, name := c.at(n), n.FnName.L
	switch {
	case n.Schema.L != "":
		// A qualified name reaches PostgreSQL's functions, and the user's own.
		return &ast.Call{At: at, Schema: n.Schema.L, Name: name, Args: each(n.Args, c.value)}
	case name == "if" && len(n.Args) == 3:
		return c.caseExpr(&my.CaseExpr{WhenClauses: []*my.WhenClause{{Expr: n.Args[0], Result: n.Args[1]}}, ElseClause: n.Args[2]})
	case name == "any_value" && len(n.Args) == 1:
		return c.anyValue(n)
	case name == "grouping":
		return &ast.Grouping{At: at, Args: each(n.Args, c.value)}
	}
	f, known := functions[name]
	if !known && name != "if" {
		c.fail(at, sqlerr.Unsupported("the function %s()", strings.ToUpper(name)).
			WithHint("Call one of PostgreSQL's functions as pg_catalog.name(), and your own as public.name()."))
		return null()
	}
	letters, repeats := strings.CutSuffix(f.parameters, "*")
	required, _, _ := strings.Cut(letters, "?")
	letters = strings.Replace(letters, "?", "", 1)
	if !known || len(n.Args) < len(required) || len(n.Args) > len(letters) && !repeats {
		c.fail(at, sqlerr.New(sqlerr.UndefinedFunction, "%s() does not take %d arguments", strings.ToUpper(name), len(n.Args)))
		return null()
	}
	return byType(at, func(operands []*ast.Operand) ast.Expr {
		args := make([]ast.Expr, len(operands))
		for i, o := range operands {
			args[i] = parameterCasts[letters[min(i, len(letters)-1)]](o)
		}
		return f.build(args)
	}, each(n.Args, c.argument)...)
}

// argument passes a keyword, such as DAY or LEADING, as a string.
func (c *converter) argument(node my.ExprNode) ast.Expr {
	switch n := node.(type) {
	case *my.TimeUnitExpr:
		return str(n.Unit.String())
	case *my.TrimDirectionExpr:
		return str(n.Direction.String())
	}
	return c.value(node)
}

// keyword returns what argument passed.
func keyword(e ast.Expr) string {
	word, _ := stringLiteral(e)
	return word
}
