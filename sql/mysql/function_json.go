package mysql

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

var jsonFunctions = map[string]function{
	"json_extract": {"j.", func(a []ast.Expr) ast.Expr { return atPath(a, 1) }},
	"json_unquote": {".", func(a []ast.Expr) ast.Expr {
		o := operand(a[0])
		if familyOf(o) == documents {
			return unquoted(o)
		}
		return when(op(asText(o), "~~", str(`"%"`)), unquoted(jsonb(asText(o))), asText(o))
	}},
	"json_quote": {"t", func(a []ast.Expr) ast.Expr { return cast(call("to_jsonb", a[0]), types.Text) }},
	"json_valid": {".", func(a []ast.Expr) ast.Expr {
		valid := num(0)
		if o := operand(a[0]); familyOf(o) == documents || familyOf(o) == texts || familyOf(o) == untyped {
			valid = when(isNull(&ast.Cast{Arg: asText(o), Type: typeOf(types.JSON), Try: true}), num(0), num(1))
		}
		return when(isNull(a[0]), null(), valid)
	}},
	"json_array": renamed("?v*", "jsonb_build_array"),
	"json_object": {"?.*", func(a []ast.Expr) ast.Expr {
		args := each(operands(a), asJSONValue)
		for i := 0; i < len(a); i += 2 {
			args[i] = asText(operand(a[i]))
		}
		return call("jsonb_build_object", args...)
	}},
	"json_contains": {"jj?.", func(a []ast.Expr) ast.Expr { return cast(op(atPath(a, 2), "@>", a[1]), types.Int4) }},
	"json_length":   {"j?.", func(a []ast.Expr) ast.Expr { return call("mysql_json_length", cast(atPath(a, 1), types.Text)) }},
}

func jsonb(e ast.Expr) ast.Expr { return cast(e, types.JSONB) }

// asJSON reads a string as a document.
func asJSON(o *ast.Operand) ast.Expr {
	if familyOf(o) == numbers {
		return asJSONValue(o)
	}
	return jsonb(o)
}

// asJSONValue takes a string as a string within a document.
func asJSONValue(o *ast.Operand) ast.Expr {
	switch {
	case familyOf(o) == documents:
		return jsonb(o)
	case isTruthValue(o.Written):
		return call("to_jsonb", asCondition(o))
	case familyOf(o) == numbers:
		return call("to_jsonb", o)
	case familyOf(o) == moments && o.Type.Kind != types.Date:
		return call("to_jsonb", call("mysql_date_format", asDatetime(o), str("%Y-%m-%d %T.%f")))
	}
	return call("to_jsonb", asText(o))
}

// unquoted is the text of a document, which for a string has no quotes.
func unquoted(document ast.Expr) ast.Expr {
	return coalesce(op(document, "#>>", str("{}")), cast(document, types.Text))
}

var pathStep = regexp.MustCompile(`^\s*(?:\.([\pL_$][\pL\d_$]*)|\."([^"\\]*)"|\[\s*(\d{1,9}|last)\s*\])`)

// atPath returns the part of the document a[0] at the path a[i], if there is such an argument.
func atPath(a []ast.Expr, i int) ast.Expr {
	path, constant := stringLiteral(optional(a, i, str("$")))
	rest, rooted := strings.CutPrefix(strings.TrimSpace(path), "$")
	if !constant || !rooted {
		return refusal("a JSON path that is not a constant starting with $")
	}
	e := a[0]
	for rest != "" {
		step := pathStep.FindStringSubmatch(rest)
		if step == nil {
			return refusal("the JSON path step " + strconv.Quote(rest))
		}
		if rest = rest[len(step[0]):]; step[3] == "" {
			e = op(e, "->", cast(str(step[1]+step[2]), types.Text))
			continue
		}
		index := &ast.Literal{Kind: ast.NumberLiteral, Text: strings.Replace(step[3], "last", "-1", 1)}
		// What is not an array counts as an array of itself.
		e = coerced(e, func(o *ast.Operand) ast.Expr {
			array := when(op(call("jsonb_typeof", o), "<>", str("array")), call("jsonb_build_array", o), o)
			return op(array, "->", index)
		})
	}
	return e
}
