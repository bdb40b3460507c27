package frontier

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// Link says that in each pair that a join matches, the time To of one side exceeds
// the time From of the other by at least Excess, unless both are NULL.
type Link struct {
	From, To logical.ColumnID
	Excess   int64
}

// Links returns those of a join. A pair that breaks one raises no error either.
func (a *Analysis) Links(n *logical.Join) []Link {
	links := a.keyLinks(n.Keys)
	for _, r := range n.Ranges {
		links = append(links, a.compared(r.Left, r.Right, r.Greater)...)
	}
	for _, condition := range n.Conditions {
		found := a.conditionLinks(condition)
		if found == nil && !condition.Harmless() {
			break
		}
		links = append(links, found...)
	}
	left := logical.SetOf(n.Left.Output()...)
	return slices.DeleteFunc(links, func(l Link) bool { return left.Has(l.From) == left.Has(l.To) })
}

func (a *Analysis) keyLinks(keys []logical.JoinKey) (links []Link) {
	for _, key := range keys {
		if isTime(a.query.Column(key.Left).Type) {
			links = append(links, Link{From: key.Left, To: key.Right}, Link{From: key.Right, To: key.Left})
		}
	}
	return links
}

func (a *Analysis) conditionLinks(e *logical.Expr) []Link {
	if left, right, ok := e.Equality(); ok {
		return append(a.compared(left, right, true), a.compared(left, right, false)...)
	}
	left, right, inequality, ok := e.Inequality()
	if !ok {
		return nil
	}
	if left.Type.Kind != types.Interval {
		return a.compared(left, right, inequality.Greater)
	}
	if logical.ColumnsOf(left).Empty() {
		left, right, inequality = right, left, inequality.Reversed()
	}
	// A difference of times is compared by its length, whatever the calendar.
	value, fixed := a.constant(right)
	if !fixed || left.Op != logical.OpCall || left.Function.Name != "-" || len(left.Args) != 2 {
		return nil
	}
	length, fits := types.DecodeSpan([]byte(value.Bytes)).InMicros()
	links := a.compared(left.Args[0], left.Args[1], inequality.Greater)
	if !fits || max(length.Micros, -length.Micros) > longest || links == nil {
		return nil
	}
	if inequality.Greater {
		links[0].Excess += length.Micros
	} else {
		links[0].Excess -= length.Micros
	}
	return links
}

// compared returns the link, if any, of left >= right or of left <= right.
func (a *Analysis) compared(left, right *logical.Expr, greater bool) []Link {
	if !greater {
		left, right = right, left
	}
	to, ok := a.Shift(left)
	from, alsoOK := a.Shift(right)
	if !ok || !alsoOK {
		return nil
	}
	return []Link{{From: from.Column, To: to.Column, Excess: from.Low - to.High}}
}

// joined describes the rows of each side that can still change, or gain or lose a match.
func (a *Analysis) joined(n *logical.Join) (left, right Times) {
	links := a.Links(n)
	left, right = a.Times(n.Left), a.Times(n.Right)
	return left.alsoReached(gapsFrom(right, links)), right.alsoReached(gapsFrom(left, links))
}

func gapsFrom(other Times, links []Link) (gaps []gap) {
	for _, link := range links {
		gaps = append(gaps, gap{to: link.To, frontier: later(other[link.From].Frontier, link.Excess)})
	}
	return gaps
}

// asOfLeft is joined for the left rows. A right row can come back into the output at any age.
func (a *Analysis) asOfLeft(n *logical.AsOfJoin) Times {
	links := a.keyLinks(n.Keys)
	if n.Order[0].Descending {
		links = append(links, Link{From: n.Order[0].Column, To: n.Column})
	}
	return a.Times(n.Left).alsoReached(gapsFrom(a.Times(n.Right), links))
}
