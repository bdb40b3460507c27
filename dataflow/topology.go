package dataflow

import (
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// topology is what the graph offers to plans. A published one never changes.
type topology struct {
	relations map[plan.ID]*relation
	indexes   map[plan.ID]*node
	// shared has each relation's arrangements that joins can use.
	shared map[plan.ID][]sharedArrangement
	// constraints has each input's unique indexes.
	constraints map[plan.ID][]*node
	budget      *memoryBudget
}

// relation is a table, a source or a view.
type relation struct {
	// isRevised says that it is, or rests on, an input that may retract rows.
	isRevised bool
	// changes emits the relation's changes, and rows holds all of its rows.
	changes, rows *node
	// errors lists the error nodes of the view and of those under it.
	errors []*node
	// These are as its Definition says.
	onlyGrows, ends, isStream bool
	// plan and env are a view's.
	plan plan.Node
	env  *Env
	// nodes are those that it was built with.
	nodes []*node
}

func (t *topology) clone() *topology {
	return &topology{relations: maps.Clone(t.relations), indexes: maps.Clone(t.indexes), shared: maps.Clone(t.shared), constraints: maps.Clone(t.constraints), budget: t.budget}
}

func (t *topology) remove(id plan.ID) {
	delete(t.relations, id)
	delete(t.indexes, id)
	delete(t.constraints, id)
	for input, indexes := range t.constraints {
		t.constraints[input] = slices.DeleteFunc(slices.Clone(indexes), func(index *node) bool { return index.owner == id })
	}
}
