package postgres

import (
	"context"
	"encoding/json"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// writer has one transaction for each Commit. A snapshot and a log go to it as they
// come. Other changes are added up first, so a row that comes and goes is never sent.
type writer struct {
	*session
	// state is the row of progress, as the open transaction sees it.
	state state
	// resumed is the state's Delivered as of Open.
	resumed int64
	// target is nil until the table exists.
	target *table
	// epoch is the last to have been written, and snapshot that of the first rows until they are in.
	epoch, snapshot int64

	inTransaction bool
	// created and staging say what the open transaction has made: the table, and a place for rows that replace the table's.
	created, staging bool
	loader           loader
	changes          batch.Tally
}

// Open implements sinks.Connector.
func (Connector) Open(ctx context.Context, def sinks.Definition, encoded []byte) (sinks.Writer, error) {
	stored, err := decodeState(encoded)
	if err != nil {
		return nil, err
	}
	s, err := connect(ctx, def)
	if err != nil {
		return nil, err
	}
	w := &writer{session: s, changes: batch.Tally{Memory: def.Memory}}
	if err := w.resume(stored); err != nil {
		s.close()
		return nil, err
	}
	return w, nil
}

func (w *writer) resume(stored state) (err error) {
	if err := w.qualify(); err != nil {
		return err
	}
	if err := w.createProgressTable(); err != nil {
		return err
	}
	if w.state, err = w.readProgress(stored); err != nil {
		return err
	}
	w.resumed, w.epoch = w.state.Delivered, w.state.Delivered
	if w.target, err = w.inspect(); err == nil && w.target == nil && (w.state.Started || !w.creates) {
		return w.missingTable()
	}
	return err
}

// Delivered implements sinks.TransactionalWriter.
func (w *writer) Delivered() int64 { return w.resumed }

// NeedsUniqueKeys implements sinks.KeyedWriter.
func (*writer) NeedsUniqueKeys() {}

// BeginSnapshot implements sinks.SnapshotWriter.
func (w *writer) BeginSnapshot(epoch int64) { w.epoch, w.snapshot = epoch, epoch }

func (w *writer) Write(epoch int64, b *batch.Batch) error {
	if w.epoch = epoch; !w.logs && epoch != w.snapshot {
		w.changes.Add(b)
		return nil
	}
	if err := w.begin(); err != nil {
		return err
	}
	if w.Envelope == "diff" {
		return w.loader.addChanges(epoch, b)
	}
	return w.loader.addRows(b)
}

// begin opens the transaction, unless it is open.
func (w *writer) begin() error {
	if w.inTransaction {
		return nil
	}
	if w.state.Started && w.snapshot != 0 {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "another copy of this database has begun to write to %s", w.table).WithHint(startAfresh)
	}
	opening := "BEGIN; SET CONSTRAINTS ALL DEFERRED; " + lockStatement(w.state.ID)
	err := w.run(opening)
	if err != nil && w.conn.IsClosed() && w.ctx.Err() == nil {
		// The connection was lost while it was idle, which is no reason to report a stall.
		if err = w.dial(); err == nil {
			err = w.run(opening)
		}
	}
	if err == nil && !w.state.Started {
		err = w.start()
	}
	if err == nil {
		err = w.moveProgress(w.state, w.epoch)
	}
	if err != nil {
		return err
	}
	w.inTransaction, w.state.Started, w.state.Delivered = true, true, w.epoch
	if w.loader.aim(w.session, w.target.name+" ("+w.target.columnList()+")"); w.staging {
		w.loader.aim(w.session, stagingTable)
	}
	return nil
}

// start readies the table in the sink's first transaction.
func (w *writer) start() (err error) {
	if w.created = w.target == nil; w.created {
		if w.target, err = w.createTable(); err != nil {
			return err
		}
	}
	if err := w.startProgress(w.state); err != nil || w.created {
		return err
	}
	switch {
	case w.ifExists == "":
		return w.checkNew(w.target)
	case len(w.Key) > 0 && w.snapshot != 0:
		w.staging = true
		return w.run(w.target.createStaging())
	case w.ifExists == "replace":
		// Unlike TRUNCATE, this lets readers go on with the old rows.
		return w.run("DELETE FROM " + w.target.name)
	}
	return nil
}

// send leaves nothing to do but commit.
func (w *writer) send() error {
	if w.state.Started && !w.inTransaction && w.epoch == w.state.Delivered {
		return nil
	}
	err := w.begin()
	if err == nil {
		err = w.loader.flush()
	}
	if err == nil && w.staging {
		err = w.mergeStaged()
		w.loader.aim(w.session, w.target.name+" ("+w.target.columnList()+")")
	}
	if err == nil && w.created {
		err = w.finishTable(w.target)
	}
	if err == nil && w.epoch != w.state.Delivered {
		err = w.moveProgress(w.state, w.epoch)
	}
	if err != nil {
		return err
	}
	defer w.changes.Reset()
	w.created, w.staging, w.snapshot, w.state.Delivered = false, false, 0, w.epoch
	if len(w.Key) > 0 {
		return w.applyByKey(&w.changes)
	}
	return w.applyByValue(&w.changes)
}

// Prepare implements sinks.PreparingWriter.
func (w *writer) Prepare() error {
	if err := w.send(); err != nil || !w.inTransaction {
		return err
	}
	return w.run("SET CONSTRAINTS ALL IMMEDIATE")
}

func (w *writer) Commit() ([]byte, error) {
	err := w.send()
	if err == nil && w.inTransaction {
		err = w.run("COMMIT")
	}
	if err != nil {
		return nil, err
	}
	w.inTransaction = false
	return json.Marshal(w.state)
}

func (w *writer) Close() error {
	w.close()
	return nil
}
