package bind

import (
	"slices"
	"strconv"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// expr binds an expression. A bare string, NULL or parameter may be left with
// Unknown type, for the caller to settle.
func (b *Binder) expr(c context, e ast.Expr) *logical.Expr {
	if b.err != nil {
		return placeholder()
	}
	switch n := e.(type) {
	case *ast.ColumnRef:
		return b.columnRef(c, n)
	case *ast.Literal:
		return b.literal(n)
	case *ast.Parameter:
		if b.inFunction {
			return b.functionParameter(c, n)
		}
		return b.parameter(n)
	case *ast.Operator:
		if n.Left == nil {
			return b.operator(n.Symbol, n.Position(), b.expr(c, n.Right))
		}
		return b.operation(c, n)
	case *ast.Logical:
		return b.logical(c, n)
	case *ast.Not:
		return logical.Predicate(logical.OpNot, b.condition(c, n.Arg, "NOT"))
	case *ast.Is:
		return b.is(c, n)
	case *ast.DistinctFrom:
		return b.distinctFrom(c, n)
	case *ast.Between:
		return b.between(c, n)
	case *ast.InList:
		return b.inList(c, n)
	case *ast.Case:
		return b.caseExpr(c, n)
	case *ast.Coalesce:
		args, t := b.alternatives(c, "COALESCE", n.Args)
		return &logical.Expr{Op: logical.OpCoalesce, Type: t, Args: args}
	case *ast.NullIf:
		return b.nullIf(c, n)
	case *ast.Extreme:
		return b.extreme(c, n)
	case *ast.Call:
		return b.withKnownFields(b.call(c, n), n)
	case *ast.Cast:
		return b.castExpr(c, n)
	case *ast.Collate:
		return b.collate(c, n)
	case *ast.Array:
		return b.array(c, n)
	case *ast.Subscript:
		return b.subscript(c, n)
	case *ast.QuantifiedArray:
		return b.quantifiedArray(c, n)
	case *ast.Row:
		return b.anonymousRow(b.rowFields(c, n))
	case *ast.FieldSelection:
		return b.fieldSelection(c, n)
	case *ast.Star:
		return b.starValue(c, n)
	case *ast.ScalarSubquery:
		return b.scalarSubquery(c, n)
	case *ast.ArraySubquery:
		return b.arraySubquery(c, n)
	case *ast.Grouping:
		return b.groupingCall(c, n)
	case *ast.NamedArgument:
		return b.Failf(n.Position(), sqlerr.UndefinedFunction, `this function has no parameter named "%s"`, n.Name)
	case *ast.Exists:
		return b.exists(c, n)
	case *ast.Quantified:
		return b.quantified(c, n)
	case *ast.ByType, *ast.Operand, *ast.ForColumn, *ast.ColumnOr:
		return b.deferred(c, e)
	case *ast.Default:
		return b.Failf(n.Position(), sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	}
	return b.Failf(e.Position(), sqlerr.SyntaxError, "this expression is not allowed in this context")
}

func (b *Binder) exprs(c context, list []ast.Expr) []*logical.Expr {
	bound := make([]*logical.Expr, len(list))
	for i, e := range list {
		bound[i] = b.expr(c, e)
	}
	return bound
}

func (b *Binder) literal(n *ast.Literal) *logical.Expr {
	e := &logical.Expr{Op: logical.OpConstant, Value: types.Value{Bytes: n.Text}, Position: n.Position()}
	b.trace.noteLiteral(n, e)
	switch n.Kind {
	case ast.NullLiteral:
		e.Value = types.Null
	case ast.BoolLiteral:
		return logical.Bool(n.Text == "true")
	case ast.BitLiteral:
		return b.assume(e, types.Of(types.Bit))
	case ast.NumberLiteral:
		word, err := strconv.ParseInt(n.Text, 10, 64)
		if err != nil {
			return b.assume(e, types.Of(types.Numeric))
		}
		e.Type.Kind, e.Value = types.Int8, types.Value{Word: word}
		if word == int64(int32(word)) {
			e.Type.Kind = types.Int4
		}
	}
	return e
}

func (b *Binder) parameter(n *ast.Parameter) *logical.Expr {
	if b.definition != "" && !b.Transient {
		return b.Fail(n.Position(), sqlerr.Unsupported("a parameter in the definition of %s", b.definition).
			WithHint("Write the value in place of $%d.", n.Number))
	}
	if n.Number < 1 || n.Number > maxParameters {
		return b.Failf(n.Position(), sqlerr.UndefinedParameter, "there is no parameter $%d", n.Number)
	}
	for len(b.parameters) < n.Number {
		b.parameters = append(b.parameters, types.Type{})
	}
	return b.lookedUp(&logical.Expr{Op: logical.OpParameter, Type: b.parameters[n.Number-1], Parameter: n.Number - 1, Position: n.Position()})
}

func (b *Binder) castExpr(c context, n *ast.Cast) *logical.Expr {
	to := b.Type(n.Type)
	if array, ok := n.Arg.(*ast.Array); ok && to.Kind == types.Array && !n.Try {
		return b.castArray(c, array, to)
	}
	if !n.Try {
		return b.cast(b.expr(c, n.Arg), to, n.Position())
	}
	arg := b.typed(b.expr(c, n.Arg))
	e := b.cast(arg, to, n.Position())
	if e != arg && e.Op == logical.OpCall && len(e.Args) == 1 && e.Args[0] == arg {
		e.Function = e.Function.Lenient()
	}
	return e
}

// byteOrderCollations are the names of the one collation that there is.
var byteOrderCollations = []string{"C", "POSIX", "default", "ucs_basic"}

func (b *Binder) collate(c context, n *ast.Collate) *logical.Expr {
	arg := b.expr(c, n.Arg)
	t := arg.Type
	if t.Kind == types.Array {
		t = t.Element()
	}
	switch {
	case !t.Kind.IsString() && t.Kind != types.Char && t.Kind != types.Unknown:
		return b.Failf(n.Position(), sqlerr.DatatypeMismatch, "collations are not supported by type %s", arg.Type.Plain())
	case !slices.Contains(byteOrderCollations, n.Name):
		return b.Fail(n.Position(), sqlerr.Unsupported(`the collation "%s"`, n.Name).WithHint(`Text sorts by its bytes, as under COLLATE "C".`))
	}
	return arg
}

func (b *Binder) cast(arg *logical.Expr, to types.Type, position int) *logical.Expr {
	converted, ok := b.convert(arg, to, functions.Explicit)
	if !ok {
		return b.Failf(position, sqlerr.CannotCoerce, "cannot cast type %s to %s", arg.Type.Plain(), to.Plain())
	}
	return converted
}

// alternatives binds expressions that must come to one type.
func (b *Binder) alternatives(c context, construct string, list []ast.Expr) ([]*logical.Expr, types.Type) {
	args := b.exprs(c, list)
	return args, b.unify(construct, args, func(i int) int { return start(list[i]) })
}

func (b *Binder) caseExpr(c context, n *ast.Case) *logical.Expr {
	var operand *logical.Expr
	if n.Operand != nil {
		operand = b.repeated(b.typed(b.expr(c, n.Operand)), len(n.Branches), n.Position())
	}
	// ELSE comes first in choosing the type, as in PostgreSQL.
	whens, results := []*logical.Expr{}, []*logical.Expr{logical.Constant(types.Type{}, types.Null)}
	for _, branch := range n.Branches {
		if operand == nil {
			whens = append(whens, b.condition(c, branch.When, "CASE/WHEN"))
		} else {
			whens = append(whens, b.operator("=", branch.Position(), operand, b.expr(c, branch.When)))
		}
		results = append(results, b.expr(c, branch.Then))
	}
	if n.Else != nil {
		results[0] = b.expr(c, n.Else)
	}
	e := &logical.Expr{Op: logical.OpCase, Type: b.unify("CASE", results, func(i int) int {
		if i == 0 {
			return n.Position()
		}
		return start(n.Branches[i-1].Then)
	})}
	for i, when := range whens {
		e.Args = append(e.Args, when, results[i+1])
	}
	e.Args = append(e.Args, results[0])
	return e
}

func (b *Binder) nullIf(c context, n *ast.NullIf) *logical.Expr {
	left := b.repeated(b.expr(c, n.Left), 2, n.Position())
	equal := b.operator("=", n.Position(), left, b.expr(c, n.Right))
	if b.err != nil {
		return equal
	}
	// PostgreSQL compares within these families with no cast, so the type stays.
	value, kind := equal.Args[0], left.Type.Kind
	if !kind.IsConstructed() && sameFamily(kind, value.Type.Kind) {
		value = left
	}
	return &logical.Expr{Op: logical.OpCase, Type: value.Type, Args: []*logical.Expr{equal, logical.Constant(value.Type, types.Null), value}}
}

func sameFamily(a, b types.Kind) bool {
	moments := []types.Kind{types.Date, types.Timestamp, types.TimestampTZ}
	return a == b || a.IsInteger() && b.IsInteger() || a.IsFloat() && b.IsFloat() ||
		slices.Contains(moments, a) && slices.Contains(moments, b)
}

func (b *Binder) extreme(c context, n *ast.Extreme) *logical.Expr {
	construct := "GREATEST"
	if n.Least {
		construct = "LEAST"
	}
	args, t := b.alternatives(c, construct, n.Args)
	e := b.function(b.resultName(n), n.Position(), args)
	if b.err != nil {
		return e
	}
	return logical.Relabel(e, t)
}

// repeated returns e, which the caller will use several times. Nesting such
// constructs multiplies, so the outcome is bounded here.
func (b *Binder) repeated(e *logical.Expr, times, position int) *logical.Expr {
	if e.Size()*times > maxExpressionSize {
		return b.tooComplex(position, "an expression is repeated too often")
	}
	return e
}

// resultName returns the name that PostgreSQL gives a column with no alias,
// once its expression is bound.
func (b *Binder) resultName(e ast.Expr) string {
	name, _ := b.suggestedName(e)
	return name
}

// suggestedName also reports whether the name outranks that of a cast or CASE around it.
func (b *Binder) suggestedName(e ast.Expr) (name string, strong bool) {
	switch n := e.(type) {
	case *ast.ColumnRef:
		return n.Name, true
	case *ast.Call:
		return n.Name, true
	case *ast.ScalarSubquery:
		return b.scalarNames[n], true
	case *ast.ArraySubquery, *ast.Array:
		return "array", true
	case *ast.Row:
		return "row", true
	case *ast.Star:
		return n.Table, true
	case *ast.FieldSelection:
		return n.Name, true
	case *ast.Subscript:
		return b.suggestedName(n.Arg)
	case *ast.Collate:
		return b.suggestedName(n.Arg)
	case *ast.Grouping:
		return "grouping", true
	case *ast.Exists:
		return "exists", true
	case *ast.Coalesce:
		return "coalesce", true
	case *ast.NullIf:
		return "nullif", true
	case *ast.Extreme:
		if n.Least {
			return "least", true
		}
		return "greatest", true
	case *ast.Cast:
		if n.Try {
			return "try_cast", true
		}
		if name, strong := b.suggestedName(n.Arg); strong {
			return name, true
		}
		return n.Type.Name, false
	case *ast.Case:
		if name, strong := b.suggestedName(n.Else); strong {
			return name, true
		}
		return "case", false
	}
	return anonymous, false
}

const anonymous = "?column?"
