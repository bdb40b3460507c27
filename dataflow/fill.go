package dataflow

import (
	"context"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

const (
	// parallelBytes is the state at which a fill uses every worker.
	parallelBytes = 1 << 17
	// roundBytes is how much state a fill reads between reports of its progress.
	roundBytes = 8 << 20
)

// fill computes new nodes, given in order, from the present contents of the
// nodes that they read. Each is complete before the next begins, so no operator
// emits a retraction, unless one key's backlog is cut. The members of a loop are
// filled as if it had no rounds, and then stepped by their recursion.
func (r *run) fill(ctx context.Context, nodes []*node) (err error) {
	r.ctx, r.filling = ctx, true
	var stages []*instance
	for _, n := range nodes {
		in := r.add(n)
		if _, fills := in.sites[0].operator.(filler); fills || in.flushes {
			stages = append(stages, in)
		}
	}
	for i := 0; i < len(stages) && err == nil; i++ {
		err = r.fillStage(stages[i], func(done float64) {
			if r.progress != nil {
				r.progress((float64(i) + done) / float64(len(stages)))
			}
		})
	}
	if err != nil {
		for _, in := range stages {
			in.clearStep()
		}
	}
	return err
}

func (r *run) fillStage(in *instance, report func(done float64)) error {
	defer report(1)
	if _, fills := in.sites[0].operator.(filler); fills {
		defer in.clearStep()
		return r.fillInRounds(in, report)
	}
	if !in.hasOverflowed() {
		const unnoticed = 256
		small := r.insertOnly && in.pendingRows() < unnoticed && r.buffered.Load() < r.bufferLimit/unnoticed
		if err := r.flush(in); err != nil || small {
			in.clearStep()
			return err
		}
		defer in.shrink()
		return r.endFlush(in)
	}
	b, err := r.takeBacklog(in)
	if err != nil {
		return err
	}
	defer b.release()
	defer in.shrink()
	for {
		if found, err := b.nextChunk(); err != nil || !found {
			return err
		}
		b.deliver()
		if err := r.flush(in); err != nil {
			return err
		}
		if first := in.sites[0].received(); len(first.Runs) > 0 {
			shards := arrangement.FirstShard(1, r.workers)
			if _, takesAll := in.sites[0].operator.(*vectorIndex); takesAll {
				shards = arrangement.Shards
			}
			report(float64(first.Key(0).Hash>>24) / float64(shards))
		}
		if err := r.endFlush(in); err != nil {
			return err
		}
	}
}

// endFlush follows the flush of some keys in a fill.
func (r *run) endFlush(in *instance) error {
	if in.clearStep(); r.private == nil {
		return nil
	}
	if r.timing.exact {
		in.notePeak()
	}
	if in.private && in.layout == nil && len(in.within) == 0 {
		// A query is through with those keys, and only an arrange node has readers.
		for _, a := range in.state {
			a.Clear()
		}
	}
	return r.private.endStep(r.ctx)
}

func (r *run) fillInRounds(in *instance, report func(done float64)) error {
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
		if err != nil {
			return err
		}
		report(float64(round+1) / float64(rounds))
	}
	return nil
}
