package storage

import (
	"encoding/binary"

	"github.com/freshet-db/freshet/dataflow/store"
)

// Epoch is everything that one epoch writes. It reaches the disk whole or not at all.
type Epoch struct {
	write
	time    int64
	changes []change
	entries uint32
	// replacing is the checkpoint that it commits, or nil.
	replacing *Checkpoint
}

// change is the contents of a stage, for a relation.
type change struct {
	relation uint32
	file     *file
	buffer   *stageBuffer
}

// Begin starts an epoch, which is later than every one before it.
func (s *Store) Begin(time int64) *Epoch { return &Epoch{write: s.newWrite(), time: time} }

// Log adds the records of a stage to the log, as changes to a relation. Nothing
// more may be added to the stage, which may be closed.
func (e *Epoch) Log(relation uint32, stage *Stage) {
	if e.store.temporary {
		return
	}
	if stage.file != nil {
		stage.file.Retain()
	}
	if stage.buffer != nil {
		stage.buffer.holders.Add(1)
	}
	e.changes = append(e.changes, change{relation, stage.file, stage.buffer})
}

func (e *Epoch) log(c change) {
	if c.file != nil {
		if c.file.syncing != nil {
			<-c.file.syncing
		}
		e.keep(c.file, e.time)
		e.addEntry(c.relation, entryFile, binary.BigEndian.AppendUint64(nil, c.file.Name()))
	}
	for rest := c.buffer.bytes(); len(rest) > 0; {
		var record []byte
		record, rest = store.CutRecord(rest)
		e.addEntry(c.relation, entryRecord, record)
	}
	e.store.logged.Add(int64(len(c.buffer.bytes())))
}

func (e *Epoch) addEntry(relation uint32, kind byte, payload []byte) {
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
	e.delete(objectKey(prefixCatalog, id, nil))
	state := objectKey(prefixState, id, nil)
	e.deleteRange(state, prefixEnd(state))
}

// PutState sets a value of an object's state, or deletes it if value is nil.
func (e *Epoch) PutState(id uint32, key, value []byte) {
	if value == nil {
		e.delete(objectKey(prefixState, id, key))
	} else {
		e.set(objectKey(prefixState, id, key), value)
	}
}

// Commit returns once the epoch, and the files that it names, are on disk.
func (e *Epoch) Commit() error {
	defer e.releaseChanges()
	e.set(lastEpochKey, binary.BigEndian.AppendUint64(nil, uint64(e.time)))
	if e.replacing != nil {
		e.checkpoint(e.replacing)
		return e.commit()
	}
	for _, c := range e.changes {
		e.log(c)
	}
	return e.commit()
}

// Abandon drops an epoch that is not to be committed.
func (e *Epoch) Abandon() {
	e.releaseChanges()
	_ = e.batch.Close()
}

func (e *Epoch) releaseChanges() {
	for _, c := range e.changes {
		if c.buffer.release(); c.file != nil {
			c.file.rest()
			c.file.Release()
		}
	}
	e.changes = nil
}
