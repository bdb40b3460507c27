package engine

import (
	"context"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// A destination that cannot undo may have more than the stored progress says.
// This file goes on from there.

// noteBeginning stores the epoch of a snapshot that such a destination is about to be sent.
func (d *delivery) noteBeginning() error {
	switch d.writer.(type) {
	case sinks.TransactionalWriter, sinks.RepeatingWriter:
		progress := d.currentProgress()
		progress.Began = d.written.Delivered
		return d.save(progress)
	}
	return nil
}

// noteEnding stores where the next commit ends, if it could be sent twice.
func (d *delivery) noteEnding() error {
	progress := d.currentProgress()
	if _, repeats := d.writer.(sinks.RepeatingWriter); !repeats || progress.Ending == d.written.Delivered {
		return nil
	}
	progress.Ending = d.written.Delivered
	return d.save(progress)
}

// resume opens the writer, and leaves the sink with nothing delivered if it has to begin anew.
func (d *delivery) resume(ctx context.Context) error {
	if err := d.open(ctx); err != nil {
		return err
	}
	began, before := d.written.Began, d.written.Delivered
	_, repeats := d.writer.(sinks.RepeatingWriter)
	reached := int64(0)
	if writer, ok := d.writer.(sinks.TransactionalWriter); ok {
		reached = writer.Delivered()
	}
	if before == 0 && reached < began && !repeats {
		return nil
	}
	if d.written.Delivered, d.written.Began = max(before, began), 0; reached > d.written.Delivered {
		if err := d.skipThrough(reached); err != nil {
			return err
		}
	}
	snapshot := d.engine.graph.Snapshot()
	defer snapshot.Release()
	if snapshot.Epoch() > d.engine.epoch.Load() {
		// The change log gets that epoch before the next one begins.
		if err := d.engine.submit(ctx, func(*epoch) error { return nil }); err != nil {
			return err
		}
	}
	if err := d.guardKeys(ctx, snapshot); err != nil {
		return err
	}
	if before == 0 && repeats {
		if writer, ok := d.writer.(sinks.SnapshotWriter); ok {
			writer.BeginSnapshot(began)
		}
		if err := d.rowsAsWritten(ctx, snapshot, func(b *batch.Batch) error { return d.write(began, b) }); err != nil {
			return err
		}
	}
	if d.written.Delivered == before {
		return nil
	}
	return d.commit(ctx)
}

// skipThrough passes over the epochs that the destination already has.
func (d *delivery) skipThrough(reached int64) error {
	err := d.reader.each(d.written.Delivered, reached, func(entry logEntry) error {
		d.written.Delivered = entry.epoch
		return entry.each(func(b *batch.Batch) error {
			d.written.RowsWritten += int64(b.Len())
			return nil
		})
	})
	if err == nil && d.written.Delivered != reached {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the destination has changes up to the time %d, which this database never sent", reached).
			WithDetail("Another copy of the data directory has been writing to it, or this one is older.").
			WithHint("Stop the other copy. Then RESYNC the sink, or create it again.")
	}
	return err
}

// rowsAsWritten lends emit the rows as of the epoch that has been written: a snapshot's, less the changes since.
func (d *delivery) rowsAsWritten(ctx context.Context, snapshot *dataflow.Snapshot, emit func(*batch.Batch) error) error {
	undone := batch.Tally{Memory: d.memory}
	defer undone.Reset()
	err := d.reader.each(d.written.Delivered, snapshot.Epoch(), func(entry logEntry) error {
		return entry.each(func(b *batch.Batch) error {
			undone.Add(b.Negated())
			return nil
		})
	})
	if err != nil {
		return err
	}
	columnTypes := types.ColumnTypes(d.def.Columns)
	kept := batch.New(columnTypes)
	err = readRelation(ctx, snapshot, d.followed, d.def.Columns, true, func(b *batch.Batch) error {
		if undone.Len() == 0 {
			return emit(b)
		}
		kept.Reset()
		for row, copies := range b.Diffs {
			switch copies += undone.Take(b, row); {
			case copies > 0:
				kept.AppendRow(b, row, copies)
			case copies < 0:
				// The copies of a row may come in several parts.
				undone.AddRow(b, row, copies)
			}
		}
		return emit(kept)
	})
	if err != nil {
		return err
	}
	return undone.Each(columnTypes, emit)
}
