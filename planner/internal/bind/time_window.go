package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// timeWindows has the number of intervals that each function takes.
var timeWindows = map[string]int{"tumble": 1, "hop": 2, "session": 1}

var timeWindowUsage = map[string]string{
	"tumble":  "tumble(relation, time, size)",
	"hop":     "hop(relation, time, size, slide)",
	"session": "session(relation, time, gap [, key, ...])",
}

// timeWindow binds a function that gives each row of a relation with the start and
// end of each window that holds it. A row without a finite time is in none.
func (b *Binder) timeWindow(n *ast.Functions, call *ast.Call) fromItem {
	usage, intervals := "Write "+timeWindowUsage[call.Name]+".", timeWindows[call.Name]
	plain := !n.Ordinality && len(n.Calls[0].Columns) == 0 && !call.Variadic && !call.Distinct && call.Over == nil && call.Filter == nil && len(call.OrderBy) == 0
	var relation ast.TableExpr
	if extra := len(call.Args) - 2 - intervals; plain && (extra == 0 || extra > 0 && call.Name == "session") {
		relation = relationNamedBy(call.Args[0], call.Name)
	}
	if relation == nil {
		b.Fail(call.Position(), sqlerr.New(sqlerr.SyntaxError, "invalid call of %s", call.Name).WithHint("%s", usage))
		return noItem()
	}
	from := b.tableExpr(relation)
	b.trace.noteWindowed(n, relation)
	c := context{scope: from.scope, clause: "the arguments of " + call.Name}
	time := b.eventTime(c, call.Args[1])
	lengths := make([]*logical.Expr, intervals)
	for i := range lengths {
		lengths[i] = b.windowLength(c, call.Args[2+i])
	}
	if b.err != nil {
		return noItem()
	}
	finite := logical.Filtered(from.node, []*logical.Expr{b.function("isfinite", 0, []*logical.Expr{time})})
	project := b.Plan.Keep(finite, finite.Output())
	r := &Relation{Node: project, arrival: from.arrival}
	var first, end *logical.Expr
	switch call.Name {
	case "session":
		r.Node, first, end = b.sessions(project, time, lengths[0], c, call.Args[3:])
	case "hop":
		earliest := b.operator("+", 0, b.binned(b.operator("-", 0, time, lengths[0]), lengths[1]), lengths[1])
		// With both ends binned, the rows of one slide differ only in what else the query reads, and are expanded together.
		ends := []*logical.Expr{earliest, b.binned(time, lengths[1]), lengths[1]}
		first = b.Plan.Read(b.Plan.Compute(project, "window_start", b.function("generate_series", 0, ends)))
		b.withSets(project, finite)
	default:
		first = b.Plan.Read(b.Plan.Compute(project, "window_start", b.binned(time, lengths[0])))
	}
	if end == nil {
		end = b.operator("+", 0, first, lengths[0])
	}
	r.Columns = append(slices.DeleteFunc(slices.Clone(from.scope.columns), isWindowBound), Column{"window_start", first}, Column{"window_end", end})
	return b.aliased(b.settled(r), from.scope.tables[0].name, n.Alias, nil)
}

// isWindowBound picks the columns that a window over windows replaces.
func isWindowBound(column Column) bool {
	return column.Name == "window_start" || column.Name == "window_end"
}

// relationNamedBy returns the relation that an argument stands for, or nil.
func relationNamedBy(e ast.Expr, function string) ast.TableExpr {
	switch n := e.(type) {
	case *ast.ColumnRef:
		return &ast.Table{Name: ast.Name{Schema: n.Table, Name: n.Name, Position: n.Position()}}
	case *ast.ScalarSubquery:
		return &ast.Subquery{Query: n.Query, Alias: ast.Alias{Name: function}}
	}
	return nil
}

func (b *Binder) eventTime(c context, e ast.Expr) *logical.Expr {
	time := b.typed(b.expr(c, e))
	switch time.Type.Kind {
	case types.Date:
		return b.cast(time, types.Of(types.Timestamp), start(e))
	case types.Timestamp, types.TimestampTZ:
		return logical.Relabel(time, time.Type.Plain())
	}
	return b.Fail(start(e), sqlerr.New(sqlerr.DatatypeMismatch, "the time of a window must be a timestamp or a date, not type %s", time.Type.Plain()).
		WithHint("For seconds since 1970, use to_timestamp()."))
}

// windowLength binds a constant interval, in which a day is 24 hours.
func (b *Binder) windowLength(c context, e ast.Expr) *logical.Expr {
	value := b.Constant(b.argument(c, e, types.Interval, "a time window"), start(e), "a variable length of a time window")
	var written types.Span
	if !value.Null {
		written = types.DecodeSpan([]byte(value.Bytes))
	}
	span, fits := written.InMicros()
	if written.Months != 0 || !fits || span.Micros <= 0 {
		return b.Fail(start(e), sqlerr.New(sqlerr.InvalidParameterValue, "the length of a time window must be positive, and have no months or years").
			WithHint("For calendar months, group by date_trunc('month', time)."))
	}
	return logical.Constant(types.Of(types.Interval), types.Value{Bytes: string(types.AppendSpan(nil, span))})
}

// binned returns the last multiple of a length, counted from 1970, that is not after a time.
func (b *Binder) binned(time, length *logical.Expr) *logical.Expr {
	return b.function("date_bin", 0, []*logical.Expr{length, time, logical.Constant(time.Type, types.Value{Word: types.UnixEpochMicros})})
}

func (b *Binder) sessions(input *logical.Project, time, gap *logical.Expr, c context, keys []ast.Expr) (node logical.Node, first, end *logical.Expr) {
	bound := func(name string) logical.ColumnID {
		return b.Plan.NewColumn(logical.Column{Name: name, Type: time.Type})
	}
	n := &logical.Sessions{
		Input: input, Time: b.Plan.Compute(input, "", time.Bare()), Until: b.Plan.Compute(input, "", b.operator("+", 0, time, gap)),
		Start: bound("window_start"), Last: bound("last"), End: bound("window_end"),
	}
	for _, key := range keys {
		n.Keys = appendNew(n.Keys, b.Plan.Compute(input, "", b.comparable(b.expr(c, key), "an equality", start(key))))
	}
	return n, b.Plan.Read(n.Start), b.Plan.Read(n.End)
}
