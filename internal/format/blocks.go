package format

import (
	"bytes"
	"io"
	"math"
	"slices"
)

// blocks reads an input ahead of a decoder, and has each block decoded on a
// goroutine of its own.
//
// Where a record begins depends on all that is before it, so a block's worker
// guesses. The decoder takes its pieces only if it arrives at that very offset,
// in the state that the worker assumed. All else it decodes itself, reading the
// blocks' bytes through Read. So a wrong guess costs time, and changes nothing.
type blocks struct {
	decoder *Decoder
	text    io.Reader
	// queue has the blocks that the decoder has not left behind, in order.
	queue, spare []*block
	// given is the offset of the next byte that Read gives.
	given int64
	// overhang is the start of the next block, which the last one read too.
	overhang []byte
	next     int64
	// err is why there are no more blocks: io.EOF, or a failure.
	err error
}

// suitsBlocks waits for some rows, since the first ones teach the most.
func (d *Decoder) suitsBlocks() bool {
	r := &d.reader
	return d.blocks == nil && d.pace.workers > 1 && d.careful >= d.pace.planEvery &&
		!r.final && !r.at.Abandoned && r.at.Sums == nil &&
		r.size-r.at.Offset >= int64(d.pace.leastBlocks*d.pace.blockBytes)
}

// startBlocks puts blocks between d's reader and its text.
func startBlocks(d *Decoder) *blocks {
	r := &d.reader
	b := &blocks{decoder: d, text: io.MultiReader(bytes.NewReader(r.data), r.text), given: r.at.Offset, next: r.at.Offset}
	r.text, r.buffer, r.data, r.ended, r.readBytes = b, nil, nil, false, d.pace.overhangBytes()
	return b
}

// overhangBytes is how far into the next block a worker can follow a record.
func (p pace) overhangBytes() int { return max(p.blockBytes/32, 256) }

// load adds a block to the queue, and reports whether there was one.
func (b *blocks) load() bool {
	if b.err != nil {
		return false
	}
	var k *block
	if last := len(b.spare) - 1; last >= 0 {
		k, b.spare = b.spare[last], b.spare[:last]
	} else {
		k = newBlock(b.decoder)
	}
	k.data = k.data[:cap(k.data)]
	kept := copy(k.data, b.overhang)
	n, ended, err := readUpTo(b.text, k.data[kept:])
	k.data, k.offset, k.end = k.data[:kept+n], b.next, b.next+int64(kept+n)
	if b.err = err; ended {
		b.err = io.EOF
	} else if err == nil {
		own := b.decoder.pace.blockBytes
		k.end, b.overhang = k.offset+int64(own), append(b.overhang[:0], k.data[own:]...)
	}
	b.queue, b.next = append(b.queue, k), k.end
	k.begin(b.decoder)
	return true
}

// release recycles the blocks that the decoder has no more use for.
func (b *blocks) release() {
	for len(b.queue) > 0 && b.queue[0].end <= b.decoder.reader.at.Offset {
		k := b.queue[0]
		if k.done.Wait(); k.isDue(b.decoder) {
			return
		}
		b.queue, b.spare = slices.Delete(b.queue, 0, 1), append(b.spare, k)
	}
}

func (b *blocks) close() {
	for _, k := range append(b.queue, b.spare...) {
		k.done.Wait()
		spareBuffers.Put(&blockBuffers{k.data, k.pieces, k.worker.run.marks})
	}
	b.queue, b.spare = nil, nil
}

// Read gives the text in order, less what take has skipped.
func (b *blocks) Read(p []byte) (int, error) {
	b.release()
	for i := 0; i < len(b.queue) || b.load(); i++ {
		if k := b.queue[i]; b.given < k.end {
			n := copy(p, k.data[b.given-k.offset:k.end-k.offset])
			b.given += int64(n)
			return n, nil
		}
	}
	return 0, b.err
}

// take fills p with the piece that begins where the decoder is, and moves past
// it. If there is none, it returns the offset at which to ask again.
func (b *blocks) take(p *Piece) (taken bool, stop int64) {
	d := b.decoder
	b.release()
	for len(b.queue) < d.pace.workers+2 {
		if !b.load() {
			break
		}
	}
	for _, k := range b.queue {
		if k.done.Wait(); k.isDue(d) {
			b.skipTo(k.deliver(p, &d.reader.at))
			return true, 0
		}
		if k.taken < k.filled && k.from.offset > d.reader.at.Offset {
			return false, k.from.offset
		}
	}
	if b.next <= d.reader.at.Offset || b.err != nil {
		return false, math.MaxInt64
	}
	return false, b.next
}

func (b *blocks) skipTo(offset int64) {
	r := &b.decoder.reader
	r.data = r.data[min(offset-r.at.Offset, int64(len(r.data))):]
	r.at.Offset, b.given = offset, max(b.given, offset)
}
