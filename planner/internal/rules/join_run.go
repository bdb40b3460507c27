package rules

import (
	"math/bits"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/estimate"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// joinRun is the inputs of some adjacent inner joins, and what links them, for weighJoins.
type joinRun struct {
	q          *logical.Query
	estimator  *estimate.Estimator
	inputs     []logical.Node
	conditions []*logical.Expr
	// links has the conditions that can move, and then those that they imply. The rest are last.
	links []link
	last  []*logical.Expr
}

// inputSet has a bit for each input of a run.
type inputSet uint

// link is a harmless condition on several inputs.
type link struct {
	condition *logical.Expr
	inputs    inputSet
	// sides is set for an equality.
	sides [2]linkSide
	// class numbers a set of columns that are all equal. A join needs only one of its links.
	class int
}

const noClass = -1

type linkSide struct {
	inputs  inputSet
	columns []logical.ColumnID
}

// add takes in a join and those under it, and rewrites their other inputs in place.
func (r *joinRun) add(n *logical.Join, rewrite func(logical.Node) logical.Node) {
	for _, input := range n.Inputs() {
		if join, ok := (*input).(*logical.Join); ok && commutes(join) && allHarmless(join.Conditions) {
			r.add(join, rewrite)
		} else {
			*input = rewrite(*input)
			r.inputs = append(r.inputs, *input)
		}
	}
	r.conditions = append(r.conditions, n.Conditions...)
}

func (r *joinRun) link() {
	for _, e := range r.conditions {
		if l := r.newLink(e, noClass); e.Harmless() && bits.OnesCount(uint(l.inputs)) > 1 {
			r.links = append(r.links, l)
		} else {
			r.last = append(r.last, e)
		}
	}
	for class, columns := range r.equalColumns() {
		// Two of them in one input would not be compared by one link for each join.
		if bits.OnesCount(uint(r.sideOf(logical.SetOf(columns...)).inputs)) < len(columns) {
			continue
		}
		for i, l := range r.links {
			if a, b, ok := l.condition.ColumnEquality(); ok && slices.Contains(columns, a) && slices.Contains(columns, b) {
				r.links[i].class = class
			}
		}
		for i, a := range columns {
			for _, b := range columns[:i] {
				r.links = append(r.links, r.newLink(logical.Compare("=", r.q.Read(b), r.q.Read(a)), class))
			}
		}
	}
}

// equalColumns returns the sets of columns that the links make equal, of the kinds that ids have.
func (r *joinRun) equalColumns() (classes [][]logical.ColumnID) {
	for _, l := range r.links {
		a, b, ok := l.condition.ColumnEquality()
		if !ok || !isIdentifier(r.q.Column(a).Type.Kind) || !isIdentifier(r.q.Column(b).Type.Kind) {
			continue
		}
		merged := []logical.ColumnID{a, b}
		classes = slices.DeleteFunc(classes, func(class []logical.ColumnID) bool {
			meets := slices.Contains(class, a) || slices.Contains(class, b)
			if meets {
				merged = append(merged, class...)
			}
			return meets
		})
		slices.Sort(merged)
		classes = append(classes, slices.Compact(merged))
	}
	return classes
}

func isIdentifier(kind types.Kind) bool {
	return kind.IsInteger() || slices.Contains([]types.Kind{types.Text, types.Varchar, types.UUID, types.Date}, kind)
}

func (r *joinRun) newLink(e *logical.Expr, class int) link {
	l := link{condition: e, inputs: r.sideOf(logical.ColumnsOf(e)).inputs, class: class}
	if left, right, _, ok := keyEquality(e); ok {
		l.sides = [2]linkSide{r.sideOf(logical.ColumnsOf(left)), r.sideOf(logical.ColumnsOf(right))}
	}
	return l
}

func (r *joinRun) sideOf(columns logical.ColumnSet) (side linkSide) {
	for i, input := range r.inputs {
		if own := columns.Filter(input.Output()); len(own) > 0 {
			side.inputs, side.columns = side.inputs|1<<i, append(side.columns, own...)
		}
	}
	return side
}

// keyOf returns the columns that a link reads of each of two sets, if it can be a key of their join.
func (l link) keyOf(left, right inputSet) (onLeft, onRight []logical.ColumnID, ok bool) {
	for i, side := range l.sides {
		if other := l.sides[1-i]; side.inputs != 0 && other.inputs != 0 && side.inputs&^left == 0 && other.inputs&^right == 0 {
			return side.columns, other.columns, true
		}
	}
	return nil, nil, false
}
