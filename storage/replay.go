package storage

import (
	"encoding/binary"
	"fmt"

	"github.com/freshet-db/freshet/dataflow/store"
)

// Replay visits, in the order they were logged, the batch records since the
// checkpoint of the relations that are wanted. Each record is valid during the call.
func (s *Store) Replay(wanted func(relation uint32) bool, visit func(epoch int64, relation uint32, record []byte) error) error {
	after, _ := s.LastCheckpoint()
	return s.scanRange(numberKey(prefixLog, uint64(after+1)), []byte{prefixLog + 1}, func(key, entry []byte) error {
		epoch, relation := int64(binary.BigEndian.Uint64(key[1:])), binary.BigEndian.Uint32(entry)
		visitRecord := func(record []byte) error { return visit(epoch, relation, record) }
		s.logged.Add(int64(len(entry)))
		switch kind, payload := entry[4], entry[5:]; {
		case !wanted(relation):
			return nil
		case kind == entryRecord:
			return visitRecord(payload)
		case kind == entryFile:
			f, err := s.Open(binary.BigEndian.Uint64(payload))
			if err != nil {
				return err
			}
			defer f.Release()
			if f.Size() <= largestSpare {
				// Had the disk lost a write, the records of the file's former use would pass their own checks.
				if err := f.(*file).readWhole(func([]byte) error { return nil }); err != nil {
					return err
				}
			}
			return store.NewReader(f).Each(visitRecord)
		case kind == entryStage:
			return s.scan(numberKey(prefixStage, binary.BigEndian.Uint64(payload)), func(_, record []byte) error { return visitRecord(record) })
		default:
			return fmt.Errorf("the log entry at epoch %d has unknown kind %d", epoch, kind)
		}
	})
}
