package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// A relation's arrival stands for the order in which PostgreSQL would likely give
// rows that nothing orders: by key, by ordinality, by round. It decides only where
// SQL leaves a result open, as in string_agg or LIMIT without ORDER BY.

// newOrdinal returns a column that numbers rows in the order that a query made them.
func (b *Binder) newOrdinal(name string, t types.Type) logical.ColumnID {
	return b.Plan.NewColumn(logical.Column{Name: name, Type: t, Ordinal: true})
}

// WrittenOrder returns a relation's arrival if the query itself makes one, and nil
// if it is only that of some tables' keys.
func (b *Binder) WrittenOrder(r *Relation) []logical.SortKey {
	if slices.ContainsFunc(r.arrival, func(key logical.SortKey) bool { return b.Plan.Column(key.Column).Ordinal }) {
		return r.arrival
	}
	return nil
}

// after gives a join the order of arrival that nested loops over its sides would.
func (item fromItem) after(left, right fromItem) fromItem {
	item.arrival, item.unordered = slices.Concat(left.arrival, right.arrival), left.unordered
	if len(left.arrival) == 0 && len(right.arrival) > 0 {
		item.unordered = logical.SetOf(left.node.Output()...)
	}
	return item
}

// arrivalOf returns that of a projection over input, given its items from before
// withSets. Rows that have none are kept together by their values.
func arrivalOf(project *logical.Project, items []logical.Item, input fromItem) (arrival []logical.SortKey) {
	sets, unordered := generated(project, input.node), input.unordered
	if len(input.arrival) == 0 && len(sets) > 0 {
		unordered = logical.SetOf(input.node.Output()...)
	}
	for _, item := range items {
		if columns := logical.ColumnsOf(item.Expr); !columns.Empty() && columns.SubsetOf(unordered) && !hasSet(item.Expr) {
			arrival = append(arrival, logical.SortKey{Column: item.ID})
		}
	}
	return slices.Concat(arrival, input.arrival, sets)
}

// maxUnionArrival bounds the columns that a long chain of unions gains.
const maxUnionArrival = 8

// oneAfterTheOther gives UNION ALL the arrival of its left side and then of its right.
func (b *Binder) oneAfterTheOther(r *Relation, sides []*Relation, projects []*logical.Project) {
	union := r.Node.(*logical.Union)
	add := func(key logical.SortKey, values [2]*logical.Expr) {
		for side, value := range values {
			union.Parts[side].Sources = append(union.Parts[side].Sources, b.Plan.Compute(projects[side], "", value))
		}
		key.Column = b.newOrdinal("part", values[0].Type)
		union.Columns, r.arrival = append(union.Columns, key.Column), append(r.arrival, key)
	}
	orders := [2][]logical.SortKey{}
	for side, relation := range sides {
		orders[side] = slices.Concat(relation.Order, b.WrittenOrder(relation))
	}
	first := integerConstant(0)
	if r.parts = 2; sides[0].parts > 0 && len(sides[0].Order) == 0 {
		first, orders[0], r.parts = b.Plan.Read(orders[0][0].Column), orders[0][1:], sides[0].parts+1
	}
	add(logical.SortKey{}, [2]*logical.Expr{first, integerConstant(r.parts - 1)})
	for side, order := range orders {
		for _, key := range order[:min(len(order), maxUnionArrival-len(r.arrival))] {
			var values [2]*logical.Expr
			values[side] = b.Plan.Read(key.Column)
			values[1-side] = logical.Constant(values[side].Type, types.Null)
			add(key, values)
		}
	}
}
