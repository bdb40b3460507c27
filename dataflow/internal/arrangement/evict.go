package arrangement

import "encoding/binary"

// Store holds evicted entries, under the arrangement's id, the entry's shard
// and position, and its key. It is used from several goroutines at once.
type Store interface {
	// Get calls found for each of keys that is present, with a value that is
	// valid during the call.
	Get(keys [][]byte, found func(index int, value []byte)) error
	// Scan visits the keys from start up to but excluding end, with slices that
	// are valid during the call.
	Scan(start, end []byte, visit func(key, value []byte)) error
	// Write sets each key to its value, or deletes it if the value is empty.
	// It keeps none of the slices.
	Write(keys, values [][]byte) error
}

const storePrefixSize = 12

// storeKey takes a position as a uint64 so that a scan can name the end of the last shard.
func (a *Arrangement) storeKey(p uint64, key []byte) []byte {
	encoded := make([]byte, 0, storePrefixSize+len(key))
	encoded = binary.BigEndian.AppendUint64(encoded, a.id+p>>32)
	return append(binary.BigEndian.AppendUint32(encoded, uint32(p)), key...)
}

// Evict moves to the store every entry that has not changed after horizon, to
// which a has been reclaimed. It runs between steps.
func (a *Arrangement) Evict(horizon uint64) error {
	for number := range a.shards {
		if err := a.evictShard(number, horizon); err != nil {
			return err
		}
	}
	return nil
}

func (a *Arrangement) evictShard(number int, horizon uint64) error {
	table, part := &a.shards[number], a.partitionOf(position(number*shardSpan))
	var cold []slot
	var keys, values [][]byte
	for _, s := range table.slots {
		if s == 0 {
			continue
		}
		if r := part.records.at(s.ref()); r.version() <= horizon {
			cold = append(cold, s)
			if r.version() != 0 {
				keys = append(keys, a.storeKey(uint64(s.position()), r.key()))
				values = append(values, r.value())
			}
		}
	}
	if len(cold) == 0 {
		return nil
	}
	// The shard counts as evicted even if the write fails half-way.
	part.mutex.Lock()
	table.evicted = uint32(min(int(table.evicted)+len(keys), shardSpan))
	part.mutex.Unlock()
	if err := a.store.Write(keys, values); err != nil {
		return err
	}
	part.mutex.Lock()
	defer part.mutex.Unlock()
	for _, s := range cold {
		a.remove(part, s.position(), part.records.at(s.ref()))
	}
	return nil
}

// warm keeps an entry's value from the store, unless memory has its key already.
func (a *Arrangement) warm(e *Entry) {
	part := a.partitionOf(e.position)
	part.mutex.Lock()
	defer part.mutex.Unlock()
	if a.locate(e); e.record == nil {
		e.record = a.insert(part, e.position, e.Bytes, e.Value)
	}
}
