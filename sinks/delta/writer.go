package delta

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/types"
)

// writer is a sinks.SnapshotWriter, SkippingWriter and PreparingWriter. Its rows are in the table's types.
type writer struct {
	config
	ctx      context.Context
	state    state
	snapshot *delta.Snapshot
	// files has what is known of the table's files. It may lag behind the snapshot.
	files map[string]*dataFile
	// indexing says that files have been searched for rows, so new ones are indexed as they are written.
	indexing bool
	// indexBytes is about what the indexes take.
	indexBytes int
	charge     spill.Charge

	// epoch is the last to be written.
	epoch int64
	// skipTo is the table's marker while the engine sends again the epochs up to it.
	skipTo int64
	// fresh has the new rows since the last commit, and arrived their keys.
	fresh   *fileWriter
	arrived spill.Table
	// given has the changes to a table of the current rows, in the relation's types,
	// so that a row that the table cannot hold is harmless once it is retracted.
	// At a commit, changes has what is left of them.
	given, changes batch.Tally
	// prepared is the next commit, if it has been planned ahead.
	prepared *proposal
	// inDoubt says that a commit that failed may have been made all the same.
	inDoubt bool

	rows     *batch.Batch
	identity []byte
}

// Open implements sinks.Connector.
func (Connector) Open(ctx context.Context, def sinks.Definition, stored []byte) (sinks.Writer, error) {
	c, err := configure(def)
	if err != nil {
		return nil, err
	}
	w := &writer{config: c, ctx: ctx, files: map[string]*dataFile{}, indexing: c.keyed()}
	w.arrived.Memory, w.given.Memory, w.changes.Memory, w.table.BufferBytes = def.Memory, def.Memory, def.Memory, def.Memory.Buffer(math.MaxInt)
	w.rows, w.fresh = w.newBatch(), w.newFileWriter(ownPrefix, true)
	if err := json.Unmarshal(stored, &w.state); err != nil {
		return nil, err
	}
	if err := w.load(); err != nil {
		return nil, err
	}
	if w.started() && w.marker() > w.state.Marker {
		w.skipTo = w.marker()
	}
	return w, nil
}

func (c *config) newBatch() *batch.Batch { return batch.New(types.ColumnTypes(c.columns)) }

func (c *config) keyed() bool { return c.def.Envelope == "upsert" }

// BeginSnapshot implements sinks.SnapshotWriter.
func (w *writer) BeginSnapshot(epoch int64) { w.epoch = epoch }

// SkipsTo implements sinks.SkippingWriter.
func (w *writer) SkipsTo() int64 { return w.skipTo }

// Write implements sinks.Writer.
func (w *writer) Write(epoch int64, b *batch.Batch) error {
	if epoch > w.skipTo && w.epoch < w.skipTo {
		return w.errTwin()
	}
	if w.epoch = epoch; epoch <= w.skipTo {
		return nil
	}
	if w.current && w.started() {
		w.given.Add(b)
		return nil
	}
	if err := w.convert(b); err != nil {
		return err
	}
	return w.insert(w.rows)
}

// insert writes as many copies of each row as its diff says, and none of one that is retracted.
func (w *writer) insert(rows *batch.Batch) error {
	for row := 0; w.keyed() && row < rows.Len(); row++ {
		if rows.Diffs[row] < 0 {
			continue
		}
		if w.arrived.Add(w.identify(rows, row), 1) > 1 || rows.Diffs[row] > 1 {
			return w.errDuplicate(rows, row)
		}
	}
	if !slices.ContainsFunc(rows.Diffs, func(diff int64) bool { return diff != 1 }) {
		return w.fresh.write(rows)
	}
	copies := w.newBatch()
	for row, diff := range rows.Diffs {
		for range diff {
			if copies.AppendRow(rows, row, 1); copies.Full() {
				if err := w.fresh.write(copies); err != nil {
					return err
				}
				copies.Reset()
			}
		}
	}
	return w.fresh.write(copies)
}

// Prepare implements sinks.PreparingWriter.
func (w *writer) Prepare() error {
	if w.prepared != nil {
		return nil
	}
	err := w.given.Each(types.ColumnTypes(w.def.Columns), func(b *batch.Batch) error {
		err := w.convert(b)
		if err == nil {
			w.changes.Add(w.rows)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := w.changes.Each(types.ColumnTypes(w.columns), w.insert); err != nil {
		return err
	}
	if err := w.fresh.finish(); err != nil {
		return err
	}
	w.prepared, err = w.propose(w.plan)
	return err
}

// Commit implements sinks.Writer.
func (w *writer) Commit() ([]byte, error) {
	if err := w.Prepare(); err != nil {
		return nil, err
	}
	prepared := w.prepared
	w.prepared = nil
	if err := w.publish(prepared, w.plan); err != nil {
		return nil, err
	}
	first := !w.started()
	w.given.Reset()
	w.changes.Reset()
	w.arrived.Reset()
	if w.state.Table = w.snapshot.Metadata.ID; w.epoch >= w.skipTo {
		w.state.Marker = w.marker()
	}
	// Until the engine has stored this state, the first commit's files must stay as they are.
	if !first && len(w.smallFiles()) > 0 {
		if err := w.publish(nil, w.planCompaction); err != nil {
			return nil, err
		}
	}
	if w.snapshot.NeedsCheckpoint() {
		if err := w.snapshot.WriteCheckpoint(w.ctx, time.Now()); err != nil {
			return nil, err
		}
	}
	return json.Marshal(w.state)
}

// plan proposes the commit of what was written.
func (w *writer) plan(p *proposal) error {
	now := time.Now().UnixMilli()
	p.operation, p.parameters["mode"] = "WRITE", "Append"
	if !w.started() {
		if err := w.planFirst(p, now); err != nil {
			return err
		}
	}
	if w.replacing() {
		p.parameters["mode"] = "Overwrite"
	} else if err := w.planRewrite(p, now); err != nil {
		return err
	}
	for _, f := range slices.Concat(p.written, w.fresh.done) {
		p.actions = append(p.actions, delta.Action{Add: f.add})
	}
	if len(p.actions) > 0 || !w.started() {
		marker := &delta.Transaction{Application: w.state.application(), Version: w.epoch, LastUpdated: now}
		p.actions = append(p.actions, delta.Action{Transaction: marker})
	}
	return w.def.Memory.Err()
}

// Close implements sinks.Writer.
func (w *writer) Close() error {
	if w.prepared != nil {
		w.discard(w.prepared.written)
	}
	if !w.inDoubt {
		w.discard(w.fresh.take())
	}
	return nil
}
