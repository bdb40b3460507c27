package storage

import (
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// Epoch is everything that one epoch writes. It reaches the disk whole or not at all.
type Epoch struct {
	store   *Store
	time    int64
	batch   *pebble.Batch
	entries uint32
	err     error
}

// Begin starts an epoch, which is later than every one before it.
func (s *Store) Begin(time int64) *Epoch {
	return &Epoch{store: s, time: time, batch: s.db.NewBatch()}
}

func (e *Epoch) note(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *Epoch) set(key, value []byte) { e.note(e.batch.Set(key, value, nil)) }

func (e *Epoch) log(relation uint32, kind byte, payload []byte) {
	const header = 5
	key := sequenceKey(prefixLog, uint64(e.time), e.entries)
	e.entries++
	entry := e.batch.SetDeferred(len(key), header+len(payload))
	copy(entry.Key, key)
	binary.BigEndian.PutUint32(entry.Value, relation)
	entry.Value[header-1] = kind
	copy(entry.Value[header:], payload)
	e.note(entry.Finish())
}

// Log adds the records of a stage to the log, as changes to a relation. The
// stage then belongs to the epoch.
func (e *Epoch) Log(relation uint32, stage *Stage) {
	if e.store.temporary {
		return
	}
	if stage.id != 0 {
		e.log(relation, entryStage, binary.BigEndian.AppendUint64(nil, stage.id))
		e.note(e.batch.Delete(numberKey(prefixOpenStage, stage.id), nil))
	}
	stage.logged = true
	for record := range stage.buffered() {
		e.log(relation, entryRecord, record)
	}
}

// PutObject writes a catalog record.
func (e *Epoch) PutObject(id uint32, record []byte) {
	e.set(objectKey(prefixCatalog, id, nil), record)
}

// UseObjectID records the highest object id so far.
func (e *Epoch) UseObjectID(id uint32) {
	e.set(lastObjectKey, binary.BigEndian.AppendUint64(nil, uint64(id)))
}

// DeleteObject deletes a catalog record and the object's state.
func (e *Epoch) DeleteObject(id uint32) {
	e.note(e.batch.Delete(objectKey(prefixCatalog, id, nil), nil))
	state := objectKey(prefixState, id, nil)
	e.note(e.batch.DeleteRange(state, prefixEnd(state), nil))
}

// PutState sets a value of an object's state, or deletes it if value is nil.
func (e *Epoch) PutState(id uint32, key, value []byte) {
	if value == nil {
		e.note(e.batch.Delete(objectKey(prefixState, id, key), nil))
	} else {
		e.set(objectKey(prefixState, id, key), value)
	}
}

// Commit returns once the epoch, and the stages that it names, are on disk.
func (e *Epoch) Commit() error {
	e.set(lastEpochKey, binary.BigEndian.AppendUint64(nil, uint64(e.time)))
	if e.err == nil {
		e.err = e.batch.Commit(&pebble.WriteOptions{Sync: !e.store.temporary})
	}
	return errors.Join(e.err, e.batch.Close())
}

// Abandon drops an epoch that wrote nothing.
func (e *Epoch) Abandon() { _ = e.batch.Close() }
