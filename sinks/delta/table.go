package delta

import (
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const recreateHint = "Run ALTER SINK … RESYNC, or drop the sink and create it again with if_exists = 'replace'."

// load reads the table as it is now.
func (w *writer) load() (err error) {
	if w.snapshot, err = w.table.Snapshot(w.ctx, delta.Latest, delta.ForWriting); delta.IsNoTable(err) {
		w.snapshot = w.table.Empty(delta.ForWriting)
	} else if err != nil {
		return err
	}
	return w.checkTable()
}

func (w *writer) started() bool { return w.state.Table != "" }

// marker returns the last epoch that the table has from this sink, or -1.
func (w *writer) marker() int64 {
	if transaction := w.snapshot.Transactions[w.state.application()]; transaction != nil {
		return transaction.Version
	}
	return -1
}

// replacing reports whether the next commit decides the table's rows and schema alone.
func (w *writer) replacing() bool { return !w.started() && w.ifExists != "append" }

// checkTable fails unless the sink may go on writing to the table as it is.
func (w *writer) checkTable() error {
	switch {
	case w.started() && (w.snapshot.Metadata.ID != w.state.Table || w.marker() < w.state.Marker):
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the Delta table at %s was removed or replaced, or has lost commits of this sink", w.table.Location).
			WithHint("Put it back. Or else: %s", recreateHint)
	case w.snapshot.Version < 0:
		return nil
	}
	for name := range w.snapshot.Files {
		if !w.started() && w.ifExists == "" && !w.owns(name) {
			return sqlerr.New(sqlerr.DuplicateFile, "the Delta table at %s already holds data", w.table.Location).
				WithHint("Add WITH (if_exists = 'replace') or WITH (if_exists = 'append'), or choose another location.")
		}
	}
	if err := w.snapshot.CheckWritable(w.current || len(w.superseded()) > 0); err != nil || w.replacing() {
		return err
	}
	return w.checkColumns()
}

func (w *writer) checkColumns() error {
	schema, err := delta.NewSchema(w.snapshot.Protocol, w.snapshot.Metadata)
	if err != nil {
		return err
	}
	refuse := func(format string, args ...any) error {
		return sqlerr.New(sqlerr.DatatypeMismatch, "cannot add to the Delta table at %s: "+format, append([]any{w.table.Location}, args...)...).
			WithHint("Make the sink's columns those of the table, or create it with if_exists = 'replace'.")
	}
	for _, field := range schema.Fields {
		switch i := slices.IndexFunc(w.fields, func(f delta.Field) bool { return f.Name == field.Name }); {
		case i < 0:
			return refuse("the sink lacks its column %q", field.Name)
		case field.Partition:
			return refuse("it is partitioned")
		case field.Type.String() != w.fields[i].Type.String():
			return refuse("its column %q is %s, and the sink's is %s", field.Name, field.Type, w.fields[i].Type)
		case !field.Nullable && !w.columns[i].NotNull, field.Type.Name == "array" && !field.Type.Fields[0].Nullable:
			return refuse("its column %q takes no NULL, and the sink's may have one", field.Name)
		}
	}
	for _, own := range w.fields {
		if !slices.ContainsFunc(schema.Fields, func(f delta.Field) bool { return f.Name == own.Name }) {
			return refuse("it has no column %q", own.Name)
		}
	}
	return nil
}

// refresh takes in what other writers have committed.
func (w *writer) refresh() error {
	last, err := w.table.LastAfter(w.ctx, w.snapshot.Version)
	if err != nil {
		return err
	}
	holds, err := w.table.Holds(w.ctx, w.snapshot.Anchor)
	if err != nil || holds && last == w.snapshot.Version {
		return err
	}
	marker := w.marker()
	if err := w.load(); err != nil {
		return err
	}
	if w.marker() != marker {
		return w.errTwin()
	}
	return nil
}

func (w *writer) errTwin() error {
	return sqlerr.New(sqlerr.ObjectInUse, "the Delta table at %s has commits under this sink's name that this database did not make", w.table.Location).
		WithHint("The data directory may be a copy, or restored from a backup. %s", recreateHint)
}

// proposal is a commit that is planned on the latest snapshot.
type proposal struct {
	operation  string
	parameters map[string]string
	actions    []delta.Action
	// written has the files that were made for this plan alone.
	written []*dataFile
}

// propose plans a commit on the table as it is now.
func (w *writer) propose(plan func(*proposal) error) (*proposal, error) {
	if err := w.refresh(); err != nil {
		return nil, err
	}
	p := &proposal{parameters: map[string]string{}}
	if err := plan(p); err != nil {
		w.discard(p.written)
		return nil, err
	}
	return p, nil
}

// publish commits p, or without one what plan proposes, if anything. If another
// writer takes the version first, it plans again on what that one left.
func (w *writer) publish(p *proposal, plan func(*proposal) error) (err error) {
	const mostTries = 20
	for range mostTries {
		if p == nil {
			if p, err = w.propose(plan); err != nil {
				return err
			}
		}
		if len(p.actions) == 0 {
			return nil
		}
		info := &delta.CommitInfo{Timestamp: time.Now().UnixMilli(), Operation: p.operation, Parameters: p.parameters, Engine: "Freshet"}
		w.inDoubt = true
		commit, err := w.table.WriteCommit(w.ctx, w.snapshot.Version+1, append([]delta.Action{{Info: info}}, p.actions...))
		if err != nil {
			return err
		}
		if w.inDoubt = false; commit != nil {
			for _, f := range slices.Concat(p.written, w.fresh.take()) {
				w.files[f.add.Path] = f
			}
			return w.snapshot.Apply(commit)
		}
		w.discard(p.written)
		p = nil
	}
	return sqlerr.New(sqlerr.SerializationFailure, "other writers of the Delta table at %s committed first, %d times in a row", w.table.Location, mostTries)
}

// discard deletes files that are in no commit. One that stays is harmless, and VACUUM removes it.
func (w *writer) discard(files []*dataFile) {
	for _, f := range files {
		if w.table.Store.Delete(w.ctx, f.add.Path) != nil {
			return
		}
	}
}

// superseded returns the files that the first commit removes: all of them, or
// those of an earlier first commit that the engine never heard of.
func (w *writer) superseded() (names []string) {
	if w.started() {
		return nil
	}
	for name := range w.snapshot.Files {
		if w.replacing() || w.owns(name) {
			names = append(names, name)
		}
	}
	return names
}

// planFirst makes the table if need be, and removes what the first rows supersede.
func (w *writer) planFirst(p *proposal, now int64) error {
	for key := range w.snapshot.Tombstones {
		if !w.replacing() && strings.HasPrefix(key[0], w.namePrefix(ownPrefix, w.marker())) {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the sink's first commit to %s was interrupted, and another writer has since rewritten its files", w.table.Location).
				WithHint("Restore the table to the version before that commit, and create the sink again.")
		}
	}
	protocol, metadata, exists := w.snapshot.Protocol, w.snapshot.Metadata, w.snapshot.Version >= 0
	if !exists {
		protocol, metadata = delta.LowestProtocol, delta.Metadata{ID: delta.NewID(), CreatedTime: now}
	}
	if protocol, raised := protocol.Allowing(w.fields); raised || !exists {
		p.actions = append(p.actions, delta.Action{Protocol: &protocol})
	}
	if schema := delta.EncodeSchema(w.fields); !exists || w.replacing() && (schema != metadata.SchemaString || len(metadata.PartitionColumns) > 0) {
		metadata.SchemaString, metadata.PartitionColumns = schema, []string{}
		metadata.Format = delta.Format{Provider: "parquet", Options: map[string]string{}}
		if metadata.Configuration == nil {
			metadata.Configuration = map[string]string{}
		}
		p.actions = append(p.actions, delta.Action{Metadata: &metadata})
	}
	// A copy of the database that still writes under the former name finds its marker moved, and stops.
	if former := w.snapshot.Transactions[state{Sink: w.state.Replaces}.application()]; former != nil {
		p.actions = append(p.actions, delta.Action{Transaction: &delta.Transaction{Application: former.Application, Version: former.Version + 1, LastUpdated: now}})
	}
	for _, name := range w.superseded() {
		p.actions = append(p.actions, delta.Action{Remove: w.snapshot.Files[name].Removal(now, true)})
	}
	return nil
}
