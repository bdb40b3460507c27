package dataflow

import (
	"bytes"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// outlet holds the rows of a view that has a plan.Outlet. Until they are promised to
// go unread it is an ordinary arrangement. From then on it takes no more, and is swept empty.
// A replay has not had the promise, so it passes over the retraction of a row that it does not have.
type outlet struct {
	*arrange
	applicable arrangement.Changes
	unread     bool
}

func (b *builder) addOutlet(input *node) *node {
	n := b.add(&node{kind: "arrange", types: input.types, inputs: []*node{input}, layout: &layout{spread: true}, create: func(s *site) operator {
		return &outlet{arrange: newArrange(s).(*arrange)}
	}}, 1)
	b.addSweeper(sweep{holder: n, arrangements: []int{0}, visit: dropGroup})
	return n
}

func (o *outlet) dismiss(own *sweeper, promises Promises) {
	o.unread = own.findHorizon(promises) || o.unread
}

func (o *outlet) push(port int, b *batch.Batch) error {
	if o.unread {
		return nil
	}
	return o.arrange.push(port, b)
}

func (o *outlet) flush() error {
	changes := o.collect()
	return eachRun(changes, o.handle, arrangement.Now, &o.entries, func(run *arrangement.Run, e *arrangement.Entry) error {
		o.applicable.Reset()
		for i := run.First; i < run.End; i++ {
			row, diff := changes.At(int(i))
			if diff < 0 {
				held, err := o.copies(e, row)
				if err != nil {
					return err
				}
				diff = max(diff, -held)
			}
			if diff != 0 {
				o.applicable.Add(e.Key, row, diff)
			}
		}
		if o.applicable.Len() == 0 {
			return nil
		}
		_, err := o.handle.Merge(e, &o.applicable, 0, o.applicable.Len())
		return err
	})
}

// copies counts a row among the few that share its hash.
func (o *outlet) copies(e *arrangement.Entry, row []byte) (held int64, err error) {
	err = o.handle.Walk(e.Key, e.Value, arrangement.Now, 0, func(item []byte, count int64) bool {
		if bytes.Equal(item, row) {
			held = count
		}
		return held == 0
	})
	return held, err
}
