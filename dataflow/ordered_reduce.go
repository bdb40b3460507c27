package dataflow

import (
	"bytes"
	"cmp"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/aggregate"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// orderedReduce retracts the row of a changed group's old state and inserts that
// of its new one. A percentile reads by rank, at O(log rows). A fold reads the
// whole group, which its result lists.
type orderedReduce struct {
	orderedGroups
	spec *plan.OrderedReduce
	rows arrangement.Revision
	// Each call has a folder or a percentile.
	folders     []*aggregate.Folder
	percentiles []*aggregate.Percentile
	results     [2][]byte
}

func newOrderedReduce(s *site, p *plan.OrderedReduce, env *Env) *orderedReduce {
	input := p.Input.Types()
	r := &orderedReduce{
		orderedGroups: newOrderedGroups(s, p.Keys, order.New(p.Order, nil, len(input))), spec: p,
		folders: make([]*aggregate.Folder, len(p.Calls)), percentiles: make([]*aggregate.Percentile, len(p.Calls)),
	}
	for i, c := range p.Calls {
		if result := p.Schema[len(p.Keys)+i]; c.Fold != nil {
			r.folders[i] = aggregate.NewFolder(c.Fold, c.Args, input, result, &env.Env)
		} else {
			r.percentiles[i] = aggregate.NewPercentile(c, input, result)
		}
	}
	return r
}

func (r *orderedReduce) flush() error {
	return r.reviseEach(&r.rows, func(arrangement.Key, *arrangement.Changes, *arrangement.Run) error {
		var failures [2]error
		for when := range r.rows {
			r.results[when], failures[when] = r.appendRow(r.results[when][:0], &r.rows[when])
		}
		same := failures == [2]error{} && bytes.Equal(r.results[0], r.results[1])
		if err := r.rows.Err(); err != nil || same && r.rows[0].Len() > 0 && r.rows[1].Len() > 0 {
			return err
		}
		for _, when := range bothStates {
			if r.rows[when].Len() == 0 {
				continue
			}
			if err := r.add(r.results[when], failures[when], when.Sign()); err != nil {
				return err
			}
		}
		return nil
	})
}

// appendRow appends the packed output of a group that has rows.
func (r *orderedReduce) appendRow(dst []byte, rows *arrangement.Sequence) (_ []byte, failure error) {
	first := order.Row(rows.At(0))
	if first == nil {
		return dst, nil
	}
	for _, key := range r.keys {
		dst = append(dst, batch.Field(first, key)...)
	}
	for i := range r.spec.Calls {
		var err error
		if folder := r.folders[i]; folder == nil {
			dst, err = r.percentiles[i].AppendResult(dst, rows.Len(), func(rank int64) []byte { return order.Row(rows.At(rank)) })
		} else {
			readErr := rows.Each(0, rows.Len(), func(item []byte, count int64) error {
				folder.Add(order.Row(item), count)
				return nil
			})
			dst, err = folder.AppendResult(dst)
			err = cmp.Or(readErr, err)
		}
		failure = cmp.Or(failure, err)
	}
	return dst, failure
}
