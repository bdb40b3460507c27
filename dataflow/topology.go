package dataflow

import (
	"context"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// topology is what the graph offers to plans. A published one never changes.
type topology struct {
	relations map[plan.ID]*relation
	indexes   map[plan.ID]*node
	// shared has each relation's arrangements that joins can use.
	shared map[plan.ID][]sharedArrangement
	// constraints has each input's unique indexes.
	constraints map[plan.ID][]*node
}

// relation is a table, a source or a view.
type relation struct {
	// changes emits the relation's changes, and rows holds all of its rows.
	changes, rows *node
	// errors lists the error nodes of the view and of those under it.
	errors []*node
}

func (t *topology) clone() *topology {
	return &topology{relations: maps.Clone(t.relations), indexes: maps.Clone(t.indexes), shared: maps.Clone(t.shared), constraints: maps.Clone(t.constraints)}
}

func (t *topology) remove(id plan.ID) {
	delete(t.relations, id)
	delete(t.indexes, id)
	delete(t.constraints, id)
	for input, indexes := range t.constraints {
		t.constraints[input] = slices.DeleteFunc(slices.Clone(indexes), func(index *node) bool { return index.owner == id })
	}
}

// AddInput adds an empty relation that Step feeds. Lookups go by key, which
// with unique is also a constraint.
func (g *Graph) AddInput(id plan.ID, columns []types.Type, key []int, unique bool) {
	b := g.newBuilder(id, nil)
	input := b.add(&node{kind: "input", types: columns, create: newForwarder}, 0)
	rows := b.addRows(input, key, unique && len(key) > 0)
	g.attach(b)
	g.topology.relations[id] = &relation{changes: input, rows: rows}
}

// AddStream adds an input whose changes feed the views over it without being
// stored. Reading it, or filling a view from it, finds no rows.
func (g *Graph) AddStream(id plan.ID, columns []types.Type) {
	b := g.newBuilder(id, nil)
	input := b.add(&node{kind: "input", types: columns, create: newForwarder}, 0)
	rows := b.addRows(b.build(&plan.Values{Schema: columns}), nil, false)
	g.attach(b)
	g.topology.relations[id] = &relation{changes: input, rows: rows}
}

// AddView adds a relation that follows a plan, and fills it. Lookups go by key.
// After an error the graph is as it was.
func (g *Graph) AddView(ctx context.Context, id plan.ID, root plan.Node, key []int, env *Env) error {
	b := g.newBuilder(id, env)
	b.errors = &node{kind: errorsKind, types: errorTypes, layout: &layout{}, create: newArrange}
	changes := b.build(root)
	rows := b.holdAsGroups(root, key)
	if rows == nil {
		rows = b.addRows(changes, key, false)
		changes = rows
	}
	b.add(b.errors, 1)
	if err := g.fill(ctx, b); err != nil {
		return err
	}
	g.topology.relations[id] = &relation{changes: changes, rows: rows, errors: append(b.upstreamErrors, b.errors)}
	return nil
}

// addRows adds the arrangement of all of a relation's rows.
func (b *builder) addRows(input *node, key []int, unique bool) *node {
	l := &layout{key: key, spread: len(key) == 0, unique: unique, columns: sequence(0, len(input.types)), keyColumns: key}
	rows := b.addArrange(input, input.types, l)
	if !l.spread {
		b.shared = append(b.shared, sharedArrangement{relation: b.owner, node: rows})
	}
	return rows
}

// AddIndex arranges a relation's whole rows by key, leaving out any row whose
// key is an error. With unique, it is also a constraint on an input. After an
// error the graph is as it was.
func (g *Graph) AddIndex(ctx context.Context, id, on plan.ID, key []plan.Expr, unique bool, env *Env) error {
	b := g.newBuilder(id, env)
	columns := b.relation(on).changes.types
	all := sequence(0, len(columns))
	keyed, l := project(&plan.Scan{Schema: columns, Relation: on, Columns: all}, nil, all), &layout{columns: all, unique: unique}
	for _, part := range key {
		if column, plain := part.(*plan.Column); plain {
			l.key, l.keyColumns = append(l.key, column.Index), append(l.keyColumns, column.Index)
		} else {
			l.key = append(l.key, len(keyed.Outputs))
			keyed.Schema, keyed.Outputs = append(keyed.Schema, part.ResultType()), append(keyed.Outputs, part)
		}
	}
	index := b.addArrange(b.build(keyed), columns, l)
	// A view that shared a constraint would keep it in force after it was dropped.
	if len(l.keyColumns) == len(key) && !unique {
		b.shared = append(b.shared, sharedArrangement{relation: on, node: index})
	}
	if err := g.fill(ctx, b); err != nil {
		return err
	}
	if g.topology.indexes[id] = index; unique {
		g.topology.constraints[on] = append(slices.Clip(g.topology.constraints[on]), index)
	}
	return nil
}

func (g *Graph) newBuilder(owner plan.ID, env *Env) *builder {
	return &builder{topology: g.topology, owner: owner, env: env, graph: g, arrangements: g.numbered[owner]}
}

// fill computes a builder's nodes in a step of their own, then attaches them.
func (g *Graph) fill(ctx context.Context, b *builder) error {
	g.clock.Step++
	if err := newRun(g.options.Workers, g.openForFill).fill(ctx, b.added); err != nil {
		return err
	}
	g.attach(b)
	for _, n := range b.added {
		g.endStep(n)
	}
	return nil
}

// attach makes a builder's nodes live, and leaves the graph a topology that is
// safe to change.
func (g *Graph) attach(b *builder) {
	for _, n := range b.added {
		g.live.add(n)
	}
	g.owned[b.owner], g.numbered[b.owner] = b.added, b.arrangements
	g.topology = g.topology.clone()
	for _, s := range b.shared {
		g.topology.shared[s.relation] = append(slices.Clip(g.topology.shared[s.relation]), s)
	}
}

// Drop removes a relation or an index that no view reads by name. Those of its
// arrangements that other views share stay until the last of them goes.
func (g *Graph) Drop(id plan.ID) {
	g.Unwatch(id)
	g.topology = g.topology.clone()
	g.topology.remove(id)
	delete(g.numbered, id)
	nodes := g.owned[id]
	delete(g.owned, id)
	for _, n := range slices.Backward(nodes) {
		g.release(n)
	}
}

// release removes a node that has neither an owner nor a user, and then
// whatever only it used.
func (g *Graph) release(n *node) {
	if g.owned[n.owner] == nil {
		g.releaseUnused(n)
	}
}

func (g *Graph) releaseUnused(n *node) {
	in := g.live.instances[n]
	if in == nil || len(in.outputs)+len(in.readers) > 0 {
		return
	}
	g.live.remove(n)
	for _, a := range n.state {
		delete(g.undoing, a)
	}
	if n.layout != nil {
		for id, shared := range g.topology.shared {
			if i := slices.IndexFunc(shared, func(s sharedArrangement) bool { return s.node == n }); i >= 0 {
				if g.topology.shared[id] = slices.Delete(slices.Clone(shared), i, i+1); len(shared) == 1 {
					delete(g.topology.shared, id)
				}
			}
		}
	}
	for _, upstream := range slices.Concat(n.inputs, n.reads) {
		g.release(upstream)
	}
}
