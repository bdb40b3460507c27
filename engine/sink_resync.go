package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/registry"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// resync mends a stopped sink, in the best way that its destination allows.
func (s *sink) resync(x *execution) error {
	progress, supplied := s.currentProgress(), s.engine.options.Supplied.Sinks[s.def.Kind] != nil
	if envelope := s.def.Envelope; (envelope == "snapshot" || envelope == "upsert") && s.snapshot && !supplied {
		return s.replaceDestination(x.ctx)
	}
	def, values, err := s.revealedDefinition(s.engine.catalog.Load(), progress)
	if err != nil || s.engine.options.Inert {
		return err
	}
	var log *sinks.Log
	if logger, logs := s.kind.(sinks.Logger); logs && s.ownsWholeLog(def) && !s.dropsRows() {
		if log, err = logger.Log(x.ctx, def); err != nil {
			return values.conceal(err)
		}
	}
	if log == nil && progress.Restored == 0 && !progress.Mending {
		if s.dropsRows() {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "sink %q keeps no rows of its query over an endless source, so there is nothing to compare", s.object.Name).
				WithHint("Drop it and create it again. A sink on a materialized view can be resynced.")
		}
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the destination of sink %q does not add up to its relation, or cannot be read, so there is nothing to compare", s.object.Name).
			WithHint("RESYNC is for ENVELOPE SNAPSHOT and UPSERT, and for a whole log of ENVELOPE DIFF that has one writer. Drop this sink and create it again.")
	}
	d := &delivery{sink: s, revealedDef: def, revealed: values, written: progress}
	defer func() {
		if d.writer != nil {
			_ = d.writer.Close() // What counts is committed.
		}
	}()
	if err := d.startOver(x.ctx, log, !supplied); err != nil {
		return values.conceal(err)
	}
	if log == nil {
		since := "the sink last delivered"
		if at := cmp.Or(progress.Delivered, progress.Restored); at != 0 {
			since = backupTime(at)
		}
		x.notify(Warning, sqlerr.New(sqlerr.Warning, "sink %q goes on with the changes from now on, since its destination cannot be compared with its relation", s.object.Name).
			WithDetail("The destination keeps whatever it was sent. The changes that this database has had since %s are not sent.", since).
			WithHint("To have all the rows sent, drop the sink and create it again."))
	}
	return nil
}

// replaceDestination makes the sink a new one with if_exists = 'replace'.
func (s *sink) replaceDestination(ctx context.Context) error {
	progress := s.currentProgress()
	progress.Delivered, progress.Began, progress.Replaces = 0, 0, true
	progress.Paused, progress.Restored = progress.Paused && progress.Restored == 0, 0
	def, values, err := s.revealedDefinition(s.engine.catalog.Load(), progress)
	if err != nil {
		return err
	}
	def.Previous = progress.State
	if _, progress.State, err = s.kind.Resolve(ctx, def, s.engine.options.BaseDir); err != nil {
		return values.conceal(err)
	}
	defer s.update(func() { s.begun, s.caughtUp = false, 0 })
	return s.save(progress)
}

// ownsWholeLog reports whether the changes at the destination should add up to the relation.
func (s *sink) ownsWholeLog(def sinks.Definition) bool {
	shared := slices.ContainsFunc(s.engine.allSinks(), func(other *sink) bool {
		ours, theirs := s.def, other.def
		return other != s && ours.Kind == theirs.Kind && ours.Address == theirs.Address &&
			ours.Options["topic"] == theirs.Options["topic"] && ours.Options["table"] == theirs.Options["table"]
	})
	return def.Envelope == "diff" && s.snapshot && !shared && !sinks.Appends(s.def)
}

// startOver makes the sink a new one that appends to what the destination has. With a log, its
// first change is the difference between that and the relation. The sink is paused meanwhile,
// and cannot be resumed if this is cut short, so the next RESYNC finds the destination at rest.
func (d *delivery) startOver(ctx context.Context, log *sinks.Log, resolves bool) (err error) {
	e, before := d.engine, d.written
	for _, source := range e.sourcesAmong(e.catalog.Load().Upstream(d.object.ID)) {
		if _, err := source.awaitReadable(ctx); err != nil {
			return err
		}
	}
	if resolves {
		d.revealedDef.Options["if_exists"], d.revealedDef.Previous, d.written.Appends = "append", before.State, true
		if _, d.written.State, err = d.kind.Resolve(ctx, d.revealedDef, e.options.BaseDir); err != nil {
			return err
		}
		d.revealedDef.Previous = nil
	}
	mending := before
	mending.Paused, mending.Mending, mending.Delivered, mending.Began, mending.Ending = true, true, 0, 0, 0
	if err := d.save(mending); err != nil {
		return err
	}
	// An empty commit shuts out earlier writers, after which the destination can be read.
	if err := d.open(ctx); err != nil {
		return err
	}
	if writer, ok := d.writer.(sinks.SnapshotWriter); ok && resolves {
		writer.BeginSnapshot(e.epoch.Load())
	}
	if d.written.State, err = d.writer.Commit(); err != nil {
		return err
	}
	difference := batch.Tally{Memory: d.memory}
	if log != nil {
		if err := d.subtractLog(ctx, log, &difference); err != nil {
			return err
		}
	}
	snapshot, err := d.startingPoint(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	if log != nil {
		if err := d.writeDifference(ctx, snapshot, &difference); err != nil {
			return err
		}
	}
	d.written.Delivered, d.written.Began, d.written.Ending = snapshot.Epoch(), 0, 0
	d.written.Paused, d.written.Restored, d.written.Mending = before.Paused && before.Restored == 0 && !before.Mending, 0, false
	return d.save(d.written)
}

// startingPoint returns a snapshot after which the sink's changes are kept.
func (d *delivery) startingPoint(ctx context.Context) (snapshot *dataflow.Snapshot, err error) {
	err = d.engine.submit(ctx, func(ep *epoch) error {
		if ep.catalog.ByID(d.object.ID) == nil {
			return droppedError(d.object)
		}
		ep.sealed = true
		ep.then(func() {
			snapshot = d.engine.graph.Snapshot()
			d.reader.advance(ep.time)
		})
		return nil
	})
	return snapshot, err
}

// subtractLog reads the destination as a source would. A value that comes back in another form
// does no harm: that form is retracted, and is written as it was.
func (d *delivery) subtractLog(ctx context.Context, log *sinks.Log, difference *batch.Tally) error {
	kind, err := registry.Find(log.Kind, nil)
	if err != nil {
		return err
	}
	columns := slices.Clone(sinks.WithChangeColumns(d.def.Columns))
	for i := range columns {
		columns[i] = types.Column{Name: columns[i].Name, Type: columns[i].Type, NotNull: i < 2}
	}
	for _, address := range log.Addresses {
		def, err := kind.Resolve(ctx, sources.Definition{
			Name: d.def.Name, Kind: log.Kind, Address: address, Format: log.Format, Envelope: log.Envelope,
			Columns: slices.Clone(columns), Options: cloneOptions(log.Options), Zone: d.def.Zone, StaticByDefault: true, Memory: d.memory,
		}, d.engine.options.BaseDir)
		if err != nil {
			return err
		}
		// Rows that are alike are not one key's revisions.
		def.Key = nil
		rejected, err := sources.ReadOnce(ctx, kind, def, nil, func(b *batch.Batch) error {
			rows := span(b, 2, len(columns))
			for row, copies := range b.Diffs {
				difference.AddRow(rows, row, -copies*b.Columns[1].Value(row).Word)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if len(rejected.First) > 0 {
			return sqlerr.New(sqlerr.DataException, "the destination has a record that cannot be read, at %s: %s", rejected.First[0].Location, rejected.First[0].Reason).
				WithHint("Mend it and RESYNC again, or drop the sink and create it again with if_exists = 'replace'.")
		}
	}
	return nil
}

func (d *delivery) writeDifference(ctx context.Context, snapshot *dataflow.Snapshot, difference *batch.Tally) error {
	err := readRelation(ctx, snapshot, d.followed, d.def.Columns, true, func(b *batch.Batch) error {
		difference.Add(b)
		return nil
	})
	if err == nil {
		err = difference.Each(types.ColumnTypes(d.def.Columns), func(b *batch.Batch) error { return d.write(snapshot.Epoch(), b) })
	}
	if err == nil {
		d.written.State, err = d.writer.Commit()
	}
	return err
}
