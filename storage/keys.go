package storage

import "encoding/binary"

// The first byte of each key, with the rest of the key and its value. Integers
// are big-endian.
const (
	// name → uint64
	prefixCounter = 'm'
	// uint32 object id → catalog record
	prefixCatalog = 'c'
	// uint32 object id, connector's key → connector's value
	prefixState = 'v'
	// uint64 epoch, uint32 sequence → uint32 relation id, entry kind, payload
	prefixLog = 'e'
	// name → a record of the checkpoint
	prefixCheckpoint = 'k'
	// uint64 file name → uint64 epoch that logged it or zero, uint64 size, uint32 CRC-32C, the contents of a small one
	prefixFile = 'f'

	// Only format 1 wrote these, and the first checkpoint deletes them.
	// uint64 stage id, uint32 sequence → batch record
	prefixStage = 's'
	// uint64 stage id → nothing; present until an epoch took the stage in
	prefixOpenStage = 'p'
)

// The kinds of log entry.
const (
	entryRecord = 0 // a batch record
	entryStage  = 1 // a uint64 stage id, in format 1
	entryFile   = 2 // the uint64 name of a file of batch records
)

var (
	lastEpochKey  = append([]byte{prefixCounter}, "epoch"...)
	lastObjectKey = append([]byte{prefixCounter}, "object"...)
	checkpointKey = append([]byte{prefixCounter}, "checkpoint"...)
	// tallyKey has two numbers: see tally.go.
	tallyKey = append([]byte{prefixCounter}, "commits"...)
)

func objectKey(prefix byte, id uint32, rest []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{prefix}, id), rest...)
}

func numberKey(prefix byte, number uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 13), prefix), number)
}

func sequenceKey(prefix byte, number uint64, sequence uint32) []byte {
	return binary.BigEndian.AppendUint32(numberKey(prefix, number), sequence)
}

// prefixEnd returns the least key after all that start with prefix, which is
// not all 0xff.
func prefixEnd(prefix []byte) []byte {
	end := append([]byte(nil), prefix...)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}
