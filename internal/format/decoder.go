package format

import (
	"cmp"
	"io"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// Piece is a bounded run of an input's rows and rejected records.
type Piece struct {
	// Rows has the columns of the Spec, and Lines the line on which each row begins.
	Rows    *batch.Batch
	Lines   []int64
	Rejects []Reject
	// Tail says that the piece is what it is only because the input ends here,
	// as a last line without a line end does. It lies beyond the Position.
	Tail bool
}

// Reject is a record that could not be read. Its strings are Printable.
type Reject struct {
	Line   int64
	Reason string
	Record string
}

// NewPiece returns a piece for decoders of spec to fill.
func NewPiece(spec *Spec) *Piece { return newPiece(spec.ownColumns()) }

func newPiece(columns []types.Column) *Piece {
	return &Piece{Rows: batch.New(types.ColumnTypes(columns))}
}

func (p *Piece) reset() {
	p.Rows.Reset()
	p.Lines, p.Rejects = p.Lines[:0], p.Rejects[:0]
}

func (p *Piece) records() int { return p.Rows.Len() + len(p.Rejects) }

// Decoder reads one input, piece by piece.
type Decoder struct {
	spec   *Spec
	zone   *time.Location
	reader reader
	final  bool
	// settled is the position before the tail.
	settled Position
	done    bool
	// fields has each column's cell in the present record, or -1.
	fields                  []int
	keys                    keyMatcher
	scratch                 []byte
	markSought, orderSought bool
	// wide is the piece that has the hidden columns too.
	wide   *Piece
	events eventReader
	// notes is nil unless the caller applies what an event says beyond its rows.
	notes *Notes

	pace pace
	// careful counts the rows of the careful path, and plain is the fast one, or nil.
	careful int
	plain   plainReader
	run     run
	// blocks is nil unless the input is being decoded on several cores.
	blocks *blocks
}

// pace says how a decoder saves time. It has no effect on what is decoded.
type pace struct {
	// planEvery is how many rows take the careful path before the fast one is planned, or planned anew.
	planEvery int
	// Blocks are decoded by so many workers, if there are several, when leastBlocks remain.
	workers, blockBytes, leastBlocks int
}

func usualPace() pace {
	const mostWorkers = 16
	return pace{planEvery: 16, workers: min(runtime.GOMAXPROCS(0), mostWorkers), blockBytes: 1 << 20, leastBlocks: 3}
}

// within has smaller blocks, and then fewer workers, if theirs would pass so many bytes. Zero is no bound.
func (p pace) within(bytes int) pace {
	const blocksPerWorker, leastBlockBytes = 4, 128 << 10
	if bytes > 0 {
		p.blockBytes = min(p.blockBytes, max(bytes/(blocksPerWorker*p.workers), leastBlockBytes))
		p.workers = min(p.workers, bytes/(blocksPerWorker*p.blockBytes))
	}
	return p
}

// NewDecoder reads the first size bytes of input, from a position that a decoder
// of the same spec reached in a prefix of them. With final, what is unfinished
// at the end is decoded as well, into tail pieces. The input is read only
// during Next, by its caller's goroutine, and no byte is skipped.
func NewDecoder(spec *Spec, input io.ReaderAt, size int64, from Position, final bool) *Decoder {
	if spec.Envelope == Diff && spec.hidden == 0 {
		spec = spec.withChangeColumns()
	}
	return &Decoder{
		spec: spec, zone: cmp.Or(spec.Zone, time.UTC), final: final, settled: from,
		reader: reader{spec: spec, input: input, size: size, at: from.clone()},
		fields: make([]int, len(spec.Columns)),
		keys:   keyMatcher{spec: spec},
		pace:   usualPace().within(spec.BufferBytes),
	}
}

// Position returns the place after the last piece that was not a tail.
func (d *Decoder) Position() Position { return d.settled }

// Unfinished reports, once Next has returned false, whether something was left
// unread because the decoder is not final.
func (d *Decoder) Unfinished() bool { return !d.final && d.reader.unfinished() }

// Close waits for the work that the decoder has begun ahead of its caller. Next must not be called after it.
func (d *Decoder) Close() {
	if d.blocks != nil {
		d.blocks.close()
	}
}

// Next refills p, and returns false when nothing was left to put in it.
func (d *Decoder) Next(p *Piece) (bool, error) {
	if d.spec.hidden > 0 {
		return d.nextChanges(p)
	}
	return d.next(p)
}

func (d *Decoder) next(p *Piece) (bool, error) {
	p.reset()
	for !d.done && p.records() == 0 {
		p.Tail = d.reader.final
		more, err := d.advance(p)
		if err != nil {
			return false, err
		}
		if at := d.reader.at; !p.Tail && (at.Begun || at.Abandoned) {
			d.settled = at.clone()
		}
		if !more {
			d.done, d.reader.final = p.Tail || !d.final, d.final
		}
		// A whole file that is empty has no bytes to make a record of.
		if d.done && p.Tail && d.spec.whole() && d.spec.Format != JSON &&
			d.reader.record.raw == nil && !d.reader.at.Abandoned {
			p.Rows.AppendValues(1, types.Value{})
			p.Lines = append(p.Lines, 1)
		}
	}
	d.blankUnused(p.Rows)
	return p.records() > 0, nil
}

// advance fills p from a block that has been decoded ahead, or else from the reader.
func (d *Decoder) advance(p *Piece) (more bool, err error) {
	stop := int64(math.MaxInt64)
	if d.suitsBlocks() {
		d.blocks = startBlocks(d)
	}
	if d.blocks != nil && !d.reader.final {
		var taken bool
		if taken, stop = d.blocks.take(p); taken {
			return true, nil
		}
	}
	return d.fill(p, stop)
}

// fill adds records to p until it is full or the reader has reached stop.
func (d *Decoder) fill(p *Piece, stop int64) (more bool, err error) {
	const usualBytes = 4 << 20
	at, mostBytes := &d.reader.at, usualBytes
	if d.spec.BufferBytes > 0 {
		mostBytes = min(mostBytes, d.spec.BufferBytes/4)
	}
	stop = min(stop, at.Offset+int64(mostBytes))
	for at.Offset < stop && p.records() < batch.Size && !d.suitsBlocks() {
		if d.appendPlain(p, stop); at.Offset >= stop || p.records() >= batch.Size {
			break
		}
		if found, err := d.appendNext(p); !found {
			return false, err
		}
	}
	return true, nil
}

// blankUnused makes the unused columns NULL, as the fast path stores nothing in them.
func (d *Decoder) blankUnused(rows *batch.Batch) {
	for i, unused := range d.spec.Unused {
		if unused && i < len(rows.Columns) {
			v, n := &rows.Columns[i], rows.Len()
			v.Data, v.Nulls = v.Data[:0], slices.Grow(v.Nulls[:0], n/64+1)[:(n+63)/64]
			for word := range v.Nulls {
				v.Nulls[word] = math.MaxUint64
			}
			v.Truncate(n)
		}
	}
}
