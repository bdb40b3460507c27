package engine

import (
	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine/internal/copyin"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/types"
)

// runCopyFrom stages the client's rows outside the sequencer, then commits them as one change.
func (x *execution) runCopyFrom(c *planner.CopyFrom) (string, error) {
	if err := x.checkWritable("COPY FROM"); err != nil {
		return "", err
	}
	if x.transaction != nil {
		if err := x.openTransaction(nil); err != nil {
			return "", err
		}
	}
	set := x.newChangeSet(c.Table)
	result := computed{sets: []*changeSet{set}}
	defer func() { closeAll(result.sets) }()
	stream := copyin.Stream{Format: c.Format, Table: c.Table.Name, Zone: x.env.Zone}
	for _, column := range c.Fields {
		stream.Fields = append(stream.Fields, c.Table.Columns[column])
	}
	set.mayHold(x.engine.shares)
	workers := x.engine.options.Workers
	if c.InOrder {
		workers = 1
	}
	err := x.receive(stream, workers, func() copyin.Consumer {
		check := newRowCheck(c.Table, c.Checks[c.Table.ID], x.env)
		complete := dataflow.Projector(c.Row, types.ColumnTypes(c.Table.Columns), x.env)
		generate := generator(c.Table, c.Generated[c.Table.ID], x.env)
		return func(b *batch.Batch) (failedRow int, err error) {
			if c.Row != nil {
				if b, failedRow, err = complete(b); err != nil {
					return failedRow, err
				}
			}
			if b, failedRow, err = generate(b); err != nil {
				return failedRow, err
			}
			if row, violation := check.firstViolation(b); violation != nil {
				return row, violation
			}
			return 0, set.addShared(b)
		}
	})
	if err != nil {
		return "", err
	}
	result.rows = int64(set.rows)
	tag := countTag("COPY", result.rows)
	if x.transaction != nil {
		return tag, x.addToTransaction(write{}, &result, nil)
	}
	return tag, x.submit(func(ep *epoch) error {
		if !x.reads.validIn(ep.catalog) {
			return errConflict.WithDetail("Table %q was dropped or altered during COPY.", c.Table.Name)
		}
		return x.applyChecked(ep, result.sets)
	})
}

// receive hands the client's rows to consumers, of which there are at most workers.
func (x *execution) receive(stream copyin.Stream, workers int, newConsumer func() copyin.Consumer) error {
	if client, ok := x.client.(BatchClient); ok {
		return client.CopyBatches(x.ctx, stream.Fields, newConsumer())
	}
	data, err := x.client.CopyIn(x.ctx, len(stream.Fields))
	if err != nil {
		return err
	}
	return stream.Decode(x.ctx, data, workers, newConsumer)
}

// CopiesBinary reports whether the statement is a COPY, in either direction, in the binary format.
func (p *Prepared) CopiesBinary() bool {
	from, ok := p.planned.(*planner.CopyFrom)
	return ok && from.Format.Binary || p.Copy != nil && p.Copy.Binary
}
