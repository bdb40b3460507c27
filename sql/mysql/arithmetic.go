package mysql

import (
	"slices"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

var arithmeticSymbols = map[opcode.Op]string{opcode.Plus: "+", opcode.Minus: "-", opcode.Mul: "*"}

func (c *converter) arithmetic(n *my.BinaryOperationExpr) ast.Expr {
	if bits := c.bits(n); bits != nil {
		return call("mysql_unsigned", bits)
	}
	return byType(c.at(n), func(args []*ast.Operand) ast.Expr {
		switch n.Op {
		case opcode.Div:
			return divide(args)
		case opcode.IntDiv:
			return quotient(args)
		case opcode.Mod:
			return remainder(args)
		}
		return op(wide(args[0]), arithmeticSymbols[n.Op], wide(args[1]))
	}, c.value(n.L), c.value(n.R))
}

// wide is asNumber for arithmetic, which MySQL does on integers in 64 bits.
func wide(o *ast.Operand) ast.Expr {
	if o.Type.Kind.IsInteger() || o.Type.Kind == types.Bool {
		return asInteger(o)
	}
	return asNumber(o)
}

func areIntegers(args []*ast.Operand) bool {
	return !slices.ContainsFunc(args, func(o *ast.Operand) bool { return !o.Type.Kind.IsInteger() })
}

func divide(args []*ast.Operand) ast.Expr {
	if slices.ContainsFunc(args, isApproximate) {
		return op(asDouble(args[0]), "/", nullIf(asDouble(args[1]), num(0)))
	}
	return call("mysql_divide", wide(args[0]), wide(args[1]))
}

func quotient(args []*ast.Operand) ast.Expr {
	if areIntegers(args) {
		return op(wide(args[0]), "/", nullIf(args[1], num(0)))
	}
	return cast(call("div", asDecimal(args[0]), nullIf(asDecimal(args[1]), num(0))), types.Int8)
}

func remainder(args []*ast.Operand) ast.Expr {
	if slices.ContainsFunc(args, isApproximate) {
		return call("mysql_mod", asDouble(args[0]), asDouble(args[1]))
	}
	return op(wide(args[0]), "%", nullIf(asNumber(args[1]), num(0)))
}

var bitSymbols = map[opcode.Op]string{opcode.And: "&", opcode.Or: "|", opcode.Xor: "#"}

// bits converts a bitwise operation to one on the 64 bits of a bigint, and
// returns nil for any other expression.
func (c *converter) bits(node my.ExprNode) ast.Expr {
	defer c.leave()
	if !c.enter() {
		return null()
	}
	operand := func(node my.ExprNode) ast.Expr {
		if bits := c.bits(node); bits != nil {
			return bits
		}
		return coerced(c.value(node), asInteger)
	}
	switch n := unparenthesized(node).(type) {
	case *my.UnaryOperationExpr:
		if n.Op == opcode.BitNeg {
			return op(nil, "~", operand(n.V))
		}
	case *my.BinaryOperationExpr:
		switch {
		case n.Op == opcode.LeftShift:
			return call("mysql_shift_left", operand(n.L), operand(n.R))
		case n.Op == opcode.RightShift:
			return call("mysql_shift_right", operand(n.L), operand(n.R))
		case bitSymbols[n.Op] != "":
			return op(operand(n.L), bitSymbols[n.Op], operand(n.R))
		}
	}
	return nil
}

func (c *converter) sign(n *my.UnaryOperationExpr) ast.Expr {
	if n.Op == opcode.BitNeg {
		return call("mysql_unsigned", c.bits(n))
	}
	arg := c.value(n.V)
	if n.Op == opcode.Plus {
		return arg
	}
	if number, ok := arg.(*ast.Literal); ok && number.Kind == ast.NumberLiteral && !strings.HasPrefix(number.Text, "-") {
		return &ast.Literal{At: c.at(n), Kind: ast.NumberLiteral, Text: "-" + number.Text}
	}
	return op(nil, "-", coerced(arg, wide))
}
