package logical

import (
	"slices"

	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// Op is the form of an expression. Those that package plan also has mean the same.
type Op uint8

// The forms, each with the fields that it uses.
const (
	OpColumn    Op = iota // Column
	OpConstant            // Value
	OpParameter           // Parameter
	OpCall                // Function, Args
	OpRelabel             // Args[0] as another type, which needs no change of value
	OpAnd                 // Args
	OpOr                  // Args
	OpNot                 // Args[0]
	OpIsNull              // Args[0]
	OpIn                  // Args[0], Values
	OpCase                // Args: when, then, …, else
	OpCoalesce            // Args
	OpSubquery            // Subquery, Args
	OpOuter               // Column, which is a parameter of an enclosing Subquery or lateral Join
)

// Expr is a typed scalar expression. One volatile call that occurs twice in an
// expression, as the same pointer, has one value for each row.
type Expr struct {
	Op        Op
	Type      types.Type
	Args      []*Expr
	Column    ColumnID
	Parameter int
	Value     types.Value
	Values    []types.Value
	Function  *functions.Function
	Subquery  *Subquery
	// Position is where a column, literal or parameter stands in the text.
	Position int
}

// Constant returns a fixed value.
func Constant(t types.Type, value types.Value) *Expr {
	return &Expr{Op: OpConstant, Type: t, Value: value}
}

// Bool returns TRUE or FALSE.
func Bool(value bool) *Expr {
	if value {
		return Constant(types.Of(types.Bool), types.Value{Word: 1})
	}
	return Constant(types.Of(types.Bool), types.Value{})
}

// Predicate returns a boolean expression of the given form.
func Predicate(op Op, args ...*Expr) *Expr {
	return &Expr{Op: op, Type: types.Of(types.Bool), Args: args}
}

// Call applies a function to arguments of the types that it takes.
func Call(f *functions.Function, args ...*Expr) *Expr {
	return &Expr{Op: OpCall, Type: f.ResultType(TypesOf(args...)), Function: f, Args: args}
}

// TypesOf returns the type of each expression.
func TypesOf(exprs ...*Expr) []types.Type {
	result := make([]types.Type, len(exprs))
	for i, e := range exprs {
		result[i] = e.Type
	}
	return result
}

// When returns value where condition is true, and NULL elsewhere.
func When(condition, value *Expr) *Expr {
	return &Expr{Op: OpCase, Type: value.Type, Args: []*Expr{condition, value, Constant(value.Type, types.Null)}}
}

// NotDistinct returns the equality with two NULLs counted equal, and never NULL.
func NotDistinct(equality *Expr) *Expr {
	left, right := equality.Args[0], equality.Args[1]
	return Predicate(OpCoalesce, equality, Predicate(OpAnd, Predicate(OpIsNull, left), Predicate(OpIsNull, right)))
}

// IsTrue reports whether e is the constant TRUE.
func (e *Expr) IsTrue() bool { return e.Op == OpConstant && !e.Value.Null && e.Value.Word != 0 }

// IsNull reports whether e is a constant NULL.
func (e *Expr) IsNull() bool { return e.Op == OpConstant && e.Value.Null }

// Bare returns e without the relabelling around it.
func (e *Expr) Bare() *Expr {
	for e.Op == OpRelabel {
		e = e.Args[0]
	}
	return e
}

// Any reports whether test holds for e or any part of it.
func (e *Expr) Any(test func(*Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Any(test) })
}

// Walk visits e and each of its parts.
func (e *Expr) Walk(visit func(*Expr)) {
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// MapArgs returns e with change applied to each argument, or e itself if none changed.
func (e *Expr) MapArgs(change func(*Expr) *Expr) *Expr {
	result := e
	for i, arg := range e.Args {
		if changed := change(arg); changed != arg {
			if result == e {
				result = e.WithArgs(slices.Clone(e.Args))
			}
			result.Args[i] = changed
		}
	}
	return result
}

// WithArgs returns a copy of e with other arguments.
func (e *Expr) WithArgs(args []*Expr) *Expr {
	changed := *e
	changed.Args = args
	return &changed
}

// Substitute returns e with the given columns replaced.
func (e *Expr) Substitute(replacements map[ColumnID]*Expr) *Expr {
	return e.Replace(func(part *Expr) bool { return part.Op == OpColumn && replacements[part.Column] != nil },
		func(column *Expr) *Expr { return replacements[column.Column] })
}

// Replace returns e with something else for each outermost part that matches.
func (e *Expr) Replace(matches func(*Expr) bool, with func(*Expr) *Expr) *Expr {
	if matches(e) {
		return with(e)
	}
	return e.MapArgs(func(arg *Expr) *Expr { return arg.Replace(matches, with) })
}

// Swap is Replace for one part.
func (e *Expr) Swap(old, replacement *Expr) *Expr {
	return e.Replace(func(part *Expr) bool { return part == old }, func(*Expr) *Expr { return replacement })
}

// ColumnsOf returns the columns that the expressions read.
func ColumnsOf(exprs ...*Expr) (set ColumnSet) {
	for _, e := range exprs {
		e.Walk(func(part *Expr) {
			if part.Op == OpColumn {
				set.Add(part.Column)
			}
		})
	}
	return set
}

// Size returns the number of parts of e.
func (e *Expr) Size() (size int) {
	e.Walk(func(*Expr) { size++ })
	return size
}

// Equal reports whether two expressions are written alike.
func (e *Expr) Equal(other *Expr) bool {
	return e.Op == other.Op && e.Type == other.Type && e.Column == other.Column && e.Parameter == other.Parameter &&
		e.Value == other.Value && e.Function == other.Function && e.Subquery == other.Subquery && slices.Equal(e.Values, other.Values) &&
		slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// Volatile reports whether evaluating e twice may give two values.
func (e *Expr) Volatile() bool {
	return e.Any(func(part *Expr) bool { return part.Op == OpCall && part.Function.Volatility == functions.Volatile })
}

// Conjuncts returns the terms that must all be true for e to be, in order.
func (e *Expr) Conjuncts() []*Expr {
	if e.Op != OpAnd {
		return []*Expr{e}
	}
	var terms []*Expr
	for _, term := range e.Args {
		terms = append(terms, term.Conjuncts()...)
	}
	return terms
}

// Equality returns the sides of e if it is an equality that their keys decide.
func (e *Expr) Equality() (left, right *Expr, ok bool) {
	if e.Op != OpCall || e.Function.Name != "=" || len(e.Args) != 2 {
		return nil, nil, false
	}
	left, right = withoutWidening(e.Args[0]), withoutWidening(e.Args[1])
	return left, right, ShareKeyEncoding(left.Type.Kind, right.Type.Kind)
}

// NullSafeEquality is Equality for the result of NotDistinct.
func (e *Expr) NullSafeEquality() (left, right *Expr, ok bool) {
	if e.Op != OpCoalesce {
		return nil, nil, false
	}
	left, right, ok = e.Args[0].Equality()
	return left, right, ok && e.Equal(NotDistinct(e.Args[0]))
}

// withoutWidening removes the conversions that leave a value's key as it was.
func withoutWidening(e *Expr) *Expr {
	e = e.Bare()
	if e.Op != OpCall || len(e.Args) != 1 || e.Function.Name != e.Type.Kind.ShortName() {
		return e
	}
	if from, to := e.Args[0].Type.Kind, e.Type.Kind; from < to && !to.IsBytes() && ShareKeyEncoding(from, to) {
		return withoutWidening(e.Args[0])
	}
	return e
}

// ShareKeyEncoding reports whether equal values of two kinds have equal keys.
func ShareKeyEncoding(a, b types.Kind) bool {
	return a == b || a.IsInteger() && b.IsInteger() || a.IsFloat() && b.IsFloat() || a.IsString() && b.IsString()
}

// NullIfAny returns the columns of which any one being NULL makes e NULL.
func (e *Expr) NullIfAny() (set ColumnSet) {
	switch {
	case e.Op == OpColumn:
		set.Add(e.Column)
	case e.Op == OpCall && !e.Function.SeesNulls, e.Op == OpRelabel, e.Op == OpNot, e.Op == OpIn:
		for _, arg := range e.Args {
			set = set.Union(arg.NullIfAny())
		}
	}
	return set
}

// NullsRejected returns the columns that are not NULL wherever all of the
// conditions are true.
func NullsRejected(conditions ...*Expr) (set ColumnSet) {
	for _, e := range conditions {
		rejected := e.NullIfAny()
		switch {
		case e.Op == OpAnd:
			rejected = NullsRejected(e.Args...)
		case e.Op == OpOr:
			rejected = NullsRejected(e.Args[0])
			for _, term := range e.Args[1:] {
				rejected = rejected.Intersection(NullsRejected(term))
			}
		case e.Op == OpNot && e.Args[0].Op == OpIsNull:
			rejected = e.Args[0].Args[0].NullIfAny()
		}
		set = set.Union(rejected)
	}
	return set
}
