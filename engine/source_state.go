package engine

import (
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/sources"
)

// An epoch's write is in memory, so a change with much state cannot be one write. It stores
// its entries in numbered parts as it goes, and its epoch only stores their count. Then
// each part is moved to its keys, which a crash leaves to the source's next run. Parts
// beyond the count are those of a change that was never committed.
//
//	part  = entry…
//	entry = uvarint key length, key, uvarint value length + 1 (0 to delete), value

var partCountKey = []byte{statePartCount}

func partKey(number uint64) []byte { return binary.BigEndian.AppendUint64([]byte{statePart}, number) }

func connectorKey(key []byte) []byte { return append([]byte{stateConnector}, key...) }

func (h *sourceHost) Get(key []byte) ([]byte, error) {
	if err := h.settleState(); err != nil {
		return nil, err
	}
	return h.source.engine.store.State(uint32(h.source.object.ID), connectorKey(key))
}

func (h *sourceHost) Scan(prefix []byte, visit func(key, value []byte) error) error {
	if err := h.settleState(); err != nil {
		return err
	}
	return h.source.engine.store.ScanState(uint32(h.source.object.ID), connectorKey(prefix), func(key, value []byte) error {
		return visit(key[1:], value)
	})
}

func (c *sourceChange) Put(key, value []byte) { c.addEntry(key, value, uint64(len(value))+1) }
func (c *sourceChange) Delete(key []byte)     { c.addEntry(key, nil, 0) }

// partBytes ends a part. The store copies a value several times as it merges.
const partBytes = 64 << 10

// stateWriteBytes is about the most that one write of parts has.
func (h *sourceHost) stateWriteBytes() int { return int(min(h.source.engine.shares.buffers/4, 16<<20)) }

func (c *sourceChange) addEntry(key, value []byte, mark uint64) {
	if c.stateBytes >= int(2*c.host.source.engine.shares.buffers) || c.parts > 0 && c.stateBytes >= c.host.stateWriteBytes() {
		c.storeParts()
	}
	if n := len(c.state); n == 0 || len(c.state[n-1]) >= partBytes {
		c.state = append(c.state, nil)
	}
	part := &c.state[len(c.state)-1]
	*part = append(binary.AppendUvarint(*part, uint64(len(key))), key...)
	*part = append(binary.AppendUvarint(*part, mark), value...)
	c.stateBytes += len(key) + len(value)
}

// storeParts leaves a failure for Commit to report.
func (c *sourceChange) storeParts() {
	h := c.host
	if c.err == nil {
		c.err = h.settleState()
	}
	if c.err == nil {
		c.err = h.writeState(func(put func(key, value []byte)) {
			for i, part := range c.state {
				put(partKey(c.parts+uint64(i)), part)
			}
		})
	}
	c.parts, c.state, c.stateBytes = c.parts+uint64(len(c.state)), nil, 0
}

// putEntries is for entries that addEntry has encoded.
func putEntries(entries []byte, put func(key, value []byte)) {
	for len(entries) > 0 {
		length, n := binary.Uvarint(entries)
		key, rest := entries[n:][:length], entries[n:][length:]
		mark, n := binary.Uvarint(rest)
		var value []byte
		if mark > 0 {
			value = rest[n:][:mark-1]
		}
		put(connectorKey(key), value)
		entries = rest[n+len(value):]
	}
}

func (s *source) statePutter(ep *epoch) func(key, value []byte) {
	return func(key, value []byte) { ep.writer().PutState(uint32(s.object.ID), key, value) }
}

// writeState changes the source's state alone.
func (h *sourceHost) writeState(write func(put func(key, value []byte))) error {
	s, e := h.source, h.source.engine
	return h.whileDiskIsFull(func() error {
		return e.submit(e.ctx, func(ep *epoch) error {
			if ep.catalog.ByID(s.object.ID) == nil {
				return droppedError(s.object)
			}
			if err := e.store.CheckRoom(); err != nil {
				return err
			}
			write(s.statePutter(ep))
			return nil
		})
	})
}

// settleState moves the parts that are committed to their keys, and deletes the others.
func (h *sourceHost) settleState() error {
	h.settling.Lock()
	defer h.settling.Unlock()
	if h.settled {
		return nil
	}
	store, id := h.source.engine.store, uint32(h.source.object.ID)
	counted, err := store.State(id, partCountKey)
	if err != nil {
		return err
	}
	count, _ := binary.Uvarint(counted)
	var numbers []uint64
	var parts [][]byte
	bytes := 0
	move := func() error {
		defer func() { numbers, parts, bytes = nil, nil, 0 }()
		return h.writeState(func(put func(key, value []byte)) {
			for i, number := range numbers {
				if put(partKey(number), nil); number < count {
					putEntries(parts[i], put)
				}
				if number+1 == count {
					put(partCountKey, nil)
				}
			}
		})
	}
	err = store.ScanState(id, []byte{statePart}, func(key, part []byte) error {
		if len(key) != len(partKey(0)) {
			return sources.ErrUnknownState
		}
		numbers, parts = append(numbers, binary.BigEndian.Uint64(key[1:])), append(parts, slices.Clone(part))
		if bytes += len(part); bytes < h.stateWriteBytes() {
			return nil
		}
		return move()
	})
	if err == nil && len(parts) > 0 {
		err = move()
	}
	h.settled = err == nil
	return err
}

func (h *sourceHost) unsettle() {
	h.settling.Lock()
	defer h.settling.Unlock()
	h.settled = false
}
