package rules

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
)

// Costs are in rows arranged, which is most of what a join does both when it is filled and when its inputs change.
const (
	scanCost = 0.15
	pairCost = 0.3
)

// tableInput is an input of a join that only filters a relation and picks its columns.
// Without its filter, it can use an arrangement that has other readers.
type tableInput struct {
	scan       *logical.Scan
	conditions []*logical.Expr
	// columns are those that it gives, and ordinals their places in the relation.
	columns  []logical.ColumnID
	ordinals []int
}

// asTableInput returns nil for any other node, and if the filter can fail.
func asTableInput(q *logical.Query, node logical.Node) *tableInput {
	switch n := node.(type) {
	case *logical.Scan:
		return &tableInput{scan: n, columns: n.Columns, ordinals: n.Ordinals}
	case *logical.Filter:
		if _, onScan := n.Input.(*logical.Scan); onScan && allHarmless(n.Conditions) {
			t := asTableInput(q, n.Input)
			t.conditions = n.Conditions
			return t
		}
	case *logical.Project:
		t := asTableInput(q, n.Input)
		if t == nil {
			return nil
		}
		var sources []logical.ColumnID
		for _, item := range n.Items {
			e := item.Expr
			if e.Op != logical.OpColumn || slices.Contains(sources, e.Column) || q.Column(e.Column).Type != q.Column(item.ID).Type {
				return nil
			}
			sources = append(sources, e.Column)
		}
		t.columns, t.ordinals = n.Output(), t.ordinalsOf(sources)
		return t
	}
	return nil
}

func allHarmless(conditions []*logical.Expr) bool {
	return !slices.ContainsFunc(conditions, func(e *logical.Expr) bool { return !e.Harmless() })
}

func (t *tableInput) ordinalsOf(columns []logical.ColumnID) (ordinals []int) {
	for _, id := range columns {
		ordinals = append(ordinals, t.ordinals[slices.Index(t.columns, id)])
	}
	return ordinals
}

// keptKey returns the key of an arrangement that the relation has anyway, and that is made of the given columns; or nil.
func (t *tableInput) keptKey(q *logical.Query, columns []logical.ColumnID) []int {
	relation, wanted := t.scan.Relation, slices.Sorted(slices.Values(t.ordinalsOf(columns)))
	var keys [][]int
	// A view's rows may be the groups of a reduce, which no join can read.
	if relation.Kind != catalog.MaterializedView {
		keys = append(keys, relation.Key)
	}
	for _, index := range lookupIndexes(q, relation) {
		var key []int
		for _, part := range indexKey(index) {
			if part.Op == logical.OpColumn {
				key = append(key, int(part.Column))
			}
		}
		if !index.Unique && len(key) == len(indexKey(index)) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		if len(key) > 0 && slices.Equal(slices.Sorted(slices.Values(key)), wanted) {
			return key
		}
	}
	return nil
}

// unfilter makes a side of a join a bare scan of the given columns, which include
// those of t.scan, and gives its conditions to the join. The join gains columns.
func (t *tableInput) unfilter(q *logical.Query, n *logical.Join, side int, ordinals []int) {
	bare := &logical.Scan{Relation: t.scan.Relation, Ordinals: slices.Clone(ordinals)}
	renamed := map[logical.ColumnID]*logical.Expr{}
	for _, ordinal := range ordinals {
		column := logical.Column{Table: bare.Relation.Name, Name: bare.Relation.Columns[ordinal].Name, Type: bare.Relation.Columns[ordinal].Type}
		scanned := slices.Index(t.scan.Ordinals, ordinal)
		if scanned >= 0 {
			column = *q.Column(t.scan.Columns[scanned])
		}
		id := q.NewColumn(column)
		if given := slices.Index(t.ordinals, ordinal); given >= 0 {
			id = t.columns[given]
		}
		if bare.Columns = append(bare.Columns, id); scanned >= 0 {
			renamed[t.scan.Columns[scanned]] = q.Read(id)
		}
	}
	var lifted []*logical.Expr
	for _, e := range t.conditions {
		lifted = append(lifted, e.Substitute(renamed))
	}
	*n.Inputs()[side], n.Conditions = bare, append(lifted, n.Conditions...)
}

// keyColumns returns the columns by which a side of a join is arranged: 0 is the left one.
func keyColumns(n *logical.Join, side int) (columns []logical.ColumnID) {
	for _, key := range n.Keys {
		columns = append(columns, [2]logical.ColumnID{key.Left, key.Right}[side])
	}
	return columns
}
