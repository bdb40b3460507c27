package format

import (
	"bytes"
	"sync"

	"github.com/freshet-db/freshet/dataflow/batch"
)

// block is a stretch of an input, and what a worker has made of it.
//
// The worker passes over the first good record that begins after the block's
// first byte, and goes on until it has read the first that begins after the next
// block's. So with right guesses each block ends where the next one starts.
type block struct {
	// data has the text from offset to end, and an overhang.
	data        []byte
	offset, end int64
	worker      *Decoder
	assumed     lessons
	// done guards the rest.
	done sync.WaitGroup
	// pieces[taken:filled] follow each other from from on.
	pieces        []blockPiece
	taken, filled int
	from          boundary
}

// boundary is a place between records. Its lines count from the worker's start.
type boundary struct {
	offset, lines int64
	place         place
}

type blockPiece struct {
	*Piece
	to boundary
}

func newBlock(d *Decoder) *block {
	w := NewDecoder(d.spec, nil, 0, d.reader.at, false)
	w.pace, w.reader.guessing, w.reader.ended = d.pace, true, true
	w.reader.chooseSplitter()
	buffers := takeBuffers(d.pace.blockBytes+d.pace.overhangBytes(), w.spec.Columns)
	w.run.marks = buffers.marks
	return &block{data: buffers.data, pieces: buffers.pieces, worker: w}
}

// begin starts the worker, with what d knows now.
func (k *block) begin(d *Decoder) {
	k.assumed, k.taken, k.filled = d.lessons(), 0, 0
	if where := d.reader.at.Array; !k.assumed.summing && !k.assumed.abandoned {
		k.done.Go(func() { k.decode(where) })
	}
}

func (k *block) decode(where place) {
	// Columns that records lack can make rows far larger than their text.
	room := 16 * max(len(k.data), 64<<10)
	if !k.findStart(where) {
		return
	}
	k.from = k.here()
	for more := k.worker.reader.record.offset <= k.end; more && room > 0; {
		p := k.emptyPiece()
		more = k.fill(p.Piece)
		if p.to = k.here(); p.records() > 0 {
			k.filled++
		}
		room -= p.Rows.Bytes()
	}
}

func (k *block) here() boundary {
	at := &k.worker.reader.at
	return boundary{at.Offset, at.Lines, at.Array}
}

func (k *block) emptyPiece() *blockPiece {
	if k.filled == len(k.pieces) {
		k.pieces = append(k.pieces, blockPiece{Piece: newPiece(k.worker.spec.Columns)})
	}
	p := &k.pieces[k.filled]
	p.reset()
	return p
}

// findStart moves the worker past the first good record. It tries the starts of
// lines, or in a JSON array those of objects.
func (k *block) findStart(where place) bool {
	const mostTries = 256
	w, p := k.worker, k.emptyPiece().Piece
	for i, tries := 0, 0; tries < mostTries; tries++ {
		if where > outsideArray {
			where = beforeElement
			length := bytes.IndexByte(k.data[min(i+1, len(k.data)):], '{')
			if i += 1 + length; length < 0 {
				return false
			}
		} else if _, i = endOfLine(k.data, i, false); i == 0 {
			return false
		}
		w.forget(k.assumed)
		w.reader.data, w.reader.at.Offset, w.reader.at.Array, w.reader.at.Skipping = k.data[i:], k.offset+int64(i), where, false
		p.reset()
		if found, _ := w.appendNext(p); found && len(p.Rejects) == 0 && w.lessons() == k.assumed {
			return true
		}
	}
	return false
}

// fill adds records to p, and reports whether the block may have more. It stops
// before a record that teaches something.
func (k *block) fill(p *Piece) (more bool) {
	w, at := k.worker, &k.worker.reader.at
	for {
		if w.appendPlain(p, k.end+1); p.records() >= batch.Size {
			return true
		}
		before, rows, rejects := k.here(), p.Rows.Len(), len(p.Rejects)
		found, _ := w.appendNext(p) // A worker reads no input, so it has no errors.
		if !found || w.lessons() != k.assumed {
			p.Rows.Truncate(rows)
			p.Lines, p.Rejects = p.Lines[:rows], p.Rejects[:rejects]
			at.Offset, at.Lines, at.Array = before.offset, before.lines, before.place
			return false
		}
		if w.reader.record.offset > k.end {
			return false
		}
	}
}

// isDue reports whether the block's next piece is what d would decode next.
func (k *block) isDue(d *Decoder) bool {
	at := &d.reader.at
	return k.taken < k.filled && k.from.offset == at.Offset && k.from.place == at.Array && !at.Skipping && k.assumed == d.lessons()
}

// deliver trades p's buffers for the next piece, and returns the offset after
// it. The rest of the position is brought up to date.
func (k *block) deliver(p *Piece, at *Position) int64 {
	next, shift := k.pieces[k.taken], at.Lines-k.from.lines
	*p.Rows, *next.Rows = *next.Rows, *p.Rows
	p.Lines, next.Lines = next.Lines, p.Lines
	p.Rejects, next.Rejects = next.Rejects, p.Rejects
	for i := range p.Lines {
		p.Lines[i] += shift
	}
	for i := range p.Rejects {
		p.Rejects[i].Line += shift
	}
	k.taken, k.from = k.taken+1, next.to
	at.Lines, at.Array = next.to.lines+shift, next.to.place
	return next.to.offset
}
