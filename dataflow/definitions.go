package dataflow

import (
	"context"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Draft is a state that is being changed: the Graph's open epoch, or a Fork.
type Draft interface {
	Reader
	AddInput(id plan.ID, columns []types.Type, key []int, unique bool)
	AddStream(id plan.ID, columns []types.Type)
	PromiseGrowth(id plan.ID)
	AddView(ctx context.Context, id plan.ID, root plan.Node, key []int, env *Env) error
	AddIndex(ctx context.Context, id, on plan.ID, key []plan.Expr, unique bool, env *Env) error
	Replace(ids []plan.ID, build func() error) error
	Step(ctx context.Context, changes ...Change) error
}

// definitions adds relations and indexes to the topology of a Graph or a Fork.
type definitions struct {
	topology *topology
	host     host
}

// host runs the nodes that definitions builds.
type host interface {
	newBuilder(owner plan.ID, env *Env) *builder
	// attach takes nodes that start empty, and fill nodes that start from the rows of those that they read.
	attach(b *builder)
	fill(ctx context.Context, b *builder) error
}

// offer moves to a topology that has a builder's shared arrangements, and is safe to change.
func (d *definitions) offer(b *builder) *topology {
	d.topology = d.topology.clone()
	for _, s := range b.shared {
		d.topology.shared[s.relation] = append(slices.Clip(d.topology.shared[s.relation]), s)
	}
	return d.topology
}

// AddInput adds an empty relation that Step feeds. Lookups go by key, which
// with unique is also a constraint.
func (d *definitions) AddInput(id plan.ID, columns []types.Type, key []int, unique bool) {
	b := d.host.newBuilder(id, nil)
	input := b.add(&node{kind: inputKind, types: columns, create: newForwarder}, 0)
	rows := b.addRows(input, key, unique && len(key) > 0)
	d.host.attach(b)
	d.offer(b).relations[id] = &relation{changes: input, rows: rows}
}

const inputKind = "input"

// AddStream adds an input whose changes feed the views over it without being
// stored. Reading it, or filling a view from it, finds no rows.
func (d *definitions) AddStream(id plan.ID, columns []types.Type) {
	b := d.host.newBuilder(id, nil)
	input := b.add(&node{kind: inputKind, types: columns, create: newForwarder}, 0)
	rows := b.addRows(b.build(&plan.Values{Schema: columns}), nil, false)
	d.host.attach(b)
	d.offer(b).relations[id] = &relation{changes: input, rows: rows}
}

// PromiseGrowth says that an input which has just been added will never have a
// row retracted, so that its views may forget the rows that cannot matter again.
func (d *definitions) PromiseGrowth(id plan.ID) { d.topology.relations[id].onlyGrows = true }

// AddView adds a relation that follows a plan, and fills it. Lookups go by key.
// After an error nothing has changed.
func (d *definitions) AddView(ctx context.Context, id plan.ID, root plan.Node, key []int, env *Env) error {
	b := d.host.newBuilder(id, env)
	b.errors = &node{kind: errorsKind, types: errorTypes, layout: &layout{}, create: newArrange}
	changes := b.build(root)
	rows := b.holdAsGroups(root, key)
	if rows == nil {
		rows = b.addRows(changes, key, false)
		changes = rows
	}
	b.add(b.errors, 1)
	if err := d.host.fill(ctx, b); err != nil {
		return err
	}
	d.offer(b).relations[id] = &relation{changes: changes, rows: rows, errors: append(b.upstreamErrors, b.errors)}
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
// error nothing has changed.
func (d *definitions) AddIndex(ctx context.Context, id, on plan.ID, key []plan.Expr, unique bool, env *Env) error {
	b := d.host.newBuilder(id, env)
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
	if err := d.host.fill(ctx, b); err != nil {
		return err
	}
	t := d.offer(b)
	if t.indexes[id] = index; unique {
		t.constraints[on] = append(slices.Clip(t.constraints[on]), index)
	}
	return nil
}

// withdraw moves to a topology that has none of the given relations and indexes.
func (d *definitions) withdraw(ids []plan.ID) {
	d.topology = d.topology.clone()
	for _, id := range ids {
		d.topology.remove(id)
		delete(d.topology.shared, id)
	}
}
