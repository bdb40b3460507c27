package bind

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Sequences is the state of sequences as one session sees it. Plans call it as they run.
type Sequences interface {
	Next(sequence *catalog.Object) (int64, error)
	Current(sequence *catalog.Object) (int64, error)
	Last() (int64, error)
	// State returns what Set would need in order to leave the sequence as it is.
	State(sequence *catalog.Object) (value int64, called bool, err error)
	// Set makes value the last one given out if called is set, and else the next.
	Set(sequence *catalog.Object, value int64, called bool) error
	// Pass makes every later value higher than the given one.
	Pass(sequence *catalog.Object, value int64) error
}

// sequenceCall returns a volatile bigint that compute gives for each row.
func (b *Binder) sequenceCall(name string, position int, args []*logical.Expr, compute func(args []*types.Vector, row int) (int64, error)) *logical.Expr {
	f := &functions.Function{Name: name, Args: kindsOfArguments(args), Result: types.Int8, Volatility: functions.Volatile, Interacts: true, Kernel: func(c *functions.Call) {
		for _, row := range c.Rows {
			var err error
			if c.Out.Words[row], err = compute(c.Args, int(row)); err != nil {
				c.Fail(row, err)
			}
		}
	}}
	if b.volatileCalls++; b.Plan.Maintained {
		return b.Fail(position, b.unmaintainable(f))
	}
	return logical.Call(f, args...)
}

func textConstant(value string) *logical.Expr {
	return logical.Constant(types.Of(types.Text), types.Value{Bytes: value})
}

func (b *Binder) nextValue(sequence *catalog.Object) *logical.Expr {
	state := b.Sequences
	return b.sequenceCall("nextval", 0, []*logical.Expr{textConstant(sequence.Label())}, func([]*types.Vector, int) (int64, error) {
		return state.Next(sequence)
	})
}

// readSequence gives the one row of a sequence in FROM.
func (b *Binder) readSequence(sequence *catalog.Object, position int) *Relation {
	state := b.Sequences
	lastValue := b.sequenceCall("last_value", position, nil, func([]*types.Vector, int) (int64, error) {
		value, _, err := state.State(sequence)
		return value, err
	})
	isCalled := b.sequenceCall("is_called", position, nil, func([]*types.Vector, int) (int64, error) {
		_, called, err := state.State(sequence)
		if called {
			return 1, nil
		}
		return 0, err
	})
	zero := logical.Constant(types.Of(types.Int8), types.Value{})
	return b.computed(logical.OneRow(), []Column{{"last_value", lastValue}, {"log_cnt", zero}, {"is_called", b.operator("<>", position, isCalled, zero)}})
}

// Counted returns what a column stores for a value that it is given. For one
// that auto-increments, NULL in a new row asks for the next number, and any
// other value moves its sequence on.
func (b *Binder) Counted(table *catalog.Object, ordinal int, value *logical.Expr, newRow bool) *logical.Expr {
	stored := b.Plan.Catalog.DefaultOf(table.ID, ordinal)
	if stored == nil || stored.Identity != ast.AutoIncrement || b.err != nil {
		return value
	}
	state, sequence := b.Sequences, b.Plan.Catalog.ByID(stored.Counter)
	e := b.sequenceCall("auto_increment", 0, []*logical.Expr{value}, func(args []*types.Vector, row int) (int64, error) {
		if args[0].IsNull(row) {
			return state.Next(sequence)
		}
		return args[0].Words[row], state.Pass(sequence, args[0].Words[row])
	})
	e.Function.SeesNulls = newRow
	return b.Assigned(e, table.Columns[ordinal])
}

// sequenceFunction binds a function that reads or moves a sequence, or returns nil.
func (b *Binder) sequenceFunction(c context, n *ast.Call) *logical.Expr {
	state, arity := b.Sequences, len(n.Args)
	switch {
	case n.Name == "lastval" && arity == 0:
		return b.sequenceCall(n.Name, n.Position(), nil, func([]*types.Vector, int) (int64, error) { return state.Last() })
	case (n.Name == "nextval" || n.Name == "currval") && arity == 1, n.Name == "setval" && (arity == 2 || arity == 3):
	default:
		return nil
	}
	name, find := b.sequenceArgument(c, n.Args[0])
	args, find := []*logical.Expr{name}, b.checkedSequence(n.Name, find)
	for i, kind := range []types.Kind{types.Int8, types.Bool}[:arity-1] {
		args = append(args, b.argument(c, n.Args[i+1], kind, n.Name))
	}
	return b.sequenceCall(n.Name, n.Position(), args, func(args []*types.Vector, row int) (int64, error) {
		switch sequence, err := find(args[0].Bytes(row)); {
		case err != nil:
			return 0, err
		case n.Name == "nextval":
			return state.Next(sequence)
		case n.Name == "currval":
			return state.Current(sequence)
		default:
			return args[1].Words[row], state.Set(sequence, args[1].Words[row], arity == 2 || args[2].Words[row] != 0)
		}
	})
}

// sequenceArgument binds the name of a sequence, and returns how to find it. A
// literal is found now, so that a definition depends on it.
func (b *Binder) sequenceArgument(c context, e ast.Expr) (*logical.Expr, func(name []byte) (*catalog.Object, error)) {
	if cast, ok := e.(*ast.Cast); ok && cast.Type.Name == "regclass" {
		e = cast.Arg
	}
	cat, path := b.Plan.Catalog, b.SearchPath
	asSequence := func(object *catalog.Object, err error) (*catalog.Object, error) {
		if err == nil && object.Kind != catalog.Sequence {
			err = sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a sequence`, object.Name)
		}
		return object, err
	}
	literal, ok := e.(*ast.Literal)
	if !ok || literal.Kind != ast.StringLiteral {
		return b.relationName(c, e), func(name []byte) (*catalog.Object, error) {
			return asSequence(relationNamed(cat, path, string(name)))
		}
	}
	name, err := ast.ParseName(literal.Text)
	if err != nil {
		return b.Fail(literal.Position(), err), nil
	}
	name.Position = literal.Position()
	object := b.Object(name)
	b.trace.noteRelation(literal, object)
	return textConstant(literal.Text), func([]byte) (*catalog.Object, error) { return asSequence(cat.ByID(object.ID), nil) }
}

// relationName binds an expression that gives a relation, by its name or its object id, as text.
func (b *Binder) relationName(c context, e ast.Expr) *logical.Expr {
	name := b.typed(b.expr(c, e))
	if !name.Type.Kind.IsString() {
		name = b.cast(name, types.Of(types.RegClass), start(e))
	}
	return b.cast(name, types.Of(types.Text), start(e))
}

func relationNamed(cat *catalog.Catalog, path []string, text string) (*catalog.Object, error) {
	name, err := ast.ParseName(text)
	if err != nil {
		return nil, err
	}
	if object := cat.Find(catalog.Relations, path, name.Schema, name.Name); object != nil {
		return object, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, name)
}

// CurrentSchema returns the first schema of the search path that exists, or nothing.
func (b *Binder) CurrentSchema() string {
	for _, schema := range b.SearchPath {
		if b.Plan.Catalog.HasSchema(schema) || catalog.IsPostgresSchema(schema) {
			return schema
		}
	}
	return ""
}

func kindsOfArguments(args []*logical.Expr) (kinds []types.Kind) {
	for _, arg := range args {
		kinds = append(kinds, arg.Type.Kind)
	}
	return kinds
}
