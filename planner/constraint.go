package planner

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// constraint returns a table's constraint with a name, or nil. For the primary
// key that is the table itself, and for a UNIQUE constraint its index.
func (p *planner) constraint(table *catalog.Object, name string) *catalog.Object {
	if len(table.Key) > 0 && table.KeyName == name {
		return table
	}
	for _, part := range p.cat().Dependents(table.ID) {
		if part.On == table.ID && part.Name == name && (part.Kind == catalog.Constraint || part.Constrains) {
			return part
		}
	}
	return nil
}

const noSuchConstraint = `constraint "%s" of relation "%s" does not exist`

// existingConstraint is constraint, with an error in place of nil.
func (p *planner) existingConstraint(table *catalog.Object, name, missing string) *catalog.Object {
	found := p.constraint(table, name)
	if found == nil {
		p.Failf(0, sqlerr.UndefinedObject, missing, name, table.Name)
	}
	return found
}

func (p *planner) checkConstraintName(table *catalog.Object, name string, kind ast.ConstraintKind) {
	if existing := p.constraint(table, name); (kind == ast.Unique || kind == ast.PrimaryKey) && (existing == table || p.cat().ByName(table.Schema, name) != nil) {
		p.Failf(0, sqlerr.DuplicateTable, `relation "%s" already exists`, name)
	} else if existing != nil {
		p.Failf(0, sqlerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, name, table.Name)
	}
}

// addConstraints adds the keys first, so that a foreign key can refer to its own table.
func (d *definer) addConstraints(id catalog.ID, constraints []ast.Constraint) {
	var keys [][]string
	for _, kind := range []ast.ConstraintKind{ast.PrimaryKey, ast.Unique, ast.Check, ast.ForeignKey} {
		for _, c := range constraints {
			repeats := kind == ast.Unique && c.Name == "" && slices.ContainsFunc(keys, func(key []string) bool { return slices.Equal(key, c.Columns) })
			if c.Kind == kind && !repeats && !d.failed() {
				d.addConstraint(d.cat().ByID(id), c)
				keys = append(keys, c.Columns)
			}
		}
	}
}

func (d *definer) addConstraint(table *catalog.Object, c ast.Constraint) {
	if c.LocalName && c.Name != "" {
		c.Name = d.localName(table, c.Name)
	}
	if c.Name != "" {
		d.checkConstraintName(table, c.Name, c.Kind)
	}
	part := newPart(catalog.Constraint, table, c.Name)
	suffix, columns := "", c.Columns
	switch c.Kind {
	case ast.PrimaryKey:
		d.edit(table.ID, func(table *catalog.Object) { d.primaryKey(table, c) })
		return
	case ast.Unique:
		suffix, part.Kind, part.Unique, part.Constrains, part.Covers = "_key", catalog.Index, true, true, d.keyColumns(table, c, "unique")
	case ast.Check:
		suffix, columns = "_check", d.defineCheck(part, table, c.Condition)
	case ast.ForeignKey:
		suffix = "_fkey"
		d.defineForeignKey(part, table, c)
		d.checkActionsOnGenerated(part)
	}
	part.Name = cmp.Or(c.Name, freeName(d.takenBeside(table), suffix, append([]string{table.Name}, columns...)...))
	d.add(part)
	if c.Kind != ast.Check {
		d.stale = append(d.stale, part.ID)
	}
	if _, alters := d.statement.(*ast.Alter); alters && c.NotValid {
		d.edit(part.ID, func(part *catalog.Object) { part.NotValid = true })
	} else if alters && c.Kind != ast.Unique {
		d.unchecked, d.constraints = table.ID, append(d.constraints, part.ID)
	}
}

// defineCheck returns the one column that the condition reads, if it reads just one.
func (d *definer) defineCheck(check, table *catalog.Object, condition ast.Expr) []string {
	read := logical.ColumnsOf(d.Condition(table, condition))
	check.Expressions, check.Bound = d.positions(condition), condition
	d.TakeNames(check)
	var names []string
	for ordinal, column := range table.Columns {
		if read.Has(logical.ColumnID(ordinal)) {
			names = append(names, column.Name)
		}
	}
	if len(names) > 1 {
		return nil
	}
	return names
}

func (d *definer) dropConstraint(table *catalog.Object, change *ast.DropConstraint) {
	name := cmp.Or(change.Constraint, table.KeyName)
	what := "constraint " + name + " on " + d.describe(table)
	constraint := d.constraint(table, name)
	for _, index := range d.cat().Indexes(table.ID) {
		if change.OrIndex && index.Name == name {
			constraint = index
		}
	}
	switch constraint {
	case nil:
		d.failOrSkip(change.IfExists, sqlerr.New(sqlerr.UndefinedObject, noSuchConstraint, name, table.Name))
	case table:
		d.dropPrimaryKey(table, what, change.Cascade)
	default:
		d.remove([]*catalog.Object{constraint}, nil, what, change.Cascade)
	}
}

func (d *definer) dropPrimaryKey(table *catalog.Object, what string, cascade bool) {
	referrers := slices.DeleteFunc(d.cat().Referrers(table.ID), func(key *catalog.Object) bool { return key.References.Index != 0 })
	d.remove(nil, referrers, what, cascade)
	d.reshape(table).Loosens = true
	d.edit(table.ID, func(table *catalog.Object) { table.Key, table.KeyName, table.KeyComment = nil, "", "" })
}

func (d *definer) renameConstraint(table *catalog.Object, change *ast.RenameConstraint) {
	switch constraint := d.existingConstraint(table, change.Constraint, `constraint "%s" for table "%s" does not exist`); {
	case constraint == nil:
	case constraint == table:
		d.checkConstraintName(table, change.To, ast.PrimaryKey)
		d.edit(table.ID, func(table *catalog.Object) { table.KeyName = change.To })
	case constraint.Kind == catalog.Index:
		d.rename(constraint, constraint.Schema, change.To)
	default:
		d.checkConstraintName(table, change.To, ast.Check)
		d.edit(constraint.ID, func(constraint *catalog.Object) { constraint.Name = change.To })
	}
}

func (d *definer) validateConstraint(table *catalog.Object, name string) {
	switch constraint := d.existingConstraint(table, name, noSuchConstraint); {
	case constraint == nil:
	case constraint.Kind != catalog.Constraint:
		d.Failf(0, sqlerr.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key or check constraint`, name, table.Name)
	default:
		d.edit(constraint.ID, func(constraint *catalog.Object) { constraint.NotValid = false })
		d.unchecked, d.constraints = table.ID, append(d.constraints, constraint.ID)
	}
}
