package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// This file says, for the state of each operator, what is behind a horizon.

// addSweepers adds what forgets the state of the node that was built for p.
func (b *builder) addSweepers(p plan.Node, n *node) {
	switch p := p.(type) {
	case *plan.Reduce:
		b.forgetKeys(n, p.Input, p.Keys, p.Forget, true)
	case *plan.TopK:
		b.forgetKeys(n, p.Input, p.Keys, p.Forget, false)
	case *plan.OrderedReduce:
		b.forgetKeys(n, p.Input, p.Keys, p.Forget, false)
	case *plan.Window:
		b.forgetKeys(n, p.Input, p.Keys, p.Forget, false)
	case *plan.Sessions:
		b.forget(n, []int{0, 1}, p.Input, p.Forget, closedSessions(p))
	case *pairsInRange:
		for side, input := range p.Inputs() {
			b.forget(n, []int{side}, input, p.forget[side], func(w *sweeper, key arrangement.Key, group []byte) error {
				if w.handles[0].Summarizer == nil {
					w.handles[0].Summarizer = new(greatestHigh)
				}
				return w.dropRows(key, group, order.Row, p.forget[side].Column)
			})
		}
	case *countMatches:
		b.forget(n, []int{0}, p.rows, p.forget, func(w *sweeper, row arrangement.Key, _ []byte) error {
			if !w.fieldIsBehind(row.Bytes, p.forget.Column) {
				return w.keep()
			}
			return w.erase(w.handles[0], row)
		})
	case *plan.AsOfJoin:
		b.forget(n, []int{leftSide}, p.Left, p.Forget, func(w *sweeper, key arrangement.Key, group []byte) error {
			return w.dropRows(key, group, order.Row, p.Column)
		})
		b.forget(n, []int{rightSide}, p.Left, p.Forget, supersededRows(p))
	}
}

func (b *builder) forget(n *node, arrangements []int, input plan.Node, h plan.Horizon, visit func(*sweeper, arrangement.Key, []byte) error) {
	if len(h.Marks) > 0 {
		b.addSweeper(sweep{holder: n, arrangements: arrangements, marks: h.Marks, kind: input.Types()[h.Column].Kind, visit: visit})
	}
}

// forgetKeys deletes all that a node has under a key. With totals, its first arrangement holds no groups.
func (b *builder) forgetKeys(n *node, input plan.Node, keys []int, h plan.Horizon, totals bool) {
	if len(h.Marks) == 0 {
		return
	}
	var earlier []types.Kind
	for _, column := range keys[:slices.Index(keys, h.Column)] {
		earlier = append(earlier, input.Types()[column].Kind)
	}
	b.forget(n, sequence(0, len(n.state)), input, h, func(w *sweeper, key arrangement.Key, _ []byte) (err error) {
		if !w.keyIsBehind(key.Bytes, earlier) {
			return w.keep()
		}
		for i := 0; i < len(w.handles) && err == nil; i++ {
			if i == 0 && totals {
				err = w.erase(w.handles[i], key)
			} else {
				err = w.drop(w.handles[i], key, everyItem)
			}
		}
		return err
	})
}

// arrangedForgetting is arranged for a side of a join. One that forgets is no use to other views.
func (b *builder) arrangedForgetting(p *plan.Join, side int, key []int) (*node, []int) {
	input, h := p.Inputs()[side], horizonsOf(p)[side]
	if ending := b.endingUnder(p, side); ending != nil {
		return b.addPassing(input, key, ending), sequence(0, len(input.Types()))
	}
	if len(h.Marks) == 0 {
		return b.arranged(input, key)
	}
	n := b.addArrange(b.build(input), input.Types(), &layout{key: key})
	if slices.Contains(key, h.Column) {
		b.forgetKeys(n, input, key, h, false)
	} else {
		b.forget(n, []int{0}, input, h, func(w *sweeper, key arrangement.Key, group []byte) error {
			return w.dropRows(key, group, func(row []byte) []byte { return row }, h.Column)
		})
	}
	return n, sequence(0, len(input.Types()))
}

// dropRows deletes the items of a group whose rows have a column that is behind.
func (w *sweeper) dropRows(key arrangement.Key, group []byte, rowOf func(item []byte) []byte, column int) error {
	return w.dropFrom(key, group, func(item []byte, _ int64) bool { return w.fieldIsBehind(rowOf(item), column) })
}

// supersededRows keeps, of the right rows behind the horizon, the latest that a left row could still match.
func supersededRows(p *plan.AsOfJoin) func(*sweeper, arrangement.Key, []byte) error {
	return func(w *sweeper, key arrangement.Key, _ []byte) error {
		spared := p.Offset + p.Limit
		return w.drop(w.handles[0], key, func(item []byte, count int64) bool {
			if spared <= 0 {
				return true
			}
			if w.fieldIsBehind(order.Row(item), p.Order[0].Column) {
				spared -= count
			}
			return false
		})
	}
}

// closedSessions deletes the sessions that end at or before the horizon, which no row can extend.
func closedSessions(p *plan.Sessions) func(*sweeper, arrangement.Key, []byte) error {
	return func(w *sweeper, key arrangement.Key, group []byte) error {
		rows, starts := w.handles[0], w.handles[1]
		if rows.Summarizer == nil {
			rows.Summarizer = newSessionTotals(p)
		}
		// open is the start of the first session that stays, and until the end of the rows so far.
		open, until := types.NegativeInfinity, types.NegativeInfinity
		err := rows.Walk(key, group, arrangement.Now, 0, func(item []byte, _ int64) bool {
			if time := w.field(order.Row(item), p.Time); time >= until {
				open = time
			}
			until = w.field(order.Row(item), p.Until)
			w.credit--
			return until <= w.horizon
		})
		if err != nil {
			return err
		}
		if until <= w.horizon {
			open = types.Infinity
		}
		first := string(types.AppendWordKey(nil, open))
		if err := w.drop(rows, key, func(item []byte, _ int64) bool { return string(order.Leading(item)) < first }); err != nil {
			return err
		}
		return w.drop(starts, key, func(start []byte, _ int64) bool { return string(start) < first })
	}
}
