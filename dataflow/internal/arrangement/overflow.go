package arrangement

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/dataflow/store"
)

// Overflow is changes that have outgrown memory, as sorted files: an external sort.
// Each record of a file is some changes, and a change is its uint32 hash, a varint
// diff, the uvarint lengths of its key and item, and those two.
type Overflow struct {
	// Files has a reference to each, largest first.
	Files []store.File
}

const (
	overflowRecord = 8 * pageSize
	// overflowFanIn bounds the files of one size, and so the buffers of a Drain.
	overflowFanIn = 32
)

// Take moves changes into o. After an error they are where they were.
func (o *Overflow) Take(to store.Store, c *Changes) error {
	if c.Sort(); c.Len() > 0 {
		w := store.Writer{File: to.Create()}
		if writeChanges(&w, c); w.Flush() != nil {
			w.File.Release()
			return w.Err
		}
		o.Files = append(o.Files, w.File)
	}
	c.Reset()
	if first := len(o.Files) - overflowFanIn; first >= 0 && o.Files[first].Size() <= overflowFanIn/4*o.Files[first+overflowFanIn/2].Size() {
		// Without the merge there are only more files.
		_ = o.mergeFrom(to, first)
	}
	return nil
}

func writeChanges(w *store.Writer, c *Changes) {
	for i := 0; i < c.Len(); {
		w.Add(func(dst []byte) []byte {
			for end := len(dst) + overflowRecord; i < c.Len() && len(dst) < end; i++ {
				key := c.KeyAt(i)
				item, diff := c.At(i)
				dst = binary.AppendVarint(binary.LittleEndian.AppendUint32(dst, uint32(c.order[i]>>32)), diff)
				dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(len(item)))
				dst = append(append(dst, key...), item...)
			}
			return dst
		})
	}
}

func (o *Overflow) mergeFrom(to store.Store, first int) error {
	w, drain := store.Writer{File: to.Create()}, NewDrain(o.Files[first:])
	var chunk Changes
	var err error
	for err == nil && drain.More() {
		chunk.Reset()
		err = drain.Next(&chunk, overflowRecord, AnyCut)
		writeChanges(&w, &chunk)
	}
	if err = cmp.Or(err, w.Flush()); err != nil {
		w.File.Release()
		return err
	}
	(&Overflow{o.Files[first:]}).Release()
	o.Files = append(o.Files[:first:first], w.File)
	return nil
}

// Adopt moves the files of another overflow into o.
func (o *Overflow) Adopt(other *Overflow) {
	o.Files, other.Files = append(o.Files, other.Files...), nil
}

// Release empties o.
func (o *Overflow) Release() {
	for _, f := range o.Files {
		f.Release()
	}
	o.Files = nil
}

// Drain reads the files of overflows as one consolidated series, in the order of Changes.Sort.
type Drain struct {
	// Interrupted, if set, is asked whether to go on with a hash that has more changes than were asked for.
	Interrupted func() error

	unopened []store.File
	heads    drainHeads
}

// NewDrain reads files that the caller holds meanwhile.
func NewDrain(files []store.File) *Drain { return &Drain{unopened: slices.Clone(files)} }

// More reports whether any changes may be left.
func (d *Drain) More() bool { return len(d.unopened)+len(d.heads) > 0 }

// AnyCut lets Next stop anywhere.
func AnyCut([]byte) bool { return true }

// Next adds about so many bytes of changes to c. It stops between two changes of one
// hash only before an item that cuts accepts, which may be nil for none.
func (d *Drain) Next(c *Changes, size int, cuts func(item []byte) bool) error {
	if err := d.open(); err != nil {
		return err
	}
	for last, taken := uint32(0), false; len(d.heads) > 0; taken = true {
		head := d.heads[0]
		if taken && c.Bytes() >= size && (head.hash != last || cuts != nil && cuts(head.body[head.keyLength:])) {
			break
		}
		if c.Bytes() >= size && d.Interrupted != nil {
			if err := d.Interrupted(); err != nil {
				return err
			}
		}
		last = head.hash
		data := append(c.Begin(Key{head.body[:head.keyLength], last}), head.body[head.keyLength:]...)
		body, sum := data[c.open+changeHeader:], int64(0)
		for same := true; same; same = len(d.heads) > 0 && d.heads[0].hash == last && bytes.Equal(d.heads[0].body, body) {
			sum += d.heads[0].diff
			if err := d.advance(); err != nil {
				return err
			}
		}
		if sum != 0 {
			c.End(data, sum)
		} else {
			c.order = c.order[:len(c.order)-1]
		}
	}
	return nil
}

func (d *Drain) open() error {
	for ; len(d.unopened) > 0; d.unopened = d.unopened[1:] {
		f := d.unopened[0]
		head := &drainHead{reader: store.Reader{File: f, End: f.Size(), Ahead: 2 * overflowRecord}}
		if more, err := head.next(); err != nil {
			return err
		} else if more {
			heap.Push(&d.heads, head)
		}
	}
	return nil
}

func (d *Drain) advance() error {
	more, err := d.heads[0].next()
	if !more {
		heap.Pop(&d.heads)
	} else if len(d.heads) > 1 {
		heap.Fix(&d.heads, 0)
	}
	return err
}

// drainHead is the next change of a file.
type drainHead struct {
	hash      uint32
	diff      int64
	body      []byte
	keyLength int
	rest      []byte
	reader    store.Reader
}

func (h *drainHead) next() (more bool, err error) {
	if len(h.rest) == 0 {
		if !h.reader.More() {
			return false, nil
		}
		if h.rest, err = h.reader.Next(); err != nil {
			return false, err
		}
	}
	zigzag, rest := readUvarint(h.rest[4:])
	keyLength, rest := readUvarint(rest)
	itemLength, rest := readUvarint(rest)
	h.hash, h.diff, h.keyLength = binary.LittleEndian.Uint32(h.rest), int64(zigzag>>1)^-int64(zigzag&1), int(keyLength)
	h.body, h.rest = rest[:keyLength+itemLength], rest[keyLength+itemLength:]
	return true, nil
}

// drainHeads is a heap.
type drainHeads []*drainHead

func (h drainHeads) Len() int      { return len(h) }
func (h drainHeads) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h drainHeads) Less(i, j int) bool {
	return h[i].hash < h[j].hash || h[i].hash == h[j].hash && compareItems(h[i].body, h[j].body) < 0
}
func (h *drainHeads) Push(head any) { *h = append(*h, head.(*drainHead)) }
func (h *drainHeads) Pop() any {
	last := len(*h) - 1
	head := (*h)[last]
	*h = (*h)[:last]
	return head
}
