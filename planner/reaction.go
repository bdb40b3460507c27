package planner

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// react plans the actions that follow when rows of table are deleted, or have some columns assigned.
func (p *planner) react(w *Write, table *catalog.Object, deleted bool, assigned []int) {
	cat := p.Plan.Catalog
	for _, key := range cat.Referrers(table.ID) {
		to, child := key.References, cat.ByID(key.On)
		acts := deleted && to.OnDelete != ast.NoAction ||
			to.OnUpdate != ast.NoAction && slices.ContainsFunc(assigned, func(ordinal int) bool { return slices.Contains(to.Columns, ordinal) })
		if _, planned := w.Reactions[key.ID]; planned || !acts || p.options.IgnoreForeignKeys {
			continue
		}
		if w.Reactions == nil {
			w.Reactions = map[catalog.ID]Reaction{}
		}
		reaction := Reaction{OnUpdate: p.reaction(key, to.OnUpdate)}
		if to.OnDelete != ast.Cascade {
			reaction.OnDelete = p.reaction(key, to.OnDelete)
		}
		w.Reactions[key.ID] = reaction
		p.storeIn(w, child)
		p.react(w, child, to.OnDelete == ast.Cascade, slices.Concat(key.Covers, p.generatedColumns(child)))
	}
}

func (p *planner) reaction(key *catalog.Object, action ast.Action) (values []plan.Expr) {
	if action == ast.NoAction || action == ast.Restrict {
		return nil
	}
	child, parent := p.Plan.Catalog.ByID(key.On), p.Plan.Catalog.ByID(key.References.Table)
	for i, ordinal := range key.Covers {
		value := logical.Constant(child.Columns[ordinal].Type, types.Null)
		switch action {
		case ast.Cascade:
			value = p.Assigned(bind.OfRow(parent, key.References.Columns[i]), child.Columns[ordinal])
		case ast.SetDefault:
			value = p.DefaultOf(child, ordinal)
		}
		values = append(values, p.overRow(parent, value))
	}
	return values
}
