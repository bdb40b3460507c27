package planner

import (
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (d *definer) createOrReplaceMaterialized(s *ast.CreateView) {
	if build := d.createMaterializedView(s); s.OrReplace && !d.failed() && d.namesake(build.Built()) != nil {
		d.replaceMaterialized(d.namesake(build.Built()), build.Built())
	} else {
		d.addBuild(s.Create, build)
	}
}

// replaceMaterialized gives a materialized view another query. Its columns may change, as long as those that others read keep their names.
func (d *definer) replaceMaterialized(old, view *catalog.Object) {
	if old.Kind != catalog.MaterializedView {
		d.Failf(0, sqlerr.WrongObjectType, `"%s" is not a materialized view`, old.Name)
		return
	}
	moved := make([]int, len(old.Columns))
	for i, column := range old.Columns {
		moved[i] = view.Ordinal(column.Name)
	}
	for _, dependent := range d.cat().Dependents(old.ID) {
		for i, column := range old.Columns {
			if moved[i] == catalog.Dropped && dependent.Needs(old.ID, i) {
				d.Fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, `cannot leave out column "%s" of %s because %s depends on it`, column.Name, d.describe(old), d.describe(dependent)).
					WithHint("Keep a column of that name, or first drop or replace what depends on it."))
			}
		}
		d.put(dependent.WithColumnsMoved(old.ID, func(ordinal int) int { return moved[ordinal] }))
	}
	if d.replace(old, view); d.failed() {
		return
	}
	d.edit(view.ID, func(edited *catalog.Object) {
		edited.Comments = map[string]string{}
		for column, comment := range old.Comments {
			if column == "" || view.Ordinal(column) >= 0 {
				edited.Comments[column] = comment
			}
		}
	})
}

// SameColumns reports whether whoever follows a relation with some columns can follow one with others.
func SameColumns(a, b []types.Column) bool {
	return slices.EqualFunc(a, b, func(a, b types.Column) bool { return a.Name == b.Name && a.Type == b.Type })
}

// checkSinkGoesOn fails if a sink that has been planned again would send other columns.
func (d *definer) checkSinkGoesOn(old *catalog.Object) {
	sink := d.cat().ByID(old.ID)
	same := SameColumns(old.Columns, sink.Columns)
	if sink.Statement.(*ast.CreateSink).From.Query == nil {
		// It sends whatever columns a stored relation has.
		for _, id := range sink.DependsOn {
			if followed := d.cat().ByID(id); followed.Stored() {
				same = same && SameColumns(d.before.ByID(id).Columns, followed.Columns)
			}
		}
	}
	if !same {
		d.Fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change the columns that %s sends", d.describe(old)).
			WithHint("Keep their names, order and types. Or drop the sink first, and create it again afterwards."))
	}
}
