package planner

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// addGeneration makes a column a generated one. Those before it are complete.
func (d *definer) addGeneration(table *catalog.Object, ordinal int, e ast.Expr) {
	limit := functions.Immutable
	if d.statement.Dialect() == ast.MySQL {
		limit = functions.ZoneDependent
	}
	if logical.ColumnsOf(d.Generation(table, ordinal, e, limit)).Has(logical.ColumnID(ordinal)) {
		d.Fail(e.Position(), readsGenerated(table.Columns[ordinal].Name))
	}
	for _, earlier := range d.cat().Parts(table.ID, catalog.Generation) {
		if earlier.Needs(table.ID, ordinal) {
			d.Fail(0, readsGenerated(table.Columns[ordinal].Name))
		}
	}
	d.addExpression(catalog.Generation, table, ordinal, e)
}

func readsGenerated(column string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidObjectDefinition, `cannot use generated column "%s" in column generation expression`, column).
		WithDetail("A generated column can read only those generated columns that come before it.")
}

func (p *planner) isGenerated(table *catalog.Object, ordinal int) bool {
	return p.cat().PartOf(table.ID, ordinal, catalog.Generation) != nil
}

// generatedColumns returns the positions of those of a table.
func (p *planner) generatedColumns(table *catalog.Object) (ordinals []int) {
	for _, part := range p.cat().Parts(table.ID, catalog.Generation) {
		ordinals = append(ordinals, part.Covers[0])
	}
	return ordinals
}

// generating computes a table's row from one whose generated columns are out of
// date. It is nil if the table has none.
func (p *planner) generating(table *catalog.Object) (row []plan.Expr) {
	for _, e := range p.Generated(table) {
		row = append(row, p.overRow(table, e))
	}
	return row
}

// planAddedGenerated has the rows of a reshaped table given the generated columns that it has gained.
func (d *definer) planAddedGenerated() {
	if d.Reshape == nil {
		return
	}
	table := d.cat().ByID(d.Reshape.Table)
	if table == nil || !slices.ContainsFunc(d.generatedColumns(table), func(ordinal int) bool { return d.Reshape.Sources[ordinal] == Added }) {
		return
	}
	d.Reshape.Generated = d.generating(table)
	for ordinal := range d.Reshape.Generated {
		if d.Reshape.Sources[ordinal] != Added {
			d.Reshape.Generated[ordinal] = d.overRow(table, bind.OfRow(table, ordinal))
		}
	}
}

// dropGeneratedFrom drops the generated columns that read one that is to be dropped.
func (d *definer) dropGeneratedFrom(table *catalog.Object, ordinal int, cascade bool) {
	describe := func(ordinal int) string { return "column " + table.Columns[ordinal].Name + " of " + d.describe(table) }
	for _, part := range slices.Backward(d.cat().Parts(table.ID, catalog.Generation)) {
		generated := part.Covers[0]
		if generated == ordinal || !part.Needs(table.ID, ordinal) || d.cat().ByID(part.ID) == nil {
			continue
		}
		if !cascade {
			d.Fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because other objects depend on it", describe(ordinal)).
				WithDetail("%s depends on %s", describe(generated), describe(ordinal)).WithHint("Use DROP ... CASCADE to drop the dependent objects too."))
			return
		}
		d.Notices = append(d.Notices, notice("drop cascades to %s", describe(generated)))
		d.dropColumn(d.cat().ByID(table.ID), &ast.DropColumn{Column: table.Columns[generated].Name, Cascade: true})
	}
}

// checkActionsOnGenerated refuses a foreign key whose action would set a generated column.
func (d *definer) checkActionsOnGenerated(key *catalog.Object) {
	table, to := d.cat().ByID(key.On), key.References
	if to == nil || !slices.ContainsFunc(key.Covers, func(ordinal int) bool { return d.isGenerated(table, ordinal) }) {
		return
	}
	const message = "invalid %s action for foreign key constraint containing generated column"
	if to.OnUpdate != ast.NoAction && to.OnUpdate != ast.Restrict {
		d.Failf(0, sqlerr.SyntaxError, message, "ON UPDATE")
	}
	if to.OnDelete == ast.SetNull || to.OnDelete == ast.SetDefault {
		d.Failf(0, sqlerr.SyntaxError, message, "ON DELETE")
	}
}
