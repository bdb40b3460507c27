package planner

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Replan plans an object again, with its names standing for what they always
// did, in a catalog that has all that it depends on. It returns the object with
// its Bound, and a Build unless it needs no operators.
func Replan(cat *catalog.Catalog, object *catalog.Object, disabledRules []string) (*catalog.Object, Build, error) {
	p := newPlanner(cat, Options{Zone: object.Zone, DisabledRules: disabledRules})
	p.Rebind(object)
	var build Build
	switch object = object.Copy(); object.Kind {
	case catalog.Table:
		build = &CreateTable{Create{object}}
	case catalog.View:
		object = p.createView(object.Statement.(*ast.CreateView))
	case catalog.MaterializedView:
		build = p.createMaterializedView(object.Statement.(*ast.CreateView))
	case catalog.Source:
		build = p.createSource(object.Statement.(*ast.CreateSource))
	case catalog.Sink:
		build = p.createSink(object.Statement.(*ast.CreateSink))
	case catalog.Function:
		p.Define("a function")
		object.Bound = p.Function(object.Statement.(*ast.CreateFunction))
	case catalog.Type:
		object.Bound = enumType(object)
	case catalog.Index, catalog.Constraint, catalog.Default, catalog.Generation, catalog.OnUpdate:
		if object.Kind == catalog.Index || object.References != nil {
			build = p.buildIndex(object)
		} else if exprs := expressionsOf(object); len(exprs) > 0 {
			object.Bound = exprs[0]
		}
	}
	if err := cmp.Or(p.Err(), p.lowerer.Err); err != nil {
		return nil, nil, err
	}
	if build != nil {
		object = build.Built()
	}
	return object, build, nil
}

func expressionsOf(object *catalog.Object) (exprs []ast.Expr) {
	all := ast.Expressions(object.Statement)
	for _, position := range object.Expressions {
		exprs = append(exprs, all[position])
	}
	return exprs
}

// follows reports whether an object's plan rests on that of one that it depends on.
func follows(object *catalog.Object, needed catalog.ID) bool {
	switch object.Kind {
	case catalog.Constraint:
		return object.References != nil && object.On == needed
	case catalog.Default, catalog.Generation, catalog.OnUpdate, catalog.Sequence, catalog.Source:
		return false
	}
	return true
}

func (d *definer) replanStale() {
	stale := map[catalog.ID]*catalog.Object{}
	for pending := slices.Clone(d.stale); len(pending) > 0; pending = pending[1:] {
		id := pending[0]
		if stale[id] != nil || d.cat().ByID(id) == nil {
			continue
		}
		stale[id] = d.cat().ByID(id)
		for _, dependent := range d.cat().Dependents(id) {
			if follows(dependent, id) {
				pending = append(pending, dependent.ID)
			}
		}
	}
	for _, old := range catalog.Ordered(stale) {
		if old.Kind == catalog.Sink && d.Redefines {
			d.Fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot replace %s because %s depends on it", d.describe(d.cat().ByID(d.stale[0])), d.describe(old)).
				WithDetail("What the sink has delivered would no longer follow from its query.").WithHint("Drop the sink first, and create it again afterwards."))
			return
		}
		object, build, err := Replan(d.cat(), old, d.options.DisabledRules)
		if err != nil {
			d.Fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot make this change because %s depends on what it changes", d.describe(old)).
				WithDetail("It would fail with: %s.", err).WithHint("Drop or replace it first."))
			return
		}
		d.Replanned = append(d.Replanned, object.ID)
		if d.put(object); build != nil {
			d.Builds = append(d.Builds, build)
		}
	}
}
