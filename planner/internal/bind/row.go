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

// buildRow returns the row of some named values. A literal stays Unknown in it,
// so that it can still be matched with a field of another row.
func (b *Binder) buildRow(columns []Column) *logical.Expr {
	e, fields := &logical.Expr{Op: logical.OpCall, Function: functions.BuildRow}, make([]types.Field, len(columns))
	for i, column := range columns {
		value := column.Expr
		if value.Op != logical.OpConstant {
			value = b.typed(value)
		}
		e.Args, fields[i] = append(e.Args, value), types.Field{Name: column.Name, Type: value.Type}
	}
	e.Type = types.RowOf(fields)
	return e
}

// anonymousRow is buildRow with the names f1, f2 and so on.
func (b *Binder) anonymousRow(values []*logical.Expr) *logical.Expr {
	columns := make([]Column, len(values))
	for i, value := range values {
		columns[i] = Column{"f" + strconv.Itoa(i+1), value}
	}
	return b.buildRow(columns)
}

// rowFields binds the fields of a constructor, in which a star stands for many.
func (b *Binder) rowFields(c context, n *ast.Row) (fields []*logical.Expr) {
	for _, field := range n.Fields {
		star, ok := field.(*ast.Star)
		if !ok {
			fields = append(fields, b.expr(c, field))
			continue
		}
		for _, column := range b.starColumns(c, star) {
			fields = append(fields, placed(column.Expr, star.Position()))
		}
	}
	b.tooWide(len(fields))
	return fields
}

// starColumns returns what table.* or (row).* stands for in a list.
func (b *Binder) starColumns(c context, star *ast.Star) []Column {
	if star.Row == nil {
		return b.qualifiedStar(c.scope, star)
	}
	row := b.expr(c, star.Row)
	if row.Type.Kind != types.Row {
		b.Failf(star.Position(), sqlerr.WrongObjectType, "type %s is not composite", row.Type.Plain())
	}
	return b.fieldsOf(b.repeated(row, len(row.Type.Fields()), star.Position()))
}

// fieldsOf returns each field of a row value.
func (b *Binder) fieldsOf(row *logical.Expr) (columns []Column) {
	for i, field := range row.Type.Fields() {
		columns = append(columns, Column{field.Name, b.selectField(row, i)})
	}
	return columns
}

// selectField returns the field of a row value at a position, from 0.
func (b *Binder) selectField(row *logical.Expr, i int) *logical.Expr {
	if row.Function == functions.BuildRow && row.Harmless() && !hasSet(row) {
		return b.typed(row.Args[i])
	}
	t := row.Type.Fields()[i].Type
	if t.Kind == types.Unknown {
		t = types.Of(types.Text)
	}
	return &logical.Expr{Op: logical.OpCall, Type: t, Function: functions.SelectField, Args: []*logical.Expr{row, integerConstant(int64(i))}}
}

func integerConstant(n int64) *logical.Expr {
	return logical.Constant(types.Of(types.Int4), types.Value{Word: n})
}

func (b *Binder) fieldSelection(c context, n *ast.FieldSelection) *logical.Expr {
	row := b.expr(c, n.Arg)
	fields, named := row.Type.Fields(), func(field types.Field) bool { return field.Name == n.Name }
	switch i := slices.IndexFunc(fields, named); {
	case row.Type.Kind != types.Row:
		return b.Failf(n.Position(), sqlerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", n.Name, row.Type.Plain())
	case i < 0:
		return b.Failf(n.Position(), sqlerr.UndefinedColumn, `could not identify column "%s" in record data type`, n.Name)
	case slices.ContainsFunc(fields[i+1:], named):
		return b.Failf(n.Position(), sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, n.Name)
	default:
		return b.selectField(row, i)
	}
}

// undefinedRow is the type of a call whose fields a column definition list must give.
var undefinedRow = types.Of(types.Row)

func (b *Binder) withKnownFields(e *logical.Expr, n *ast.Call) *logical.Expr {
	if e.Type == undefinedRow {
		return b.Fail(n.Position(), sqlerr.New(sqlerr.FeatureNotSupported, "could not determine row type for result of %s", n.Name).
			WithHint("Call it in FROM with a column definition list, as in %s(…) AS r (a integer, b text).", n.Name))
	}
	return e
}

// defineFields applies a column definition list, which may be empty, to a call in FROM.
func (b *Binder) defineFields(e *logical.Expr, columns []ast.ColumnDefinition, position int) *logical.Expr {
	switch {
	case e.Type == undefinedRow && len(columns) == 0:
		return b.Failf(position, sqlerr.SyntaxError, `a column definition list is required for functions returning "record"`)
	case e.Type.Kind != types.Row && len(columns) > 0, e.Op == logical.OpCall && e.Function.Columns != nil && len(columns) > 0:
		return b.Failf(position, sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
	case len(columns) == 0 || b.tooWide(len(columns)):
		return e
	}
	var fields []types.Field
	for _, column := range columns {
		if slices.ContainsFunc(fields, func(field types.Field) bool { return field.Name == column.Name }) {
			b.Failf(column.Position(), sqlerr.DuplicateColumn, `column name "%s" specified more than once`, column.Name)
		}
		fields = append(fields, types.Field{Name: column.Name, Type: b.Type(column.Type)})
	}
	alike := func(held, defined types.Field) bool {
		return held.Type == defined.Type || held.Type.Plain() == defined.Type || held.Type.Kind == types.Unknown && defined.Type.Kind == types.Text
	}
	if e.Type != undefinedRow && !slices.EqualFunc(e.Type.Fields(), fields, alike) {
		return b.Failf(position, sqlerr.DatatypeMismatch, "function return row and query-specified return row do not match")
	}
	e = e.WithArgs(e.Args)
	e.Type = types.RowOf(fields)
	return e
}

// nullableSide is an input of an outer join that the join may replace with NULLs.
type nullableSide struct {
	node *logical.Node
	// matched, once a whole row needs it, is a column that is true in each of the side's own rows.
	matched *logical.Expr
}

// markNullable notes the innermost such input that each table of s is in.
func (s *scope) markNullable(node *logical.Node) {
	side := &nullableSide{node: node}
	for i := range s.tables {
		if s.tables[i].side == nil {
			s.tables[i].side = side
		}
	}
}

// wholeRow returns a table of this query or of an enclosing one as a value, or nil.
func (b *Binder) wholeRow(s *scope, schema, name string, position int) *logical.Expr {
	if t := s.table(schema, name); t != nil {
		return b.rowOfTable(t, position)
	}
	for f := b.outer; f != nil; f = f.outer {
		if t := f.context.scope.table(schema, name); t != nil {
			return b.outerValue(f, b.rowOfTable(t, position), position)
		}
	}
	return nil
}

// rowOfTable is NULL, and not a row of NULLs, where an outer join found no match.
func (b *Binder) rowOfTable(t *table, position int) *logical.Expr {
	if t.scalar {
		return placed(t.columns[0].Expr, position)
	}
	row := b.buildRow(b.noteReads(t.columns)).MapArgs(func(field *logical.Expr) *logical.Expr { return placed(field, position) })
	return b.whereMatched(t, row, position)
}

// whereMatched returns value for the table's own rows, and NULL where an outer join found none.
func (b *Binder) whereMatched(t *table, value *logical.Expr, position int) *logical.Expr {
	if t.side == nil {
		return value
	}
	if t.side.matched == nil {
		project := &logical.Project{Input: *t.side.node}
		for _, id := range project.Input.Output() {
			project.Items = append(project.Items, logical.Item{ID: id, Expr: b.Plan.Read(id)})
		}
		matched := b.Plan.Compute(project, "*", logical.Bool(true))
		b.Plan.Column(matched).Table = t.name
		*t.side.node, t.side.matched = project, b.Plan.Read(matched)
	}
	return logical.When(placed(t.side.matched, position), value)
}

// starValue binds table.* or (row).* where one value is wanted.
func (b *Binder) starValue(c context, star *ast.Star) *logical.Expr {
	if star.Row != nil {
		return b.Failf(star.Position(), sqlerr.FeatureNotSupported, `row expansion via "*" is not supported here`)
	}
	if row := b.wholeRow(c.scope, star.Schema, star.Table, star.Position()); row != nil {
		return row
	}
	return b.Fail(star.Position(), c.scope.missingTable(star.Table))
}
