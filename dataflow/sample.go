package dataflow

import (
	"context"
	"errors"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
)

const (
	// A sample ends at the first of these limits.
	sampleRows, sampleBytes = 8192, 4 << 20
	// countedRows bounds the rows that are read to learn how many a shard has.
	countedRows = 1 << 16
)

var errCountedEnough = errors.New("counted enough rows")

// Sample returns some rows of a relation, and about how many it has. They are those
// of its first shards, so a hash has picked them. It returns no rows if s has no such relation.
func (s *Snapshot) Sample(ctx context.Context, id plan.ID) (rows *batch.Batch, total float64, err error) {
	r := s.topology.relations[id]
	if r == nil {
		return batch.New(nil), 0, nil
	}
	sampler := &sampler{rows: batch.New(r.changes.types)}
	q := Query{Plan: &plan.Scan{Schema: r.changes.types, Relation: id, Columns: sequence(0, len(r.changes.types))}}
	b := q.build(s.topology, sampler.add)
	n := b.built[q.Plan]
	create := n.create
	n.create = func(at *site) operator {
		sampler.scan = create(at).(*scan)
		return sampler
	}
	err = q.run(ctx, b, s.open)
	total = sampler.count * arrangement.Shards / float64(max(sampler.shards, 1))
	if errors.Is(err, errCountedEnough) {
		return sampler.rows, max(total, float64(s.Bytes(id))*float64(sampler.rows.Len())/float64(max(sampler.rows.Bytes(), 1))), nil
	}
	return sampler.rows, total, err
}

// CountPassing returns for how many rows a condition is true.
func CountPassing(rows *batch.Batch, condition plan.Expr, env *Env) int {
	passed, _ := eval.NewProjection([]plan.Expr{condition}, nil, nil, env).Apply(rows)
	return passed.Len()
}

// sampler is a scan that begins no further shard once it has its sample.
type sampler struct {
	*scan
	rows *batch.Batch
	full bool
	// count is the rows of so many shards.
	count        float64
	read, shards int
}

func (s *sampler) fill(firstShard, endShard int) (err error) {
	for shard := firstShard; shard < endShard && !s.full && err == nil; shard++ {
		s.shards++
		err = s.scan.fill(shard, shard+1)
	}
	return err
}

func (s *sampler) add(b *batch.Batch) error {
	for row, copies := range b.Diffs {
		for s.count += float64(copies); copies > 0 && !s.full; copies-- {
			s.rows.AppendRow(b, row, 1)
			s.full = s.rows.Len() >= sampleRows || s.rows.Bytes() >= sampleBytes
		}
	}
	if s.read += b.Len(); s.read > countedRows {
		return errCountedEnough
	}
	return nil
}
