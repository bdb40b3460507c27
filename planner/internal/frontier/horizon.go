package frontier

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// Horizon is a plan.Horizon by column id.
type Horizon struct {
	Column       logical.ColumnID
	Marks, Unmet []plan.Mark
}

// Horizon returns what a node other than a Join may forget.
func (a *Analysis) Horizon(node logical.Node) Horizon {
	switch n := node.(type) {
	case *logical.Sessions:
		return a.Times(n.Input).soonest([]logical.ColumnID{n.Time})
	case *logical.AsOfJoin:
		if n.Order[0].Descending {
			return Horizon{Column: n.Column, Marks: earlier(a.Times(n.Left)[n.Column].Frontier, a.Times(n.Right)[n.Order[0].Column].Frontier)}
		}
	case *logical.Reduce, *logical.TopK, *logical.Window, *logical.OrderedReduce:
		return a.Times(*n.Inputs()[0]).soonest(*logical.GroupKeys(n))
	}
	return Horizon{}
}

// JoinHorizons returns what each side of a join may forget.
func (a *Analysis) JoinHorizons(n *logical.Join) (left, right Horizon) {
	if len(n.Conditions) > 0 {
		leftTimes, rightTimes := a.joined(n)
		left, right = leftTimes.soonest(n.Left.Output()), rightTimes.soonest(n.Right.Output())
		links := a.Links(n)
		left.Unmet = a.Times(n.Left).reached(left.Column, gapsFrom(a.Times(n.Right), links))
		right.Unmet = a.Times(n.Right).reached(right.Column, gapsFrom(a.Times(n.Left), links))
		return left, right
	}
	// Whether a group is empty decides which rows are unmatched, so only whole keys may go.
	leftTimes, rightTimes := a.Times(n.Left), a.Times(n.Right)
	for _, key := range n.Keys {
		if marks := earlier(leftTimes[key.Left].Frontier, rightTimes[key.Right].Frontier); marks != nil && (left.Marks == nil || lag(marks) < lag(left.Marks)) {
			left, right = Horizon{Column: key.Left, Marks: marks}, Horizon{Column: key.Right, Marks: marks}
		}
	}
	return left, right
}

// soonest returns the horizon, on one of some columns, that lets a row go first.
func (t Times) soonest(columns []logical.ColumnID) (best Horizon) {
	least := int64(0)
	for _, column := range columns {
		if time := t[column]; len(time.Frontier) > 0 && (best.Marks == nil || lag(time.Frontier)+time.High < least) {
			best, least = Horizon{Column: column, Marks: time.Frontier}, lag(time.Frontier)+time.High
		}
	}
	return best
}
