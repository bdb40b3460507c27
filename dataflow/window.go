package dataflow

import (
	"bytes"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/internal/window"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// windower keeps each partition in an ordered arrangement whose subtrees have
// summaries. A change costs O(log rows) for each row that has it in a bounded
// frame, and for each row whose rank or running total it changes.
type windower struct {
	orderedGroups
	reviser *window.Reviser
	// groups has the keys of the groups of peers, if a function numbers them.
	groups *keySet
}

func (b *builder) buildWindow(p *plan.Window) *node {
	if p.Limit > 0 {
		return b.buildNumberedTopK(p)
	}
	spec, env, arrangements := window.NewSpec(p), b.env, 1
	if spec.NumbersGroups {
		arrangements++
	}
	return b.addOperator("window", p, arrangements, func(s *site) operator {
		w := &windower{orderedGroups: newOrderedGroups(s, p.Keys, order.New(p.Order, p.Ties, len(p.Input.Types())))}
		w.reviser = window.NewReviser(spec, &env.Env, w.add)
		if summarizer := spec.NewSummarizer(); summarizer != nil {
			w.handle.Summarizer = summarizer
		}
		if spec.NumbersGroups {
			w.groups = &keySet{handle: s.open(s.node, 1)}
		}
		return w
	})
}

func (w *windower) flush() error {
	return w.reviseEach(&w.reviser.Rows, func(key arrangement.Key, changes *arrangement.Changes, run *arrangement.Run) error {
		if w.groups != nil {
			w.noteGroups(changes, run)
			if err := w.groups.revise(key, &w.reviser.Groups); err != nil {
				return err
			}
		}
		return w.reviser.Revise(changes, run)
	})
}

func (w *windower) noteGroups(changes *arrangement.Changes, run *arrangement.Run) {
	var last []byte
	for i := run.First; i < run.End; i++ {
		item, _ := changes.At(int(i))
		if i > run.First && bytes.HasPrefix(item, last) {
			continue
		}
		last = order.Leading(item)
		var present [2]bool
		for when := range present {
			rows := &w.reviser.Rows[when]
			present[when] = rows.Through(last) > rows.Below(last)
		}
		w.groups.note(last, present)
	}
}
