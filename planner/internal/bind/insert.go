package bind

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Insert binds the rows to add to table. If complete, they have all of its
// columns. Otherwise they have the given fields, and are to be put in order
// before the rest are numbered or drawn.
func (b *Binder) Insert(table *catalog.Object, n *ast.Insert) (r *Relation, fields []int, complete bool) {
	b.restartWith(n.With)
	if fields = b.Fields(table, n.Columns); b.err != nil {
		return noRelation(), nil, true
	}
	q := n.Rows
	if q == nil {
		return b.insertValues(table, n, nil, &ast.Values{Rows: [][]ast.Expr{nil}}), nil, true
	}
	if values, ok := q.Body.(*ast.Values); ok && q.With == nil && q.OrderBy == nil && q.Offset == nil && q.Limit == nil {
		if q = generatingRow(values); q == nil {
			return b.insertValues(table, n, fields, values), nil, true
		}
	}
	source := b.limited(b.query(q))
	if !b.fits(n, fields, len(source.Columns), source.position) {
		return noRelation(), nil, true
	}
	var given []Column
	var taken []int
	for i, column := range source.Columns {
		if target := table.Columns[fields[i]]; b.takes(table, n, fields[i]) {
			given, taken = append(given, Column{target.Name, b.assign(column.Expr, target, "expression", source.position(i))}), append(taken, fields[i])
		}
	}
	before := b.volatileCalls
	row := b.Row(table, taken, func(field int) *logical.Expr { return given[field].Expr })
	if b.volatileCalls == before && len(source.Order) == 0 {
		return b.computed(source.Node, named(table, row)), nil, true
	}
	r = b.computed(source.Node, given)
	r.Order = slices.Concat(source.Order, source.arrival)
	for _, key := range r.Order {
		b.Plan.Compute(r.Node.(*logical.Project), "", b.Plan.Read(key.Column))
	}
	return r, taken, false
}

// Row returns each column of a new row of table, given the value of each of fields.
func (b *Binder) Row(table *catalog.Object, fields []int, value func(field int) *logical.Expr) []*logical.Expr {
	row := make([]*logical.Expr, len(table.Columns))
	for field, ordinal := range fields {
		row[ordinal] = b.Counted(table, ordinal, value(field), true)
	}
	for ordinal := range row {
		if row[ordinal] == nil {
			row[ordinal] = b.DefaultOf(table, ordinal)
		}
	}
	return row
}

func named(table *catalog.Object, row []*logical.Expr) []Column {
	columns := make([]Column, len(row))
	for i, e := range row {
		columns[i] = Column{table.Columns[i].Name, e}
	}
	return columns
}

// takes reports whether a column takes the value that an INSERT gives it.
func (b *Binder) takes(table *catalog.Object, n *ast.Insert, ordinal int) bool {
	if b.isGenerated(table, ordinal) {
		b.Fail(0, valueForGenerated(`cannot insert a non-DEFAULT value into column "%s"`, table.Columns[ordinal].Name))
	}
	kind := b.identity(table, ordinal)
	if kind == ast.Always && n.Overriding == ast.NoOverriding {
		b.Fail(0, generatedAlways(`cannot insert a non-DEFAULT value into column "%s"`, table.Columns[ordinal].Name).
			WithHint("Use OVERRIDING SYSTEM VALUE to override."))
	}
	return n.Overriding != ast.OverridingUserValue || kind == "" || kind == ast.Serial
}

// fits reports whether a row of the given width suits the columns of an INSERT.
func (b *Binder) fits(n *ast.Insert, fields []int, width int, position func(int) int) bool {
	if width > len(fields) {
		b.Failf(position(len(fields)), sqlerr.SyntaxError, "INSERT has more expressions than target columns")
	} else if width < len(n.Columns) {
		b.Failf(n.Columns[width].Position(), sqlerr.SyntaxError, "INSERT has more target columns than expressions")
	}
	return b.err == nil
}

// insertValues converts each value straight to its column's type, where a VALUES
// in a query would first find one type for each column.
func (b *Binder) insertValues(table *catalog.Object, n *ast.Insert, fields []int, list *ast.Values) *Relation {
	if !b.rectangular(list) || !b.fits(n, fields, len(list.Rows[0]), func(i int) int { return start(list.Rows[0][i]) }) {
		return noRelation()
	}
	values := &logical.Values{Rows: make([][]*logical.Expr, len(list.Rows))}
	c, defaults := withoutColumns("VALUES"), make([]*logical.Expr, len(table.Columns))
	special := make([]bool, len(table.Columns))
	for ordinal := range special {
		special[ordinal] = b.identity(table, ordinal) != "" || b.isGenerated(table, ordinal)
	}
	for i, given := range list.Rows {
		row := make([]*logical.Expr, len(table.Columns))
		for j, e := range given {
			ordinal := fields[j]
			if _, isDefault := e.(*ast.Default); isDefault || special[ordinal] && !b.takes(table, n, ordinal) {
				continue
			}
			if row[ordinal] = b.assign(b.expr(c, forColumn(e, table.Columns[ordinal])), table.Columns[ordinal], "expression", start(e)); special[ordinal] {
				row[ordinal] = b.Counted(table, ordinal, row[ordinal], true)
			}
		}
		for ordinal, e := range row {
			if e == nil && defaults[ordinal] == nil {
				defaults[ordinal] = b.DefaultOf(table, ordinal)
			}
			row[ordinal] = cmp.Or(e, defaults[ordinal])
		}
		values.Rows[i] = row
	}
	r := &Relation{Node: values}
	for _, column := range table.Columns {
		id := b.Plan.NewColumn(logical.Column{Name: column.Name, Type: column.Type})
		values.Columns, r.Columns = append(values.Columns, id), append(r.Columns, Column{column.Name, b.Plan.Read(id)})
	}
	return r
}

// Given is the id of the relation that holds, for the plans of Conflict and
// Returning, the rows that they are about.
const Given catalog.ID = 0

func (b *Binder) readGiven(columns []types.Column) *Relation {
	return b.readObject(&catalog.Object{ID: Given, Kind: catalog.Status, Columns: columns}, 0)
}

// Returning binds the RETURNING of an INSERT, over the rows that it has stored.
func (b *Binder) Returning(table *catalog.Object, n *ast.Insert) *Relation {
	b.restartWith(n.With)
	from := b.aliased(b.readGiven(table.Columns), table.Name, ast.Alias{Name: n.Alias}, table)
	return b.computed(from.node, b.returning(from.scope, n.Returning))
}

// Conflict binds DO UPDATE. Each given row has the row that is there, the proposed
// one and a number. Each that passes WHERE gives the new row and the same number.
func (b *Binder) Conflict(table *catalog.Object, n *ast.Insert) (r *Relation, assigned []int) {
	b.restartWith(n.With)
	width, number := len(table.Columns), types.Column{Name: "number", Type: types.Of(types.Int8)}
	given := b.readGiven(append(slices.Concat(table.Columns, table.Columns), number))
	present := b.aliased(&Relation{Columns: given.Columns[:width]}, table.Name, ast.Alias{Name: n.Alias}, table).scope
	proposed := b.aliased(&Relation{Columns: given.Columns[width : 2*width]}, "excluded", ast.Alias{}, nil).scope
	if n.OnConflict.DuplicateKey {
		proposed.columns = nil
	}
	from := b.filtered(fromItem{node: given.Node, scope: b.combine(present, proposed)}, n.OnConflict.Where)
	row, assigned := b.assignments(&from, table, present.columns, n.OnConflict.Set)
	return b.computed(from.node, append(row, given.Columns[2*width])), assigned
}
