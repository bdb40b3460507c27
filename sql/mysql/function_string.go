package mysql

import (
	"slices"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

var stringFunctions = map[string]function{
	"concat": {".*", func(a []ast.Expr) ast.Expr {
		if familiesOf(operands(a))&binaries != 0 {
			return concatenation(each(operands(a), asBinary))
		}
		return concatenation(each(operands(a), asText))
	}},
	"concat_ws":       renamed("tt*", "concat_ws"),
	"lower":           renamed("t", "mysql_lower"),
	"upper":           renamed("t", "mysql_upper"),
	"length":          renamed("s", "octet_length"),
	"bit_length":      renamed("s", "bit_length"),
	"char_length":     renamed("s", "length"),
	"reverse":         renamed("t", "reverse"),
	"replace":         renamed("ttt", "replace"),
	"repeat":          renamed("tc", "repeat"),
	"ltrim":           renamed("t", "ltrim"),
	"rtrim":           renamed("t", "rtrim"),
	"instr":           renamed("tt", "strpos"),
	"md5":             renamed("b", "md5"),
	"sha1":            renamed("b", "mysql_sha1"),
	"crc32":           renamed("b", "mysql_crc32"),
	"unhex":           renamed("t", "mysql_unhex"),
	"find_in_set":     renamed("tt", "mysql_find_in_set"),
	"substring_index": renamed("tti", "mysql_substring_index"),
	"format":          renamed("xi", "mysql_format"),
	"space":           {"c", func(a []ast.Expr) ast.Expr { return call("repeat", str(" "), a[0]) }},
	"left":            {"tc", func(a []ast.Expr) ast.Expr { return call("left", a[0], atLeastZero(a[1])) }},
	"right":           {"tc", func(a []ast.Expr) ast.Expr { return call("right", a[0], atLeastZero(a[1])) }},
	"lpad":            pad("lpad"),
	"rpad":            pad("rpad"),
	"substring": {".i?i", func(a []ast.Expr) ast.Expr {
		return call("mysql_substring", asString(operand(a[0])), a[1], optional(a, 2, num(1<<40)))
	}},
	"locate": {"tt?i", func(a []ast.Expr) ast.Expr { return call("mysql_locate", a[0], a[1], optional(a, 2, num(1))) }},
	"trim": {"t?t.", func(a []ast.Expr) ast.Expr {
		return call("mysql_trim", a[0], optional(a, 1, str(" ")), optional(a, 2, str("BOTH")))
	}},
	"ascii": {"b", func(a []ast.Expr) ast.Expr {
		return call("get_byte", op(a[0], "||", binaryLiteral(0, "\x00")), num(0))
	}},
	"strcmp": {"tt", func(a []ast.Expr) ast.Expr {
		return op(cast(op(a[0], ">", a[1]), types.Int4), "-", cast(op(a[0], "<", a[1]), types.Int4))
	}},
	my.InsertFunc: {"tcct", func(a []ast.Expr) ast.Expr {
		length := when(op(a[2], "<", num(0)), call("length", a[0]), a[2])
		return when(&ast.Between{Arg: a[1], Low: num(1), High: call("length", a[0]), Negated: true}, a[0], call("overlay", a[0], a[3], a[1], length))
	}},
	"elt": {"it*", func(a []ast.Expr) ast.Expr {
		e := &ast.Case{Operand: a[0]}
		for i, choice := range a[1:] {
			e.Branches = append(e.Branches, ast.Branch{When: num(int64(i + 1)), Then: choice})
		}
		return e
	}},
	"field": {"..*", func(a []ast.Expr) ast.Expr {
		v := forComparison(operands(a))
		e := &ast.Case{Operand: v[0], Else: num(0)}
		for i, choice := range v[1:] {
			e.Branches = append(e.Branches, ast.Branch{When: choice, Then: num(int64(i + 1))})
		}
		return e
	}},
	"hex": {".", func(a []ast.Expr) ast.Expr {
		o := operand(a[0])
		if familyOf(o) == numbers {
			return call("upper", call("to_hex", asInteger(o)))
		}
		return call("upper", call("encode", asBinary(o), str("hex")))
	}},
	"to_base64": {"b", func(a []ast.Expr) ast.Expr {
		return call("rtrim", call("encode", a[0], str("base64")), str("\n"))
	}},
	"from_base64": {"t", func(a []ast.Expr) ast.Expr { return call("decode", a[0], str("base64")) }},
	"sha2": {"bi", func(a []ast.Expr) ast.Expr {
		digest := &ast.Case{Operand: a[1]}
		for i, name := range []string{"sha256", "sha224", "sha256", "sha384", "sha512"} {
			digest.Branches = append(digest.Branches, ast.Branch{When: num([]int64{0, 224, 256, 384, 512}[i]), Then: call(name, a[0])})
		}
		return call("encode", digest, str("hex"))
	}},
	"convert": {"..", func(a []ast.Expr) ast.Expr {
		switch charset := keyword(a[1]); {
		case charset == "binary":
			return asBinary(operand(a[0]))
		case !isUnicode(charset):
			return refusal("CONVERT … USING " + charset)
		}
		return asText(operand(a[0]))
	}},
	"regexp_like": {"tp?.", func(a []ast.Expr) ast.Expr { return cast(call("regexp_like", a[0], a[1], matchType(a, 2)), types.Int4) }},
	"regexp_substr": {"tp?cc.", func(a []ast.Expr) ast.Expr {
		return call("regexp_substr", a[0], a[1], optional(a, 2, num(1)), optional(a, 3, num(1)), matchType(a, 4))
	}},
	"regexp_instr": {"tp?ccc.", func(a []ast.Expr) ast.Expr {
		return call("regexp_instr", a[0], a[1], optional(a, 2, num(1)), optional(a, 3, num(1)), optional(a, 4, num(0)), matchType(a, 5))
	}},
	"regexp_replace": {"tpt?cc.", func(a []ast.Expr) ast.Expr {
		return call("regexp_replace", a[0], a[1], call("mysql_replacement", a[2]), optional(a, 3, num(1)), optional(a, 4, num(0)), matchType(a, 5))
	}},
}

// concatenation is NULL if any part is. It nests evenly, as the parts may be many.
func concatenation(parts []ast.Expr) ast.Expr {
	if half := len(parts) / 2; half > 0 {
		return op(concatenation(parts[:half]), "||", concatenation(parts[half:]))
	}
	return parts[0]
}

func atLeastZero(e ast.Expr) ast.Expr { return when(op(e, "<", num(0)), num(0), e) }

func pad(name string) function {
	return function{"tct", func(a []ast.Expr) ast.Expr {
		return when(op(a[1], ">=", num(0)), call(name, a...), nil)
	}}
}

// matchType converts the flags of a REGEXP_ function, which are argument i if there is one.
func matchType(a []ast.Expr, i int) ast.Expr {
	flags, constant := stringLiteral(optional(a, i, str("c")))
	if !constant || !slices.Contains([]string{"", "c", "i"}, strings.ToLower(flags)) {
		return refusal("a match type other than 'c' or 'i'")
	}
	return str(flags)
}
