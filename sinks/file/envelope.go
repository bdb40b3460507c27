package file

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// envelope turns changes into the rows of files.
type envelope struct {
	logsChanges bool
	rows        *batch.Batch
}

func newEnvelope(c *config) envelope {
	return envelope{c.Envelope == "diff", batch.New(types.ColumnTypes(c.written))}
}

// wrap emits batches that are not empty: each change with its _time and _diff, or else every copy of the rows that arrive.
func (e envelope) wrap(epoch int64, changes *batch.Batch, emit func(*batch.Batch) error) error {
	switch {
	case changes.Len() == 0:
		return nil
	case e.logsChanges:
		e.rows.Reset()
		for _, diff := range changes.Diffs {
			e.rows.Columns[0].AppendWord(epoch)
			e.rows.Columns[1].AppendWord(diff)
		}
		return emit(&batch.Batch{Columns: slices.Concat(e.rows.Columns[:2], changes.Columns), Diffs: changes.Diffs})
	case !slices.ContainsFunc(changes.Diffs, func(diff int64) bool { return diff != 1 }):
		return emit(changes)
	}
	e.rows.Reset()
	for row, diff := range changes.Diffs {
		for range diff {
			if e.rows.Full() {
				if err := emit(e.rows); err != nil {
					return err
				}
				e.rows.Reset()
			}
			e.rows.AppendRow(changes, row, 1)
		}
	}
	if e.rows.Len() == 0 {
		return nil
	}
	return emit(e.rows)
}
