package dataflow

import (
	"context"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

const (
	// parallelBytes is the state at which a fill uses every worker.
	parallelBytes = 1 << 17
	// roundBytes is how much state a fill reads before arrangements absorb it.
	roundBytes = 16 << 20
)

// fill computes new nodes, given in order, from the present contents of the
// nodes that they read. Each is complete before the next begins, so no operator
// emits a retraction. The members of a loop are filled as if it had no rounds, and
// then stepped by their recursion.
func (r *run) fill(ctx context.Context, nodes []*node) error {
	r.ctx, r.filling = ctx, true
	for _, n := range nodes {
		r.add(n)
	}
	for _, n := range nodes {
		in := r.instances[n]
		var err error
		if _, fills := in.sites[0].operator.(filler); fills {
			err = r.fillInRounds(in)
		} else if in.flushes {
			err = r.flush(in)
		}
		if err != nil {
			return err
		}
		in.clearStep()
	}
	return nil
}

func (r *run) fillInRounds(in *instance) error {
	bytes := 0
	for _, h := range in.sites[0].handles {
		bytes += h.Bytes()
	}
	rounds := min(1+bytes/roundBytes, arrangement.Shards)
	for round := range rounds {
		err := r.phase(in, bytes >= parallelBytes, func(s *site) error {
			first := arrangement.FirstShard(s.worker, r.workers)
			count := arrangement.FirstShard(s.worker+1, r.workers) - first
			from, to := first+count*round/rounds, first+count*(round+1)/rounds
			if from == to {
				return nil
			}
			return s.operator.(filler).fill(from, to)
		})
		if err == nil && round < rounds-1 {
			err = r.absorb()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// absorb flushes the arrange nodes that have input, which bounds their buffers.
func (r *run) absorb() error {
	for _, in := range r.active {
		if in.layout == nil || in.pendingRows() == 0 {
			continue
		}
		if err := r.flush(in); err != nil {
			return err
		}
		in.clearStep()
	}
	return nil
}
