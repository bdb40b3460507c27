package planner

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// alterType puts a new column in the place of an old one, with values computed
// from the row as it was before the statement.
func (d *definer) alterType(table *catalog.Object, c *ast.AlterType) {
	ordinal := d.Ordinal(table, ast.Identifier{Name: c.Column})
	if ordinal < 0 {
		return
	}
	reshape, column := d.reshape(table), table.Columns[ordinal]
	if column.Type = d.Type(c.Type); reshape.Sources[ordinal] == Added {
		d.Failf(0, sqlerr.FeatureNotSupported, `cannot alter type of column "%s" twice`, c.Column)
		return
	}
	value := bind.OfRow(d.altered, reshape.Sources[ordinal])
	if c.Using != nil {
		value = d.Transform(d.altered, c.Using)
	}
	if d.checkRetypable(table, ordinal, column.Type, c.Using != nil); d.failed() {
		return
	}
	conversion := Conversion{ordinal, d.overRow(d.altered, d.Converted(value, column, c.Using != nil))}
	reshape.Sources[ordinal], reshape.Conversions, reshape.Loosens = Added, append(reshape.Conversions, conversion), true
	table = d.edit(table.ID, func(table *catalog.Object) {
		table.Columns[ordinal] = column
		d.dependOnTypes(table)
	})
	if stored := d.cat().DefaultOf(table.ID, ordinal); isIdentity(stored) {
		if integerBits[column.Type.Kind] == 0 {
			d.Failf(0, sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
			return
		}
		d.configure(stored.Counter, integerBits[column.Type.Kind], ast.SequenceOptions{})
	}
	d.DefaultOf(table, ordinal)
	d.unchecked = table.ID
	for _, part := range d.cat().Dependents(table.ID) {
		if part.On == table.ID && part.References == nil && !part.NotValid && part.Needs(table.ID, ordinal) {
			d.constraints = append(d.constraints, part.ID)
		}
	}
}

// checkRetypable fails if something that needs a column could not follow it to another type.
func (d *definer) checkRetypable(table *catalog.Object, ordinal int, to types.Type, computed bool) {
	from := table.Columns[ordinal]
	keepsKeys := !computed && logical.ShareKeyEncoding(from.Type.Kind, to.Kind) && (to.Kind.IsInteger() || slices.Contains([]types.Kind{types.Text, types.Varchar}, to.Kind))
	for _, dependent := range d.cat().Dependents(table.ID) {
		switch {
		case !dependent.Needs(table.ID, ordinal):
		case dependent.References != nil && !keepsKeys:
			d.Fail(0, sqlerr.Unsupported("this change of the type of a column in a foreign key").WithHint("Drop %s first, and add it again afterwards.", d.describe(dependent)))
		case dependent.Kind == catalog.Generation:
			d.Failf(0, sqlerr.FeatureNotSupported, "cannot alter type of a column used by a generated column")
		case dependent.References == nil && dependent.On != table.ID:
			d.Fail(0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
				WithDetail(`%s depends on column "%s"`, d.describe(dependent), from.Name).WithHint("Drop it first, and create it again afterwards."))
		}
	}
}
