package planner

import (
	"math"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/planner/internal/lower"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// view binds the query of a view of either kind.
func (p *planner) view(s *ast.CreateView, kind catalog.Kind) (Create, *bind.Relation) {
	r := p.Nested(s.Query)
	columns := r.Describe()
	if len(s.Columns) > len(columns) {
		p.Failf(0, sqlerr.SyntaxError, "CREATE VIEW specifies more column names than columns")
	}
	for i := range min(len(s.Columns), len(columns)) {
		columns[i].Name = s.Columns[i]
	}
	return p.create(s.Create, kind, columns), r
}

func (p *planner) createView(s *ast.CreateView) *catalog.Object {
	p.Define("a view")
	create, _ := p.view(s, catalog.View)
	create.Object.Bound = &bind.ViewDefinition{Query: s.Query}
	return create.Object
}

// replaceView gives a view another query, which may only add columns at the end.
func (d *definer) replaceView(old, view *catalog.Object) {
	invalid := func(format string, args ...any) { d.Failf(0, sqlerr.InvalidTableDefinition, format, args...) }
	if old.Kind != catalog.View {
		d.Failf(0, sqlerr.WrongObjectType, `"%s" is not a view`, old.Name)
	}
	if len(view.Columns) < len(old.Columns) {
		invalid("cannot drop columns from view")
		return
	}
	for i, was := range old.Columns {
		if now := view.Columns[i]; now.Name != was.Name {
			invalid(`cannot change name of view column "%s" to "%s"`, was.Name, now.Name)
		} else if now.Type != was.Type {
			invalid(`cannot change data type of view column "%s" from %s to %s`, was.Name, was.Type, now.Type)
		}
	}
	d.replace(old, view)
}

func (p *planner) createMaterializedView(s *ast.CreateView) Build {
	p.Maintain("a materialized view")
	view := &CreateMaterializedView{}
	p.optionsByName(s.Options)
	for _, option := range s.Options {
		switch option.Name {
		case "retain":
			view.Retain = p.duration(option)
		case "recursion_rounds":
			p.Recursion.Rounds = p.count(option, types.Int4)
		case "recursion_megabytes":
			p.Recursion.Bytes = p.count(option, types.Int4) << 20
		case "work_limit":
			view.WorkLimit = p.count(option, types.Int8)
		default:
			p.unknownOption(option, "CREATE MATERIALIZED VIEW", "retain", "recursion_rounds", "recursion_megabytes", "work_limit")
		}
	}
	var r *bind.Relation
	view.Create, r = p.view(s, catalog.MaterializedView)
	p.keepNames()
	if view.Plan = p.physical(r); p.failed() {
		return nil
	}
	ids, facts := r.IDs(), logical.Derive(p.Plan.Root)
	facts.Keys, facts.NotNull = append(facts.Keys, p.Plan.Known.Keys...), facts.NotNull.Union(p.Plan.Known.NotNull)
	for i, id := range ids {
		view.Object.Columns[i].NotNull = facts.NotNull.Has(id)
	}
	view.Object.Key = shortestKey(facts, ids)
	view.Object.Bound = &bind.MaterializedDefinition{Order: visibleOrder(r), Explained: p.printer.Lines(), Times: p.lowerer.EventTimes()}
	return view
}

// visibleOrder returns as much of a relation's order as is on its own columns.
func visibleOrder(r *bind.Relation) []plan.SortKey {
	ids, order := r.IDs(), r.Order
	if hidden := slices.IndexFunc(order, func(key logical.SortKey) bool { return !slices.Contains(ids, key.Column) }); hidden >= 0 {
		order = order[:hidden]
	}
	return lower.SortKeys(order, ids)
}

// shortestKey returns the positions in ids of a key, or nil.
func shortestKey(facts logical.Facts, ids []logical.ColumnID) (shortest []int) {
	for _, key := range facts.Keys {
		var ordinals []int
		for i, id := range ids {
			if key.Has(id) && slices.Index(ids, id) == i {
				ordinals = append(ordinals, i)
			}
		}
		if key.SubsetOf(logical.SetOf(ids...)) && len(ordinals) > 0 && (shortest == nil || len(ordinals) < len(shortest)) {
			shortest = ordinals
		}
	}
	return shortest
}

// duration reads an option that is a positive interval.
func (p *planner) duration(option ast.Option) time.Duration {
	const maxDays = math.MaxInt64/1000/types.MicrosPerDay - 1
	if value, err := types.ParseValue(types.Of(types.Interval), option.Value, p.options.Zone); err == nil {
		days, micros := types.DecodeSpan([]byte(value.Bytes)).Length()
		if days >= 0 && days <= maxDays && days+micros > 0 {
			return time.Duration(days*types.MicrosPerDay+micros) * time.Microsecond
		}
	}
	p.Fail(option.Position(), sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for option "%s": "%s"`, option.Name, option.Value).
		WithHint("Give a positive interval, such as '1 hour'."))
	return 0
}
