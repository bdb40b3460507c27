package mysql

import (
	"regexp"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// coercion is one of MySQL's implicit casts. Where MySQL has one that we lack,
// such as from a date to a number, the planner is left to report the types.
type coercion func(*ast.Operand) ast.Expr

// family groups the kinds that MySQL's implicit casts treat alike.
type family uint8

const (
	untyped family = 1 << iota // NULL or a parameter
	numbers
	texts
	binaries
	moments
	documents
	others
)

func familyOf(o *ast.Operand) family {
	_, isString := stringLiteral(o)
	switch kind := o.Type.Kind; {
	case kind.IsString(), isString, kind == types.Char:
		return texts
	case kind == types.Unknown:
		return untyped
	case kind.IsInteger(), kind.IsFloat(), kind == types.Numeric, kind == types.Bool:
		return numbers
	case kind == types.Bytea:
		return binaries
	case kind == types.Date, kind == types.Timestamp, kind == types.TimestampTZ:
		return moments
	case kind.IsJSON():
		return documents
	}
	return others
}

// familiesOf returns the families among operands, as a set.
func familiesOf(operands []*ast.Operand) (set family) {
	for _, o := range operands {
		set |= familyOf(o)
	}
	return set &^ untyped
}

func asIs(o *ast.Operand) ast.Expr { return o }

func asText(o *ast.Operand) ast.Expr {
	switch o.Type.Kind {
	case types.Bool:
		return cast(asNumber(o), types.Text)
	case types.Float8:
		return call("mysql_text", o)
	case types.Bytea:
		return call("convert_from", o, str("UTF8"))
	case types.TimestampTZ:
		return cast(asDatetime(o), types.Text)
	}
	return cast(o, types.Text)
}

func asBinary(o *ast.Operand) ast.Expr {
	if o.Type.Kind == types.Bytea {
		return o
	}
	return call("convert_to", asText(o), str("UTF8"))
}

// asString is for functions that take bytes as well as text.
func asString(o *ast.Operand) ast.Expr {
	if o.Type.Kind == types.Bytea {
		return o
	}
	return asText(o)
}

// asNumber gives an integer of any width, a numeric or a double.
func asNumber(o *ast.Operand) ast.Expr {
	switch {
	case o.Type.Kind == types.Bool:
		return cast(o, types.Int4)
	case o.Type.Kind == types.Float4:
		return cast(o, types.Float8)
	case familyOf(o) == untyped:
		return cast(o, types.Numeric)
	case familyOf(o) == texts:
		return cast(asDecimal(o), types.Float8)
	case familyOf(o) == documents:
		return cast(call("mysql_decimal", unquoted(o)), types.Float8)
	}
	if number, ok := binaryAsNumber(o.Written); ok {
		return number
	}
	return o
}

func asDouble(o *ast.Operand) ast.Expr { return cast(asNumber(o), types.Float8) }

func asDecimal(o *ast.Operand) ast.Expr {
	if familyOf(o) == texts {
		return call("mysql_decimal", asText(o))
	}
	return cast(asNumber(o), types.Numeric)
}

func asInteger(o *ast.Operand) ast.Expr {
	switch familyOf(o) {
	case texts:
		return call("mysql_integer", asText(o))
	case untyped:
		return cast(o, types.Int8)
	}
	return cast(asNumber(o), types.Int8)
}

// asCount is for the lengths and positions that PostgreSQL's functions take as integer.
func asCount(o *ast.Operand) ast.Expr { return cast(asInteger(o), types.Int4) }

func asCondition(o *ast.Operand) ast.Expr {
	if o.Type.Kind == types.Bool || familyOf(o) == untyped {
		return cast(o, types.Bool)
	}
	return op(asNumber(o), "<>", num(0))
}

// asDatetime gives a timestamp in the session's zone, or NULL for what is no date.
func asDatetime(o *ast.Operand) ast.Expr {
	switch familyOf(o) {
	case texts, numbers:
		return call("mysql_datetime", asText(o))
	case documents:
		return call("mysql_datetime", unquoted(o))
	}
	return cast(o, types.Timestamp)
}

func asDate(o *ast.Operand) ast.Expr { return cast(asDatetime(o), types.Date) }

var clockText = regexp.MustCompile(`^-?\d+:\d+(:\d+(\.\d*)?)?$`)

// asTime gives MySQL's TIME, which is an interval.
func asTime(o *ast.Operand) ast.Expr {
	switch familyOf(o) {
	case moments:
		return op(asDatetime(o), "-", call("date_trunc", str("day"), asDatetime(o)))
	case texts, numbers:
		return call("mysql_time", asText(o))
	}
	return cast(o, types.Interval)
}

// isApproximate reports whether arithmetic with o is done in doubles.
func isApproximate(o *ast.Operand) bool {
	return o.Type.Kind.IsFloat() || familyOf(o)&(texts|documents) != 0
}

var (
	plainNumber = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,20})?$`)
	// withOffset matches a moment whose offset a cast to timestamp would drop.
	withOffset = regexp.MustCompile(`:\d\d(\.\d*)?[+-]\d\d:\d\d$`)
)

// forComparison casts values as MySQL does to compare them. It leaves a column bare
// wherever it can, so that keys still serve.
func forComparison(operands []*ast.Operand) []ast.Expr {
	all := familiesOf(operands)
	return each(operands, func(o *ast.Operand) ast.Expr {
		text, isLiteral := stringLiteral(o)
		switch own := familyOf(o); {
		case own == untyped:
		case all&documents != 0:
			return asJSONValue(o)
		case all&moments != 0 && isLiteral && len(text) > len("2000-01-01") && !withOffset.MatchString(text):
			return cast(o, types.Timestamp)
		case all&moments != 0 && (!isLiteral || withOffset.MatchString(text)) && own != moments:
			return asDatetime(o)
		case all&numbers != 0 && isLiteral && plainNumber.MatchString(text):
			return &ast.Literal{At: o.At, Kind: ast.NumberLiteral, Text: text}
		case all&numbers != 0 && (own != numbers || o.Type.Kind == types.Bool):
			return asNumber(o)
		case all&binaries != 0 && own == texts:
			return asBinary(o)
		}
		return o
	})
}

// alike casts the branches of IF, CASE or COALESCE to MySQL's type for them.
func alike(operands []*ast.Operand) []ast.Expr {
	all, scale := familiesOf(operands), int32(0)
	for _, o := range operands {
		if o.Type.Kind == types.Numeric && o.Type.Limited {
			scale = max(scale, o.Type.Scale)
		}
	}
	return each(operands, func(o *ast.Operand) ast.Expr {
		switch mixed := all&(all-1) != 0; {
		case familyOf(o) == untyped:
			return o
		case mixed && all&binaries != 0:
			return asBinary(o)
		case mixed:
			return asText(o)
		case all == numbers && scale > 0 && o.Type.Kind.IsInteger():
			return cast(o, types.Numeric, maxDigits, scale)
		case o.Type.Kind == types.Bool:
			return asNumber(o)
		}
		return o
	})
}

// stored converts a value for a column, where PostgreSQL's assignment would
// refuse it or give it another meaning.
func stored(o *ast.Operand, column types.Type) ast.Expr {
	from, to := familyOf(o), familyOf(&ast.Operand{Type: column})
	text, isLiteral := stringLiteral(o)
	switch {
	case to == moments && strings.HasPrefix(text, "0000-00-00"):
		return &ast.ByType{At: o.At, Choose: func([]*ast.Operand) (ast.Expr, error) { return nil, errZeroDate() }}
	case from == untyped || to == untyped || o.Type.Kind == column.Kind:
	case column.Kind == types.Bool && from == numbers:
		return asCondition(o)
	case to == binaries:
		return asBinary(o)
	case to == texts && from != texts:
		return asText(o)
	case to == numbers && (from == binaries || o.Type.Kind == types.Bool):
		return asNumber(o)
	case to == moments && withOffset.MatchString(text):
		return cast(o, types.TimestampTZ)
	case from == numbers && to == moments:
		return cast(asText(o), column.Kind)
	case from == documents && to != documents:
		return cast(unquoted(o), column.Kind)
	case from == texts && to != texts && !isLiteral:
		return cast(o, column.Kind)
	}
	return o
}

func errZeroDate() error {
	return sqlerr.Unsupported("storing the date 0000-00-00").
		WithHint("Use NULL or a real date. To change a whole dump: sed \"s/'0000-00-00/'1000-01-01/g\"")
}

// widened gives the first part of a recursive query the types that its later parts will have.
func widened(o *ast.Operand) ast.Expr {
	switch kind := o.Type.Kind; {
	case kind.IsInteger():
		return cast(o, types.Int8)
	case kind.IsString():
		return cast(o, types.Text)
	case kind == types.Unknown:
		return o
	case kind == types.Numeric, kind == types.Timestamp:
		return cast(o, kind)
	}
	return o
}
