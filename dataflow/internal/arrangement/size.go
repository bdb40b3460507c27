package arrangement

import "sync/atomic"

func (p *partition) memoryBytes() int {
	const positionSize = 4
	return p.heldBytes + p.undo.heldBytes() + positionSize*cap(p.dirty)
}

// account brings the meter up to date with a partition, whose lock is held.
func (a *Arrangement) account(part *partition) {
	if bytes := part.memoryBytes(); bytes != part.metered && a.meter != nil {
		a.meter.Add(int64(bytes - part.metered))
		part.metered = bytes
	}
}

// MeterInto keeps the memory that a holds, as of the end of each step, added to a meter, or with nil to none.
func (a *Arrangement) MeterInto(meter *atomic.Int64) {
	a.eachPartition(func(part *partition) {
		if a.meter != nil {
			a.meter.Add(-int64(part.metered))
		}
		part.metered = part.memoryBytes()
		if meter != nil {
			meter.Add(int64(part.metered))
		}
	})
	a.meter = meter
}

// MemoryBytes returns the memory that a holds, whether in use or not.
func (a *Arrangement) MemoryBytes() (bytes int) {
	for i := range a.partitions {
		part := &a.partitions[i]
		part.mutex.Lock()
		bytes += part.memoryBytes()
		part.mutex.Unlock()
	}
	return bytes
}

// UsedBytes returns the memory that a's records take, undo included.
func (a *Arrangement) UsedBytes() (bytes int) {
	each := len(a.slabs) / len(a.partitions)
	for i := range a.partitions {
		part := &a.partitions[i]
		part.mutex.Lock()
		for j := i * each; j < (i+1)*each; j++ {
			bytes += a.slabs[j].liveBytes
		}
		bytes += part.undo.bytes()
		part.mutex.Unlock()
	}
	return bytes
}

// Bytes returns the rough size of a's entries, wherever they are.
func (a *Arrangement) Bytes() int { return max(a.UsedBytes(), int(a.DiskBytes())) }

// Entries returns the number of records in memory.
func (a *Arrangement) Entries() (entries int) {
	for i := range a.partitions {
		part := &a.partitions[i]
		part.mutex.Lock()
		for shard := FirstShard(i, len(a.partitions)); shard < FirstShard(i+1, len(a.partitions)); shard++ {
			entries += int(a.shards[shard].count)
		}
		part.mutex.Unlock()
	}
	return entries
}
