package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Cursor is the next offset to read in a partition.
type Cursor struct {
	Partition int32
	Offset    int64
}

// Fetched is one answer of a broker.
type Fetched struct {
	// Spans has one for each partition that has moved on.
	Spans  []Span
	buffer []byte
}

var spareAnswers = sync.Pool{New: func() any { return new(Fetched) }}

// Release ends the use of f, its spans and their messages.
func (f *Fetched) Release() {
	f.Spans = nil
	spareAnswers.Put(f)
}

// Span is a partition's records from one offset up to, but not including, Next.
type Span struct {
	Partition  int32
	From, Next int64
	// StableEnd is how far the partition could be read when it was fetched.
	StableEnd int64
	// batches are those that hold committed messages.
	batches [][]byte
}

// abortion is a transaction whose records, from an offset to its marker, do not count.
type abortion struct{ producer, first int64 }

// Fetch reads about so many bytes at most from partitions that have one leader, and moves the cursors
// past them. It waits a while if there is nothing. The first cursor has the first claim to the bytes.
func (c *Client) Fetch(ctx context.Context, t Topic, cursors []Cursor, bytes int) (*Fetched, error) {
	f := spareAnswers.Get().(*Fetched)
	err := c.read(ctx, t.Leaders[cursors[0].Partition], func(open *conn) error {
		// From version 13 a topic is named by its id, so that none is taken for an earlier one of its name.
		newest := int16(13)
		if t.ID == "" {
			newest = 11
		}
		version, err := open.version(protocol.Fetch, 11, newest)
		if err != nil {
			return err
		}
		e := open.begin(protocol.Fetch, version, version >= 12)
		writeFetch(e, version, t, cursors, int32(bytes))
		d, err := open.send(ctx, e, &f.buffer)
		if err == nil {
			f.Spans, err = readFetch(d, version, t.Name, cursors)
		}
		return err
	})
	if err != nil {
		f.Release()
		return nil, err
	}
	return f, nil
}

func writeFetch(e *encoder, version int16, t Topic, cursors []Cursor, bytes int32) {
	const longestWait, none = 500 * time.Millisecond, -1
	e.int32(none) // replica
	e.int32(int32(longestWait.Milliseconds()))
	e.int32(1) // least bytes
	e.int32(bytes)
	e.int8(readCommitted)
	e.int32(0)    // session
	e.int32(none) // its epoch
	if e.count(1); version >= 13 {
		e.data, _ = hex.AppendDecode(e.data, []byte(t.ID))
	} else {
		e.string(t.Name)
	}
	e.count(len(cursors))
	for _, cursor := range cursors {
		e.int32(cursor.Partition)
		e.int32(none) // leader epoch
		if e.int64(cursor.Offset); version >= 12 {
			e.int32(none) // last fetched epoch
		}
		e.int64(none) // log start
		e.int32(bytes)
		e.tags()
	}
	e.tags()
	e.count(0)   // forgotten topics
	e.string("") // rack
}

func readFetch(d *decoder, version int16, topic string, cursors []Cursor) (spans []Span, _ error) {
	d.int32() // throttle time
	if err := codeError(d.int16(), "topic "+topic); err != nil {
		return nil, err
	}
	d.int32() // session
	if d.count() == 0 {
		return nil, d.err()
	}
	if version >= 13 {
		d.take(16)
	} else {
		d.string()
	}
	for range d.count() {
		s := Span{Partition: d.int32()}
		if err := partitionError(d.int16(), topic, s.Partition); err != nil {
			return nil, err
		}
		d.int64() // high watermark
		s.StableEnd = d.int64()
		d.int64() // log start
		aborted := make([]abortion, d.count())
		for i := range aborted {
			aborted[i] = abortion{d.int64(), d.int64()}
			d.tags()
		}
		d.int32() // preferred replica
		records := d.take(d.length())
		if d.tags(); len(records) == 0 {
			continue
		}
		i := slices.IndexFunc(cursors, func(c Cursor) bool { return c.Partition == s.Partition })
		if i < 0 {
			return nil, errMalformed
		}
		s.From, s.Next = cursors[i].Offset, cursors[i].Offset
		if err := s.keepCommitted(records, aborted); err != nil {
			return nil, err
		}
		if cursors[i].Offset = s.Next; s.Next > s.From {
			spans = append(spans, s)
		}
	}
	return spans, d.err()
}

// keepCommitted goes through whole batches. The last may be cut short, and is then fetched again.
func (s *Span) keepCommitted(records []byte, aborted []abortion) error {
	slices.SortFunc(aborted, func(a, b abortion) int { return cmp.Compare(a.first, b.first) })
	aborting := map[int64]bool{}
	for {
		batch, rest, err := cutBatch(records)
		if err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "cannot read partition %d at offset %d: %v", s.Partition, s.Next, err)
		}
		if batch == nil {
			return nil
		}
		h := readHeader(batch)
		for ; len(aborted) > 0 && aborted[0].first <= h.last; aborted = aborted[1:] {
			aborting[aborted[0].producer] = true
		}
		switch {
		case h.attributes&isControl != 0:
			if marksAbort(batch) {
				delete(aborting, h.producer)
			}
		case h.attributes&isTransactional == 0 || !aborting[h.producer]:
			s.batches = append(s.batches, batch)
		}
		records, s.Next = rest, max(s.Next, h.last+1)
	}
}

// ErrEnough ends a Scan early, and without an error.
var ErrEnough = errors.New("enough has been read")

// Scan lends visit a partition's committed messages from an offset, until it is at or beyond another.
// It fails if an open transaction holds it up for long.
func (c *Client) Scan(ctx context.Context, t Topic, from Cursor, end int64, visit func(*Message) error) error {
	var unpacker Unpacker
	for cursors, movedAt := []Cursor{from}, time.Now(); cursors[0].Offset < end; {
		f, err := c.Fetch(ctx, t, cursors, 1<<20)
		if err != nil {
			return err
		}
		for i := 0; i < len(f.Spans) && err == nil; i++ {
			movedAt, err = time.Now(), unpacker.Each(&f.Spans[i], visit)
		}
		switch f.Release(); {
		case errors.Is(err, ErrEnough):
			return nil
		case err != nil:
			return err
		case time.Since(movedAt) > brokerTimeout:
			return sqlerr.New(sqlerr.ObjectInUse, "partition %d of the topic %q cannot be read past offset %d", from.Partition, t.Name, cursors[0].Offset).
				WithHint("Another producer has a transaction open there. Wait for it to end.")
		}
	}
	return nil
}
