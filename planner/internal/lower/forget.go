package lower

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/frontier"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// EventTimes describes the columns of the plan, by position.
func (l *Lowerer) EventTimes() map[int]logical.EventTime {
	times, byPosition := l.frontiers().Times(l.Query.Root), map[int]logical.EventTime{}
	for i, id := range l.Query.Output {
		if time, ok := times[id]; ok {
			byPosition[i] = time
		}
	}
	return byPosition
}

func (l *Lowerer) frontiers() *frontier.Analysis {
	if l.analysis == nil {
		l.analysis = frontier.New(l.Query)
	}
	return l.analysis
}

// markForgetting says what the operator that node was lowered to may let go.
func (l *Lowerer) markForgetting(node logical.Node, lowered plan.Node) {
	switch n := node.(type) {
	case *logical.Join:
		left, right := l.frontiers().JoinHorizons(n)
		join := lowered.(*plan.Join)
		join.ForgetLeft, join.ForgetRight = horizon(left, n.Left), horizon(right, n.Right)
	case *logical.Threshold:
		threshold := lowered.(*plan.Threshold)
		threshold.Rises, threshold.Slack = l.frontiers().Rises(n)
	default:
		if h := l.frontiers().Horizon(n); len(h.Marks) > 0 {
			*plan.HorizonOf(lowered) = horizon(h, *n.Inputs()[0])
		}
	}
}

func horizon(h frontier.Horizon, input logical.Node) plan.Horizon {
	if len(h.Marks) == 0 {
		return plan.Horizon{}
	}
	return plan.Horizon{Column: position(input.Output(), h.Column), Marks: h.Marks, Unmet: h.Unmet}
}
