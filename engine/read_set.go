package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
)

// readSet is what the plans of a statement read, and rest on.
type readSet struct {
	// catalog is the one that they were made in.
	catalog *catalog.Catalog
	// named lists the relations and indexes in the plans.
	named []catalog.ID
	// expanded lists the views and functions whose definitions are in them.
	expanded []catalog.ID
	// inputs lists the tables and sources under them, at any depth.
	inputs []*catalog.Object
	// scans, clock and volatile say that a plan reads a whole relation, reads the clock, or calls a volatile function.
	scans, clock, volatile bool
	// written lists the tables that the statement can change.
	written []catalog.ID
	// guarding lists the tables whose rows can stop that, by a key or a foreign key.
	guarding []*catalog.Object
}

// add takes in a plan, which may be nil.
func (r *readSet) add(root plan.Node) {
	if root == nil {
		return
	}
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Map:
			r.volatile = r.volatile || n.Volatile
		case *plan.Scan:
			if n.Relation == plan.ClockID {
				r.clock = true
			} else if n.Relation != planner.Given && planner.IsGiven(n.Relation) {
				r.scans = true
			} else if n.Relation != planner.Given {
				r.named, r.scans = append(r.named, catalog.ID(n.Relation)), true
			}
		case *plan.Search:
			r.named, r.scans = append(r.named, catalog.ID(n.Relation), catalog.ID(n.Index)), true
		case *plan.Scoring:
			r.named = append(r.named, catalog.ID(n.Relation), catalog.ID(n.Index))
		case *plan.Await:
			r.named = append(r.named, catalog.ID(n.Results))
		case *plan.Lookup:
			r.named = append(r.named, catalog.ID(n.Relation), catalog.ID(n.Index))
		}
	})
}

func (r *readSet) addWrite(w *planner.Write) {
	r.add(w.Rows)
	r.written = append(r.written, w.Table.ID)
	for key := range w.Reactions {
		table := r.catalog.ByID(key).On
		r.named, r.written = append(r.named, table), append(r.written, table)
	}
}

// addDefinition takes in what the objects that a statement creates are filled from.
func (r *readSet) addDefinition(d *planner.Definition) {
	if d.Fill != nil {
		r.add(d.Fill.Rows)
	}
	for _, build := range d.Builds {
		if r.catalog.ByID(build.Built().ID) != nil && !d.Redefines {
			continue
		}
		switch build := build.(type) {
		case *planner.CreateMaterializedView:
			r.add(build.Plan)
		case *planner.CreateSink:
			r.add(livePlan(build.Live))
		}
	}
}

func (r *readSet) findInputs() {
	if len(r.named) > 0 {
		r.inputs = r.inputsUnder(r.named)
	}
	guards := slices.Clone(r.written)
	for _, table := range r.written {
		guards = append(guards, idsOf(slices.Concat(r.catalog.ForeignKeys(table), r.catalog.Referrers(table)))...)
	}
	if len(guards) > 0 {
		r.guarding = r.inputsUnder(guards)
	}
}

func (r *readSet) inputsUnder(ids []catalog.ID) []*catalog.Object {
	return slices.DeleteFunc(r.catalog.Upstream(ids...), func(o *catalog.Object) bool { return !o.IsInput() })
}

// validIn reports whether a catalog has everything that the plans name as it was,
// and the same checks, foreign keys and defaults for the tables that they change.
func (r readSet) validIn(cat *catalog.Catalog) bool {
	if cat == r.catalog {
		return true
	}
	differs := func(id catalog.ID) bool { return !catalog.SameMeaning(cat.ByID(id), r.catalog.ByID(id)) }
	rules := func(cat *catalog.Catalog, table catalog.ID) []*catalog.Object {
		return slices.DeleteFunc(cat.Dependents(table), func(o *catalog.Object) bool {
			return o.Kind != catalog.Constraint && !o.Kind.OfColumn()
		})
	}
	return !slices.ContainsFunc(r.named, differs) && !slices.ContainsFunc(r.expanded, differs) && !slices.ContainsFunc(r.written, func(table catalog.ID) bool {
		return differs(table) || !slices.EqualFunc(rules(cat, table), rules(r.catalog, table), catalog.SameMeaning)
	})
}
