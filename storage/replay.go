package storage

import (
	"encoding/binary"
	"fmt"
)

// Replay visits, in the order they were logged, the batch records of the
// relations that are wanted. Each record is valid during the call.
func (s *Store) Replay(wanted func(relation uint32) bool, visit func(epoch int64, relation uint32, record []byte) error) error {
	return s.scan([]byte{prefixLog}, func(key, entry []byte) error {
		epoch, relation := int64(binary.BigEndian.Uint64(key[1:])), binary.BigEndian.Uint32(entry)
		switch kind, payload := entry[4], entry[5:]; {
		case !wanted(relation):
			return nil
		case kind == entryRecord:
			return visit(epoch, relation, payload)
		case kind == entryStage:
			return s.stagedRecords(binary.BigEndian.Uint64(payload), func(record []byte) error { return visit(epoch, relation, record) })
		default:
			return fmt.Errorf("the log entry at epoch %d has unknown kind %d", epoch, kind)
		}
	})
}
