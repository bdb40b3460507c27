package logical

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// Facts are what holds for a node's rows, whatever the data.
type Facts struct {
	// Keys are sets of columns on which no two rows agree, with NULLs counted
	// equal. An empty one means at most one row.
	Keys []ColumnSet
	// NotNull has the columns that are never NULL.
	NotNull ColumnSet
}

// maxKeys bounds Keys, which joins would otherwise multiply.
const maxKeys = 4

// Unique reports whether the columns include a key.
func (f Facts) Unique(columns ColumnSet) bool {
	return slices.ContainsFunc(f.Keys, func(key ColumnSet) bool { return key.SubsetOf(columns) })
}

// Derive returns the facts of a node.
func Derive(node Node) Facts { return deriver{}.facts(node) }

// deriver remembers the facts of shared plans.
type deriver map[*Shared]Facts

func (d deriver) facts(node Node) (facts Facts) {
	switch n := node.(type) {
	case *Values:
		if len(n.Rows) <= 1 {
			facts.Keys = []ColumnSet{nil}
		}
	case *Scan:
		facts = scanFacts(n)
	case *Ref:
		if _, known := d[n.Shared]; !known {
			d[n.Shared] = d.facts(n.Shared.Root)
		}
		facts = d[n.Shared].renamed(n.Sources, n.Columns)
	case *Filter:
		facts = d.facts(n.Input)
		facts.NotNull = facts.NotNull.Union(NullsRejected(n.Conditions...))
	case *Project:
		facts = projectFacts(n, d.facts(n.Input))
	case *Join:
		facts = joinFacts(n, d.facts(n.Left), d.facts(n.Right))
	case *Reduce:
		facts = reduceFacts(n, d.facts(n.Input))
	case *TopK:
		if facts = d.facts(n.Input); n.Limit == 1 && !n.WithTies {
			facts.Keys = append([]ColumnSet{SetOf(n.Keys...)}, facts.Keys[:min(len(facts.Keys), maxKeys-1)]...)
		}
	case *Window, *Threshold, *Await:
		facts = d.facts(*n.Inputs()[0])
	case *OrderedReduce:
		facts = reduceFacts(&Reduce{Keys: n.Keys}, d.facts(n.Input))
	case *Sessions:
		if facts = d.facts(n.Input); n.Grouped {
			keys := SetOf(n.Keys...)
			facts = Facts{Keys: []ColumnSet{keys.Union(SetOf(n.Start)), keys.Union(SetOf(n.End))}, NotNull: facts.NotNull.Intersection(keys)}
		}
		facts.NotNull = facts.NotNull.Union(SetOf(n.Start, n.End))
	case *AsOfJoin:
		facts = limitedJoinFacts(d.facts(n.Left), d.facts(n.Right), n.Limit)
	case *NearestJoin:
		facts = limitedJoinFacts(d.facts(n.Left), d.facts(n.Right), n.Limit)
	case *Generate:
		facts.NotNull = d.facts(n.Input).NotNull.Union(SetOf(n.Ordinal))
	case *Repeat:
		facts.NotNull = d.facts(n.Input).NotNull
	case *Union:
		facts.NotNull = SetOf(n.Columns...)
		for _, part := range n.Parts {
			facts.NotNull = facts.NotNull.Intersection(d.facts(part.Input).renamed(part.Sources, n.Columns).NotNull)
		}
	}
	return facts
}

// renamed returns the facts of a node that gives each of sources as one of ids.
func (f Facts) renamed(sources, ids []ColumnID) (result Facts) {
	image := func(set ColumnSet) (found, renamed ColumnSet) {
		for i, source := range sources {
			if set.Has(source) && !found.Has(source) {
				found.Add(source)
				renamed.Add(ids[i])
			}
		}
		return found, renamed
	}
	for _, key := range f.Keys {
		if found, renamed := image(key); key.SubsetOf(found) {
			result.Keys = append(result.Keys, renamed)
		}
	}
	_, result.NotNull = image(f.NotNull)
	return result
}

func scanFacts(n *Scan) (facts Facts) {
	var key []ColumnID
	for i, ordinal := range n.Ordinals {
		if n.Relation.Columns[ordinal].NotNull {
			facts.NotNull.Add(n.Columns[i])
		}
		if slices.Contains(n.Relation.Key, ordinal) {
			key = append(key, n.Columns[i])
		}
	}
	if len(key) > 0 && len(key) == len(n.Relation.Key) {
		facts.Keys = []ColumnSet{SetOf(key...)}
	}
	return facts
}

func projectFacts(n *Project, input Facts) Facts {
	var sources, ids, constants []ColumnID
	for _, item := range n.Items {
		if e := item.Expr.Bare(); e.Op == OpColumn {
			sources, ids = append(sources, e.Column), append(ids, item.ID)
		} else if e.Op == OpConstant && !e.Value.Null {
			constants = append(constants, item.ID)
		}
	}
	facts := input.renamed(sources, ids)
	facts.NotNull.Add(constants...)
	return facts
}

func reduceFacts(n *Reduce, input Facts) Facts {
	keys := SetOf(n.Keys...)
	facts := Facts{NotNull: input.NotNull.Intersection(keys)}
	for _, key := range input.Keys {
		if key.SubsetOf(keys) && len(facts.Keys) < maxKeys-1 {
			facts.Keys = append(facts.Keys, key)
		}
	}
	facts.Keys = append(facts.Keys, keys)
	for _, a := range n.Aggregates {
		if a.Func == plan.CountRows || a.Func == plan.Count || len(n.Keys) > 0 && input.NotNull.Has(a.Arg) {
			facts.NotNull.Add(a.ID)
		}
	}
	return facts
}

func joinFacts(n *Join, left, right Facts) (facts Facts) {
	if n.FiltersLeft() {
		return left
	}
	if !n.KeepsRight() {
		facts.NotNull = facts.NotNull.Union(left.NotNull)
	}
	if !n.KeepsLeft() {
		facts.NotNull = facts.NotNull.Union(right.NotNull)
	}
	if n.Kind == plan.FullOuter {
		return facts
	}
	var equated ColumnSet
	for _, key := range n.Keys {
		equated.Add(key.Left, key.Right)
	}
	onLeft := SetOf(n.Left.Output()...)
	for _, condition := range n.Conditions {
		if a, b, ok := condition.ColumnEquality(); ok && onLeft.Has(a) != onLeft.Has(b) {
			equated.Add(a, b)
		}
	}
	// A row that can match only one other keeps its own keys.
	if !n.KeepsRight() && right.Unique(equated) {
		facts.Keys = append(facts.Keys, left.Keys...)
	}
	if !n.KeepsLeft() && left.Unique(equated) {
		facts.Keys = append(facts.Keys, right.Keys...)
	}
	if len(facts.Keys) == 0 && len(left.Keys) > 0 && len(right.Keys) > 0 {
		facts.Keys = append(facts.Keys, left.Keys[0].Union(right.Keys[0]))
	}
	facts.Keys = facts.Keys[:min(len(facts.Keys), maxKeys)]
	return facts
}

// limitedJoinFacts is for an inner join that gives each left row at most so many matches.
func limitedJoinFacts(left, right Facts, limit int64) (facts Facts) {
	if facts.NotNull = left.NotNull.Union(right.NotNull); limit == 1 {
		facts.Keys = left.Keys
	}
	return facts
}

// ColumnEquality returns the sides of an Equality of two columns.
func (e *Expr) ColumnEquality() (a, b ColumnID, ok bool) {
	left, right, ok := e.Equality()
	if !ok || left.Op != OpColumn || right.Op != OpColumn {
		return 0, 0, false
	}
	return left.Column, right.Column, true
}
