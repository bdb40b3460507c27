package planner

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (d *definer) changeTable(table *catalog.Object, change ast.Change) {
	switch c := change.(type) {
	case *ast.AddColumn:
		d.addColumn(table, c)
	case *ast.DropColumn:
		d.dropColumn(table, c)
	case *ast.AlterDefault:
		d.alterDefault(table, c)
	case *ast.AlterType:
		d.alterType(table, c)
	case *ast.AlterNotNull:
		d.alterNotNull(table, c)
	case *ast.AddIdentity:
		d.alterIdentity(table, c)
	case *ast.AddConstraint:
		if c.Kind == ast.PrimaryKey {
			d.reshape(table)
			d.unchecked = table.ID
		}
		d.addConstraint(table, c.Constraint)
	case *ast.AddIndex:
		d.addIndex(table, c.Index, true)
	case *ast.DropConstraint:
		d.dropConstraint(table, c)
	case *ast.RenameConstraint:
		d.renameConstraint(table, c)
	case *ast.ValidateConstraint:
		d.validateConstraint(table, c.Constraint)
	}
}

// reshape has a table, as it is before a change, built again with all that reads it.
func (d *definer) reshape(table *catalog.Object) *Reshape {
	if d.Reshape == nil {
		d.Reshape = &Reshape{Table: table.ID, Defaults: make([]plan.Expr, len(table.Columns))}
		for ordinal := range table.Columns {
			d.Reshape.Sources = append(d.Reshape.Sources, ordinal)
		}
		d.stale = append(d.stale, table.ID)
	}
	return d.Reshape
}

func (d *definer) addColumn(table *catalog.Object, c *ast.AddColumn) {
	if table.Ordinal(c.Column.Name) >= 0 {
		d.failOrSkip(c.IfNotExists, columnExists(table, c.Column.Name))
		return
	}
	for _, sink := range d.cat().Dependents(table.ID) {
		if s, ok := sink.Statement.(*ast.CreateSink); ok && s.From.Query == nil {
			d.Fail(0, sqlerr.Unsupported("adding a column to a table that %s sends whole", d.describe(sink)).
				WithHint("Create the sink from a query, as in FROM (SELECT * FROM %s), which keeps its columns.", table.Label()))
		}
	}
	reshape, ordinal := d.reshape(table), len(table.Columns)
	table = d.edit(table.ID, func(table *catalog.Object) {
		table.Columns = append(table.Columns, d.column(c.Column))
		d.checkColumns(table.Columns)
		d.dependOnTypes(table)
	})
	d.completeColumn(table.ID, ordinal, c.Column)
	var value plan.Expr
	if e := d.DefaultOf(table, ordinal); !e.IsNull() {
		value = d.scalar(e)
	}
	reshape.Sources, reshape.Defaults = append(reshape.Sources, Added), append(reshape.Defaults, value)
	d.addConstraints(table.ID, c.Constraints)
	if d.cat().ByID(table.ID).Columns[ordinal].NotNull {
		d.unchecked = table.ID
	}
}

func (d *definer) dropColumn(table *catalog.Object, c *ast.DropColumn) {
	ordinal := table.Ordinal(c.Column)
	if ordinal < 0 {
		d.failOrSkip(c.IfExists, bind.NoSuchColumn(table, c.Column))
		return
	}
	if d.dropGeneratedFrom(table, ordinal, c.Cascade); d.failed() {
		return
	}
	table = d.cat().ByID(table.ID)
	ordinal = table.Ordinal(c.Column)
	var parts, others []*catalog.Object
	for _, dependent := range d.cat().Dependents(table.ID) {
		if needs := dependent.Needs(table.ID, ordinal); needs && dependent.On == table.ID && (dependent.References == nil || slices.Contains(dependent.Covers, ordinal)) {
			parts = append(parts, dependent)
		} else if needs {
			others = append(others, dependent)
		}
	}
	what := "column " + c.Column + " of " + d.describe(table)
	if d.remove(parts, others, what, c.Cascade); slices.Contains(table.Key, ordinal) {
		d.dropPrimaryKey(table, what, c.Cascade)
	}
	if d.failed() {
		return
	}
	reshape := d.reshape(table)
	reshape.Sources, reshape.Defaults = slices.Delete(reshape.Sources, ordinal, ordinal+1), slices.Delete(reshape.Defaults, ordinal, ordinal+1)
	reshape.Loosens = true
	d.setComment(table.ID, c.Column, "")
	edited := append(d.cat().Dependents(table.ID), d.cat().ByID(table.ID))
	for i, object := range edited {
		edited[i] = object.WithoutColumn(table.ID, ordinal)
	}
	d.dependOnTypes(edited[len(edited)-1])
	d.put(edited...)
}

func (d *definer) alterDefault(table *catalog.Object, c *ast.AlterDefault) {
	ordinal := d.Ordinal(table, ast.Identifier{Name: c.Column})
	switch old := d.cat().DefaultOf(table.ID, ordinal); {
	case ordinal < 0:
		return
	case d.isGenerated(table, ordinal):
		d.Failf(0, sqlerr.SyntaxError, `column "%s" of relation "%s" is a generated column`, c.Column, table.Name)
	case isIdentity(old):
		d.Failf(0, sqlerr.SyntaxError, `column "%s" of relation "%s" is an identity column`, c.Column, table.Name)
	case old != nil:
		d.remove([]*catalog.Object{old}, nil, "", false)
	}
	if c.Default != nil {
		d.addDefault(table, ordinal, c.Default)
	}
}

func (d *definer) alterNotNull(table *catalog.Object, c *ast.AlterNotNull) {
	ordinal := d.Ordinal(table, ast.Identifier{Name: c.Column})
	switch {
	case ordinal < 0 || table.Columns[ordinal].NotNull == c.NotNull:
		return
	case c.NotNull:
		d.unchecked = table.ID
	case isIdentity(d.cat().DefaultOf(table.ID, ordinal)):
		d.Failf(0, sqlerr.SyntaxError, `column "%s" of relation "%s" is an identity column`, c.Column, table.Name)
	case slices.Contains(table.Key, ordinal):
		d.Failf(0, sqlerr.InvalidTableDefinition, `column "%s" is in a primary key`, c.Column)
	default:
		d.reshape(table).Loosens = true
	}
	d.edit(table.ID, func(table *catalog.Object) { table.Columns[ordinal].NotNull = c.NotNull })
}

func (d *definer) alterIdentity(table *catalog.Object, c *ast.AddIdentity) {
	ordinal := d.Ordinal(table, ast.Identifier{Name: c.Column})
	refuse := func(why string) {
		d.Failf(0, sqlerr.ObjectNotInPrerequisiteState, `column "%s" of relation "%s" %s`, c.Column, table.Name, why)
	}
	switch old := d.cat().DefaultOf(table.ID, ordinal); {
	case ordinal < 0:
	case !table.Columns[ordinal].NotNull:
		refuse("must be declared NOT NULL before identity can be added")
	case isIdentity(old):
		refuse("is already an identity column")
	case old != nil || d.isGenerated(table, ordinal):
		refuse("already has a default value")
	default:
		d.addIdentity(table, ordinal, c.Identity)
	}
}
