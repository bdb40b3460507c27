package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// writer is a sinks.TransactionalWriter and a sinks.SnapshotWriter.
type writer struct {
	config
	ctx            context.Context
	client         *kafka.Client
	producer       *kafka.Producer
	rows, progress *kafka.Outlet
	encoder        encoder
	// revisions is nil unless changes are paired by key.
	revisions *sinks.Revisions

	committed state
	// written is the latest epoch, and snapshot that of the snapshot, if this writer was sent it.
	written, snapshot int64
	// begun says that the present transaction has checked the topic.
	begun bool
	// stale has, under if_exists = 'replace', the topic's keys that the snapshot has yet to write.
	stale      map[placedKey]bool
	key, value []byte
}

type placedKey struct {
	partition int32
	key       string
}

type keyedWriter struct{ *writer }

func (keyedWriter) NeedsUniqueKeys() {}

// Open implements sinks.Connector.
func (Connector) Open(ctx context.Context, def sinks.Definition, stored []byte) (_ sinks.Writer, err error) {
	w := &writer{ctx: ctx}
	if w.config, err = configure(def); err != nil {
		return nil, err
	}
	if w.committed, err = decodeState(stored); err != nil {
		return nil, err
	}
	if w.encoder, err = w.newEncoder(ctx); err != nil {
		return nil, err
	}
	w.client = kafka.NewClient(w.Config)
	if err := w.resume(); err != nil {
		w.client.Close()
		return nil, err
	}
	if len(def.Key) == 0 || def.Envelope != upsert && def.Envelope != debezium {
		return w, nil
	}
	w.revisions = &sinks.Revisions{Key: def.Key, Memory: def.Memory, Emit: w.revise}
	return keyedWriter{w}, nil
}

// resume fences earlier writers, and then learns what they have committed.
func (w *writer) resume() error {
	stored := w.committed
	rows, err := w.openTopic(w.Topic, w.layout)
	if err != nil {
		return err
	}
	records, err := w.openTopic(w.progressTopic, w.progressLayout())
	if err != nil {
		return err
	}
	var found bool
	look := func(until func(context.Context, kafka.Topic) ([]int64, error)) error {
		return kafka.Persist(w.ctx, func() (err error) {
			if records, err = w.client.Topic(w.ctx, w.progressTopic); err == nil {
				w.committed, found, err = stored.latest(w.ctx, w.client, records, until)
			}
			return err
		})
	}
	// A copy that has been left behind finds that out without fencing the one that goes on.
	if err := look(w.client.StableEnds); err != nil {
		return err
	}
	if w.producer, err = w.client.NewProducer(w.ctx, stored.transactionalID(), w.codec, w.timeout); err != nil {
		return err
	}
	if err := look(w.client.Ends); err != nil {
		return err
	}
	if stored.Commits > 0 && (!found || w.committed.Commits < stored.Commits) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the topic %q has lost the sink's progress, so what was delivered is not known; %s", w.progressTopic, startAgain)
	}
	w.rows, w.progress, w.written = w.producer.Outlet(rows), w.producer.Outlet(records), w.committed.Epoch
	return w.checkIdentity(rows)
}

// openTopic creates a topic only for a sink that has committed nothing.
func (w *writer) openTopic(name string, layout kafka.Layout) (kafka.Topic, error) {
	if w.committed.Commits == 0 {
		return w.client.EnsureTopic(w.ctx, name, layout)
	}
	topic, err := w.client.Topic(w.ctx, name)
	if errors.Is(err, kafka.ErrNoTopic) {
		err = sqlerr.New(sqlerr.UndefinedObject, "the topic %q has been deleted; %s", name, startAgain)
	}
	return topic, err
}

func (w *writer) checkIdentity(topic kafka.Topic) error {
	if topic.Replaces(w.committed.TopicID) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the topic %q was deleted and created again, and lacks what was written before; %s", w.Topic, startAgain)
	}
	w.committed.TopicID = cmp.Or(topic.ID, w.committed.TopicID)
	return nil
}

func (w *writer) Delivered() int64 { return w.committed.Epoch }

func (w *writer) BeginSnapshot(epoch int64) { w.snapshot, w.written = epoch, epoch }

// begin comes before the first message of each transaction.
func (w *writer) begin() error {
	if w.begun {
		return nil
	}
	topic, err := w.openTopic(w.Topic, w.layout)
	if err != nil {
		return err
	}
	if err := w.checkIdentity(topic); err != nil {
		return err
	}
	w.rows.Update(topic)
	if w.begun = true; w.ifExists != "replace" || w.snapshot == 0 || w.committed.Epoch >= w.snapshot {
		return nil
	}
	return w.findKeys(topic)
}

// findKeys fills stale.
func (w *writer) findKeys(topic kafka.Topic) error {
	w.stale = map[placedKey]bool{}
	return scanTopic(w.ctx, w.client, topic, w.client.Ends, func(partition int32, m *kafka.Message) error {
		if key := (placedKey{partition, string(m.Key)}); m.Key != nil && m.Value != nil {
			w.stale[key] = true
		} else if m.Key != nil {
			delete(w.stale, key)
		}
		return m.Damage
	})
}

func (w *writer) Write(epoch int64, b *batch.Batch) error {
	if err := w.begin(); err != nil {
		return err
	}
	if w.written = epoch; w.revisions != nil {
		return w.revisions.Add(epoch, b)
	}
	for index, copies := range b.Diffs {
		row := sinks.Row{Batch: b, Index: index}
		c := change{epoch: epoch, diff: copies, after: row}
		switch {
		case w.def.Envelope == diff:
			copies = 1
		case w.def.Envelope == debezium && copies < 0:
			c, copies = change{epoch: epoch, before: row}, -copies
		}
		for range copies {
			if err := w.send(c, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// revise writes what became of a key. Debezium follows a delete with a tombstone, for compaction.
func (w *writer) revise(epoch int64, before, after sinks.Row) error {
	c := change{epoch: epoch, before: before, after: after}
	if after.Batch != nil {
		return w.send(c, after)
	}
	if w.def.Envelope == debezium {
		if err := w.send(c, before); err != nil {
			return err
		}
	}
	return w.send(change{}, before)
}

// send writes a change of a row, or for the zero change its tombstone.
func (w *writer) send(c change, row sinks.Row) (err error) {
	var key, value []byte
	if c.epoch != 0 {
		c.inSnapshot = c.epoch == w.snapshot
		if w.value, err = w.encoder.value(w.value[:0], c); err != nil {
			return err
		}
		value = w.value
	}
	// Without a key the whole row chooses the partition, so that its retraction follows it.
	if len(w.def.Key) == 0 {
		w.key = batch.PackRow(w.key[:0], row.Batch.Columns, row.Index)
	} else if w.key, err = w.encoder.key(w.key[:0], row); err != nil {
		return err
	} else {
		key = w.key
	}
	partition := w.rows.PartitionOf(w.key)
	if len(w.stale) > 0 {
		delete(w.stale, placedKey{partition, string(key)})
	}
	return w.rows.Add(w.ctx, partition, key, value)
}

func (w *writer) Commit() ([]byte, error) {
	if w.written == w.committed.Epoch {
		return json.Marshal(w.committed)
	}
	if err := w.finishRows(); err != nil {
		return nil, err
	}
	next := w.committed
	next.Commits, next.Epoch = next.Commits+1, w.written
	record, err := json.Marshal(next.progress)
	if err != nil {
		return nil, err
	}
	if err := w.progress.Add(w.ctx, 0, []byte(next.ID), record); err != nil {
		return nil, err
	}
	if err := w.producer.Commit(w.ctx); err != nil {
		return nil, err
	}
	next.Offset = w.progress.LastOffset(0)
	w.committed, w.begun = next, false
	return json.Marshal(next)
}

func (w *writer) finishRows() error {
	if err := w.begin(); err != nil || w.revisions == nil {
		return err
	}
	for stale := range w.stale {
		if err := w.rows.Add(w.ctx, stale.partition, []byte(stale.key), nil); err != nil {
			return err
		}
	}
	w.stale = nil
	return w.revisions.Flush()
}

func (w *writer) Close() error {
	defer w.client.Close()
	return w.producer.Close()
}
