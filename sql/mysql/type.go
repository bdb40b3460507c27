package mysql

import (
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"
	code "github.com/pingcap/tidb/pkg/parser/mysql"
	mytypes "github.com/pingcap/tidb/pkg/parser/types"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

// integerTypes gives the bits of MySQL's integers.
var integerTypes = map[byte]int{code.TypeTiny: 8, code.TypeShort: 16, code.TypeInt24: 24, code.TypeLong: 32, code.TypeLonglong: 64}

func isUnsigned(t *mytypes.FieldType) bool { return code.HasUnsignedFlag(t.GetFlag()) }

// typeName returns the narrowest of our types that holds the values of one of MySQL's.
func (c *converter) typeName(at ast.At, t *mytypes.FieldType) ast.TypeName {
	c.refuseIf(t.IsArray(), at, "ARRAY")
	name := c.plainType(at, t)
	name.At = at
	return name
}

func (c *converter) plainType(at ast.At, t *mytypes.FieldType) ast.TypeName {
	if bits, ok := integerTypes[t.GetType()]; ok {
		if isUnsigned(t) {
			bits++
		}
		switch {
		case bits <= 16:
			return typeOf(types.Int2)
		case bits <= 32:
			return typeOf(types.Int4)
		}
		return typeOf(types.Int8)
	}
	length, scale := int32(t.GetFlen()), int32(max(t.GetDecimal(), 0))
	switch t.GetType() {
	case code.TypeYear:
		return typeOf(types.Int2)
	case code.TypeBit:
		return typeOf(types.Int8)
	case code.TypeFloat:
		return typeOf(types.Float4)
	case code.TypeDouble:
		return typeOf(types.Float8)
	case code.TypeNewDecimal:
		if length <= 0 {
			length = 10
		}
		return typeOf(types.Numeric, length, scale)
	case code.TypeDate:
		return typeOf(types.Date)
	case code.TypeDatetime:
		return typeOf(types.Timestamp, scale)
	case code.TypeTimestamp:
		return typeOf(types.TimestampTZ, scale)
	case code.TypeDuration:
		return typeOf(types.Interval, scale)
	case code.TypeJSON:
		return typeOf(types.JSONB)
	case code.TypeEnum, code.TypeSet:
		return typeOf(types.Text)
	case code.TypeString, code.TypeVarchar, code.TypeVarString:
		if t.GetCharset() == "binary" {
			return typeOf(types.Bytea)
		}
		return typeOf(types.Varchar, max(length, 1))
	case code.TypeTinyBlob, code.TypeBlob, code.TypeMediumBlob, code.TypeLongBlob:
		if t.GetCharset() == "binary" {
			return typeOf(types.Bytea)
		}
		return typeOf(types.Text)
	}
	c.refuse(at, "the type "+strings.ToUpper(t.CompactStr()))
	return typeOf(types.Text)
}

// domain returns the condition that holds a column to the values of MySQL's
// type, or nil if our type has no others.
func domain(column ast.Expr, t *mytypes.FieldType) ast.Expr {
	between := func(low, high int64) ast.Expr { return &ast.Between{Arg: column, Low: num(low), High: num(high)} }
	switch bits := integerTypes[t.GetType()]; {
	case t.GetType() == code.TypeEnum:
		return &ast.InList{Arg: column, List: each(t.GetElems(), str)}
	case t.GetType() == code.TypeYear:
		return or(op(column, "=", num(0)), between(1901, 2155))
	case t.GetType() == code.TypeSet:
		return call("mysql_is_set", column, str(strings.Join(t.GetElems(), ",")))
	case t.GetType() == code.TypeBit && t.GetFlen() < 63:
		return between(0, 1<<max(t.GetFlen(), 1)-1)
	case t.GetCharset() == "binary" && (t.GetType() == code.TypeString || t.GetType() == code.TypeVarchar):
		return op(call("octet_length", column), "<=", num(int64(max(t.GetFlen(), 1))))
	case isUnsigned(t) && bits > 0 && bits < 64:
		return between(0, 1<<bits-1)
	case isUnsigned(t):
		return op(column, ">=", num(0))
	case bits == 8 || bits == 24:
		return between(-1<<(bits-1), 1<<(bits-1)-1)
	}
	return nil
}

var castsTo = map[byte]coercion{
	code.TypeLonglong: asInteger, code.TypeNewDecimal: asDecimal, code.TypeFloat: asNumber, code.TypeDouble: asNumber,
	code.TypeDate: asDatetime, code.TypeDatetime: asDatetime, code.TypeDuration: asTime, code.TypeJSON: asJSON,
}

func (c *converter) cast(n *my.FuncCastExpr) ast.Expr {
	at, t, arg := c.at(n), n.Tp, c.value(n.Expr)
	name := c.typeName(at, t)
	switch as := castsTo[t.GetType()]; {
	case t.GetType() == code.TypeLonglong && isUnsigned(t):
		return call("mysql_unsigned", coerced(arg, asInteger))
	case as != nil:
		return &ast.Cast{At: at, Arg: coerced(arg, as), Type: name}
	case t.GetType() == code.TypeYear:
		c.refuse(at, "CAST … AS YEAR")
	case t.GetCharset() == "binary":
		c.refuseIf(t.GetFlen() >= 0, at, "CAST … AS BINARY with a length")
		return coerced(arg, asBinary)
	case t.GetFlen() >= 0:
		return call("left", coerced(arg, asText), num(int64(t.GetFlen())))
	}
	c.refuseIf(!isUnicode(t.GetCharset()), at, "CAST to the character set "+t.GetCharset())
	return coerced(arg, asText)
}
