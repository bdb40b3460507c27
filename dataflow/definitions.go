package dataflow

import (
	"context"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Kind says what a Definition makes. Checkpoints store it.
type Kind string

const (
	// Input is an empty relation that Step feeds.
	Input Kind = "input"
	// Stream is an input whose changes feed the views over it without being stored.
	// Reading it, or filling a view from it, finds no rows.
	Stream Kind = "stream"
	// View is a relation that follows a plan.
	View Kind = "view"
	// Index arranges a relation's whole rows by a key, leaving out any row whose key is an error.
	Index Kind = "index"
)

// Definition is all that a relation or an index is built from.
type Definition struct {
	ID   plan.ID
	Kind Kind
	// Columns are an input's.
	Columns []types.Type
	// Key has the columns that a relation's lookups go by.
	Key []int
	// Unique makes the key of an input, or of an index on one, a constraint.
	Unique bool
	// OnlyGrows promises that an input never has a row retracted, so that its
	// views may forget the rows that cannot matter again.
	OnlyGrows bool
	// Ends says that an input is expected to stop changing for good: see Promises.
	Ends bool
	// Plan is a view's, and WorkLimit, unless it is zero, the most rows that one of its operators may give in an epoch.
	Plan      plan.Node
	WorkLimit int64
	// On and Exprs are the relation and the key of an index.
	On    plan.ID
	Exprs []plan.Expr
	// Search is set for an index that ranks rows by its key.
	Search *plan.SearchMethod
	Env    *Env
	// Transient leaves the object out of checkpoints.
	Transient bool
}

// Draft is a state that is being changed: the Graph's open epoch, or a Fork.
type Draft interface {
	Reader
	Add(ctx context.Context, def Definition) error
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
	newBuilder() *builder
	// attach takes nodes that start empty, and fill nodes that start from the rows of those that they read.
	attach(b *builder)
	fill(ctx context.Context, b *builder) error
}

// Add adds an object, and fills it if it is a view or an index. After an error nothing has changed.
func (d *definitions) Add(ctx context.Context, def Definition) error {
	b := d.host.newBuilder()
	if b.define(def); def.Kind == Input || def.Kind == Stream {
		d.host.attach(b)
	} else if err := d.host.fill(ctx, b); err != nil {
		return err
	}
	d.offer(b)
	return nil
}

// AddInput is Add for an Input, which cannot fail.
func (d *definitions) AddInput(id plan.ID, columns []types.Type, key []int, unique bool) {
	_ = d.Add(context.Background(), Definition{ID: id, Kind: Input, Columns: columns, Key: key, Unique: unique})
}

// offer moves to a topology that has what a builder has built.
func (d *definitions) offer(b *builder) {
	t, def := d.topology.clone(), &b.definition
	d.topology = t
	for _, s := range b.shared {
		t.shared[s.relation] = append(slices.Clip(t.shared[s.relation]), s)
	}
	if def.Kind != Index {
		t.relations[def.ID] = b.defined
	} else if t.indexes[def.ID] = b.defined.rows; def.Unique {
		t.constraints[def.On] = append(slices.Clip(t.constraints[def.On]), b.defined.rows)
	}
}

const inputKind = "input"

// define builds the nodes of a definition.
func (b *builder) define(def Definition) {
	b.definition, b.owner, b.env = def, def.ID, def.Env
	switch def.Kind {
	case Input:
		input := b.add(&node{kind: inputKind, types: def.Columns, create: newForwarder}, 0)
		b.defined = &relation{changes: input, rows: b.addRows(input, def.Key, def.Unique && len(def.Key) > 0), onlyGrows: def.OnlyGrows, ends: def.Ends}
		input.census = &census{}
		b.defined.rows.census = input.census
	case Stream:
		input := b.add(&node{kind: inputKind, types: def.Columns, census: &census{}, create: newForwarder}, 0)
		b.defined = &relation{changes: input, rows: b.addRows(b.build(&plan.Values{Schema: def.Columns}), nil, false), onlyGrows: def.OnlyGrows, isStream: true}
	case View:
		b.defineView(def)
	case Index:
		b.defineIndex(def)
	default:
		panic(errMisplaced)
	}
	b.defined.nodes = b.added
	b.defined.isRevised = def.Kind == Input && !def.OnlyGrows
	for _, read := range b.read {
		b.defined.isRevised = b.defined.isRevised || read.isRevised
	}
	for i := 0; i < len(b.placed) && b.defined.isRevised; i++ {
		b.placed[i].PreferHugePages()
	}
}

func (b *builder) defineView(def Definition) {
	b.health = &health{view: def.ID, workLimit: def.WorkLimit}
	b.errors = &node{kind: errorsKind, types: errorTypes, layout: &layout{}, create: newTroubles}
	changes := b.build(def.Plan)
	rows := b.holdAsGroups(def.Plan, def.Key)
	if rows == nil {
		rows = b.addRows(changes, def.Key, false)
		changes = rows
	}
	if _, isOutlet := def.Plan.(*plan.Outlet); !isOutlet {
		addCensus(b.built[def.Plan], rows)
	}
	b.add(b.errors, 1)
	b.defined = &relation{changes: changes, rows: rows, plan: def.Plan, env: def.Env, errors: append(b.upstreamErrors, b.errors)}
	for n := range upstreamOf(b.borrowed, nil) {
		if n.kind == inputKind {
			b.health.inputs = append(b.health.inputs, n)
		}
	}
}

// addRows adds the arrangement of all of a relation's rows.
func (b *builder) addRows(input *node, key []int, unique bool) *node {
	l := &layout{key: key, spread: len(key) == 0, unique: unique, columns: sequence(0, len(input.types)), keyColumns: key}
	rows := b.addArrange(input, input.types, l)
	if !l.spread {
		b.share(b.owner, rows)
	}
	return rows
}

func (b *builder) defineIndex(def Definition) {
	columns := b.relation(def.On).changes.types
	all := sequence(0, len(columns))
	keyed, l := project(&plan.Scan{Schema: columns, Relation: def.On, Columns: all}, nil, all), &layout{columns: all, unique: def.Unique}
	if def.Search != nil {
		b.defineSearchIndex(def, keyed)
		return
	}
	for _, part := range def.Exprs {
		if column, plain := part.(*plan.Column); plain {
			l.key, l.keyColumns = append(l.key, column.Index), append(l.keyColumns, column.Index)
		} else {
			l.key = append(l.key, len(keyed.Outputs))
			keyed.Schema, keyed.Outputs = append(keyed.Schema, part.ResultType()), append(keyed.Outputs, part)
		}
	}
	b.defined = &relation{rows: b.addArrange(b.build(keyed), columns, l)}
	// A view that shared a constraint would keep it in force after it was dropped.
	if len(l.keyColumns) == len(def.Exprs) && !def.Unique {
		b.share(def.On, b.defined.rows)
	}
}

// withdraw moves to a topology that has none of the given relations and indexes.
func (d *definitions) withdraw(ids []plan.ID) {
	d.topology = d.topology.clone()
	for _, id := range ids {
		d.topology.remove(id)
		delete(d.topology.shared, id)
	}
}
