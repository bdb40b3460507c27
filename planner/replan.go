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
	return replan(cat, object, Options{DisabledRules: disabledRules})
}

func replan(cat *catalog.Catalog, object *catalog.Object, options Options) (*catalog.Object, Build, error) {
	p := newPlanner(cat, Options{Zone: object.Zone, DisabledRules: options.DisabledRules, Sample: options.Sample})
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
		build = results(object)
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
	case catalog.Function:
		return object.Service == nil
	case catalog.Default, catalog.Generation, catalog.OnUpdate, catalog.Sequence, catalog.Source:
		return false
	}
	return true
}

// withFollowers returns the objects with the given ids and all that follow them, each after those that it needs.
func withFollowers(cat *catalog.Catalog, ids ...catalog.ID) []*catalog.Object {
	found := map[catalog.ID]*catalog.Object{}
	for pending := slices.Clone(ids); len(pending) > 0; pending = pending[1:] {
		id := pending[0]
		if found[id] != nil || cat.ByID(id) == nil {
			continue
		}
		found[id] = cat.ByID(id)
		for _, dependent := range cat.Dependents(id) {
			if follows(dependent, id) {
				pending = append(pending, dependent.ID)
			}
		}
	}
	return catalog.Ordered(found)
}

func (d *definer) replanStale() {
	for _, old := range withFollowers(d.cat(), d.stale...) {
		if err := d.replan(old); err != nil {
			d.Fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot make this change because %s depends on what it changes", d.describe(old)).
				WithDetail("It would fail with: %s.", err).WithHint("Drop or replace it first."))
			return
		}
		if old.Kind == catalog.Sink && d.Redefines {
			d.checkSinkGoesOn(old)
		}
	}
}

func (d *definer) replan(old *catalog.Object) error {
	object, build, err := replan(d.cat(), old, d.options)
	if err != nil {
		return err
	}
	d.Replanned = append(d.Replanned, object.ID)
	if d.put(object); build != nil {
		d.Builds = append(d.Builds, build)
	}
	return nil
}

// Rebuild plans a materialized view and all that follows it again, so that they
// are computed afresh. It checks no privilege.
func Rebuild(cat *catalog.Catalog, id catalog.ID, options Options) (*Definition, error) {
	view := cat.ByID(id)
	switch {
	case view == nil:
		return nil, sqlerr.New(sqlerr.UndefinedTable, "materialized view with id %d does not exist", id)
	case view.Kind != catalog.MaterializedView:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a materialized view", view.Name)
	}
	d := &definer{planner: newPlanner(cat, options), Definition: &Definition{Tag: "REFRESH MATERIALIZED VIEW", Redefines: true}}
	for _, old := range withFollowers(cat, id) {
		if err := d.replan(old); err != nil {
			// Its position is in the object's own statement.
			cause := *sqlerr.From(err)
			cause.Position = 0
			return nil, cause.WithWhere("%s", d.describe(old))
		}
	}
	d.Catalog = d.cat()
	return d.Definition, nil
}
