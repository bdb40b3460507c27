package mysql

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"
	code "github.com/pingcap/tidb/pkg/parser/mysql"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver" // The library's values, without the rest of TiDB.

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (c *converter) literal(n my.ValueExpr) ast.Expr {
	at := c.at(n)
	if marker, ok := n.(*driver.ParamMarkerExpr); ok {
		return &ast.Parameter{At: ast.At(c.base + marker.Offset + 1), Number: c.parameters[marker.Offset]}
	}
	number := func(text string) ast.Expr { return &ast.Literal{At: at, Kind: ast.NumberLiteral, Text: text} }
	switch value := n.GetValue().(type) {
	case nil:
		return &ast.Literal{At: at}
	case int64:
		if code.HasIsBooleanFlag(n.GetType().GetFlag()) {
			return truthValue(&ast.Literal{At: at, Kind: ast.BoolLiteral, Text: strconv.FormatBool(value != 0)})
		}
		return number(strconv.FormatInt(value, 10))
	case uint64:
		return number(strconv.FormatUint(value, 10))
	case *driver.MyDecimal:
		return number(value.String())
	case float64:
		return cast(&ast.Literal{At: at, Kind: ast.StringLiteral, Text: strconv.FormatFloat(value, 'g', -1, 64)}, types.Float8)
	case driver.BinaryLiteral:
		return binaryLiteral(at, string(value))
	case string:
		if n.GetType().GetCharset() == "binary" || strings.IndexByte(value, 0) >= 0 {
			return binaryLiteral(at, value)
		}
		c.checkCharset(at, n.GetType().GetCharset(), value)
		return &ast.Literal{At: at, Kind: ast.StringLiteral, Text: value}
	}
	c.refuse(at, "this kind of literal")
	return null()
}

// truthValue is a condition as 1, 0 or NULL. No cast of MySQL's gives the same type.
func truthValue(condition ast.Expr) ast.Expr { return cast(condition, types.Int4) }

func isTruthValue(e ast.Expr) bool {
	n, ok := e.(*ast.Cast)
	return ok && n.Type.Name == types.Int4.ShortName()
}

func isUnicode(charset string) bool {
	return charset == "" || strings.HasPrefix(strings.ToLower(charset), "utf8")
}

// checkCharset refuses text that would mean something else in UTF-8.
func (c *converter) checkCharset(at ast.At, charset, text string) {
	if !isUnicode(charset) && strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f }) {
		c.fail(at, sqlerr.Unsupported("a string in the character set %s", charset).WithHint("Write it in UTF-8."))
	}
}

func binaryLiteral(at ast.At, value string) ast.Expr {
	return cast(&ast.Literal{At: at, Kind: ast.StringLiteral, Text: `\x` + hex.EncodeToString([]byte(value))}, types.Bytea)
}

// binaryAsNumber reads what binaryLiteral made as a number, as MySQL does with 0x1F and b'101'.
func binaryAsNumber(e ast.Expr) (ast.Expr, bool) {
	if n, ok := e.(*ast.Cast); ok && n.Type.Name == types.Bytea.ShortName() {
		if digits, ok := stringLiteral(n.Arg); ok {
			number, ok := new(big.Int).SetString("0"+strings.TrimPrefix(digits, `\x`), 16)
			return &ast.Literal{At: n.At, Kind: ast.NumberLiteral, Text: number.String()}, ok
		}
	}
	return nil, false
}

func stringLiteral(e ast.Expr) (string, bool) {
	if operand, ok := e.(*ast.Operand); ok {
		return stringLiteral(operand.Written)
	}
	if n, ok := e.(*ast.Literal); ok && n.Kind == ast.StringLiteral {
		return n.Text, true
	}
	return "", false
}
