package planner

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (p *planner) foreignKeyColumns(table *catalog.Object, names []string) (columns []int) {
	for _, name := range names {
		if columns = append(columns, table.Ordinal(name)); table.Ordinal(name) < 0 {
			p.Failf(0, sqlerr.UndefinedColumn, `column "%s" referenced in foreign key constraint does not exist`, name)
		}
	}
	return columns
}

func (d *definer) defineForeignKey(key, table *catalog.Object, c ast.Constraint) {
	to := c.References
	key.Name = cmp.Or(c.Name, freeName(d.takenBeside(table), "_fkey", append([]string{table.Name}, c.Columns...)...))
	key.Covers = d.foreignKeyColumns(table, c.Columns)
	key.References = &catalog.References{MatchFull: to.MatchFull, Deferrable: to.Deferrable || to.Deferred, Deferred: to.Deferred, OnDelete: to.OnDelete, OnUpdate: to.OnUpdate}
	switch parent := d.cat().Find(catalog.Relations, d.SearchPath, to.Table.Schema, to.Table.Name); {
	case parent != nil:
		d.RequireInSchema(to.Table.Schema, catalog.Usage)
		d.Require(parent, catalog.Reference)
		d.refer(key, parent, to.Columns)
	case d.options.IgnoreForeignKeys:
		key.References.Awaited = &catalog.AwaitedTable{Schema: cmp.Or(to.Table.Schema, table.Schema), Name: to.Table.Name, Columns: to.Columns}
	default:
		d.Object(to.Table)
	}
}

// refer points a foreign key that is being edited at the named columns of a table.
func (d *definer) refer(key, parent *catalog.Object, names []string) {
	if parent.Kind != catalog.Table {
		d.Failf(0, sqlerr.WrongObjectType, `referenced relation "%s" is not a table`, parent.Name)
	}
	columns := parent.Key
	if len(names) > 0 {
		columns = d.foreignKeyColumns(parent, names)
	} else if len(columns) == 0 {
		d.Failf(0, sqlerr.UndefinedObject, `there is no primary key for referenced table "%s"`, parent.Name)
	}
	keys := d.uniqueKeys(parent)
	i := slices.IndexFunc(keys, func(unique *catalog.Object) bool {
		return slices.Equal(slices.Sorted(slices.Values(unique.KeyColumns())), slices.Sorted(slices.Values(columns)))
	})
	if i < 0 {
		d.Failf(0, sqlerr.InvalidForeignKey, `there is no unique constraint matching given keys for referenced table "%s"`, parent.Name)
	} else if len(columns) != len(key.Covers) {
		d.Failf(0, sqlerr.InvalidForeignKey, "number of referencing and referenced columns for foreign key disagree")
	}
	if d.failed() {
		return
	}
	d.checkKeyTypes(key, parent, columns)
	to := *key.References
	to.Table, to.Columns, to.Awaited = parent.ID, slices.Clone(columns), nil
	if key.DependsOn = append(key.DependsOn, parent.ID); keys[i] != parent {
		to.Index, key.DependsOn = keys[i].ID, append(key.DependsOn, keys[i].ID)
	}
	key.References = &to
}

func (d *definer) checkKeyTypes(key, parent *catalog.Object, columns []int) {
	for i, ordinal := range key.Covers {
		from, to := d.cat().ByID(key.On).Columns[ordinal], parent.Columns[columns[i]]
		if from.Type.Plain() == to.Type.Plain() || !from.Type.Kind.IsConstructed() && logical.ShareKeyEncoding(from.Type.Kind, to.Type.Kind) {
			continue
		}
		if _, casts := functions.Cast(from.Type, to.Type, functions.Implicit); casts {
			d.Fail(0, sqlerr.Unsupported("a foreign key from %s to %s", from.Type.Plain(), to.Type.Plain()).WithHint("Give both columns the same type."))
		}
		d.Fail(0, sqlerr.New(sqlerr.DatatypeMismatch, `foreign key constraint "%s" cannot be implemented`, key.Name).
			WithDetail(`Key columns "%s" and "%s" are of incompatible types: %s and %s.`, from.Name, to.Name, from.Type.Plain(), to.Type.Plain()))
	}
}

// resolveAwaiting completes the foreign keys that were waiting for a table, if their owners may refer to it.
func (d *definer) resolveAwaiting(id catalog.ID) {
	table := d.cat().ByID(id)
	for _, key := range d.cat().Objects() {
		if to := key.References; to != nil && to.Awaited != nil && to.Awaited.Schema == table.Schema && to.Awaited.Name == table.Name && !d.failed() &&
			d.cat().Allows(d.cat().OwnerOf(key), table, catalog.Reference) {
			d.edit(key.ID, func(key *catalog.Object) { d.refer(key, table, to.Awaited.Columns) })
		}
	}
}

// awaitAgain lets the foreign keys that refer to a table outlive it.
func (d *definer) awaitAgain(table *catalog.Object) {
	for _, key := range d.cat().Referrers(table.ID) {
		d.RequireOwner(d.cat().ByID(key.On))
		d.edit(key.ID, func(key *catalog.Object) {
			to := *key.References
			to.Awaited = &catalog.AwaitedTable{Schema: table.Schema, Name: table.Name, Columns: table.ColumnNames(to.Columns)}
			to.Table, to.Index, to.Columns = 0, 0, nil
			key.References, key.DependsOn = &to, []catalog.ID{key.On}
		})
	}
}
