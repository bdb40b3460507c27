package engine

import (
	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine/internal/copyin"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// runCopyFrom stages the client's rows outside the sequencer, then commits them as one change.
func (x *execution) runCopyFrom(c *planner.CopyFrom) (string, error) {
	if err := x.checkWritable("COPY FROM"); err != nil {
		return "", err
	}
	if x.transaction != nil {
		if _, _, err := x.openTransaction(); err != nil {
			return "", err
		}
	}
	data, err := x.client.CopyIn(len(c.Fields))
	if err != nil {
		return "", err
	}
	sets := []*changeSet{x.engine.newChangeSet(c.Table)}
	defer func() { closeAll(sets) }()
	decoder := copyin.Decoder{Format: c.Format, Table: c.Table.Name, Zone: x.env.Zone}
	for _, column := range c.Fields {
		decoder.Fields = append(decoder.Fields, c.Table.Columns[column])
	}
	complete := dataflow.Projector(c.Row, types.ColumnTypes(c.Table.Columns), x.env)
	err = decoder.Decode(data, func(b *batch.Batch) (failedRow int, err error) {
		if c.Row != nil {
			if b, failedRow, err = complete(b); err != nil {
				return failedRow, err
			}
		}
		var violation *sqlerr.Error
		if failedRow, violation = checkNotNull(c.Table, b, x.env.Zone); violation != nil {
			return failedRow, violation
		}
		if err := x.ctx.Err(); err != nil {
			return 0, err
		}
		return 0, sets[0].add(b)
	})
	if err != nil {
		return "", err
	}
	tag := countTag("COPY", int64(sets[0].rows))
	if x.transaction != nil {
		return tag, x.addToTransaction(&sets)
	}
	return tag, x.engine.submit(func(ep *epoch) error { return x.engine.apply(x.ctx, ep, x.env.Zone, sets...) })
}
