package format

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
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
	// Times has each row's _time under the envelope Diff, and is empty if the
	// records have none.
	Times []int64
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
func NewPiece(spec *Spec) *Piece { return &Piece{Rows: batch.New(types.ColumnTypes(spec.Columns))} }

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
	err                     error
}

// NewDecoder reads the first size bytes of input, from a position that a decoder
// of the same spec reached in a prefix of them. With final, what is unfinished
// at the end is decoded as well, into tail pieces.
func NewDecoder(spec *Spec, input io.ReaderAt, size int64, from Position, final bool) *Decoder {
	return &Decoder{
		spec: spec, zone: cmp.Or(spec.Zone, time.UTC), final: final, settled: from,
		reader: reader{spec: spec, input: input, size: size, at: from.clone()},
		fields: make([]int, len(spec.Columns)),
		keys:   keyMatcher{columns: spec.Columns},
	}
}

// Position returns the place after the last piece that was not a tail.
func (d *Decoder) Position() Position { return d.settled }

// Unfinished reports, once Next has returned false, whether something was left
// unread because the decoder is not final.
func (d *Decoder) Unfinished() bool { return !d.final && d.reader.unfinished() }

// Close ends the decoder's use of its input.
func (d *Decoder) Close() {}

// Next refills p, and returns false when nothing was left to put in it.
func (d *Decoder) Next(p *Piece) (bool, error) {
	p.Rows.Reset()
	p.Lines, p.Rejects = p.Lines[:0], p.Rejects[:0]
	for !d.done && p.Rows.Len()+len(p.Rejects) == 0 {
		p.Tail = d.reader.final
		more, err := d.fill(p)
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
		if d.done && p.Tail && d.spec.whole() && d.reader.record.raw == nil && !d.reader.at.Abandoned {
			p.Rows.AppendValues(1, types.Value{})
			p.Lines = append(p.Lines, 1)
		}
	}
	return p.Rows.Len()+len(p.Rejects) > 0, nil
}

func (d *Decoder) fill(p *Piece) (more bool, err error) {
	const mostBytes = 4 << 20
	record := &d.reader.record
	for size := 0; size < mostBytes && p.Rows.Len()+len(p.Rejects) < batch.Size; size += len(record.raw) {
		if found, err := d.reader.next(); !found {
			return false, err
		}
		problem := record.problem
		if problem == "" {
			problem = d.appendRow(p.Rows, record)
		}
		if d.err != nil {
			return false, d.err
		}
		if problem == "" {
			p.Lines = append(p.Lines, record.line)
			continue
		}
		p.Rows.Truncate(p.Rows.Len())
		raw := bytes.TrimRight(record.raw, "\r\n")
		p.Rejects = append(p.Rejects, Reject{record.line, Printable(problem), Printable(string(raw))})
	}
	return true, nil
}

func (d *Decoder) appendRow(rows *batch.Batch, r *record) (problem string) {
	if problem := d.locate(r); problem != "" {
		return problem
	}
	row := rows.Len()
	for i, field := range d.fields {
		v, column := &rows.Columns[i], &d.spec.Columns[i]
		if field >= 0 {
			if err := d.convert(v, &r.cells[field]); err != nil {
				return fmt.Sprintf("column %q: %v", column.Name, err)
			}
		} else {
			v.AppendValue(*cmp.Or(d.spec.defaultOf(i), &types.Null))
		}
		if column.NotNull && v.IsNull(row) {
			return fmt.Sprintf("column %q has no value, and is NOT NULL", column.Name)
		}
	}
	rows.Diffs = append(rows.Diffs, 1)
	return ""
}

// locate sets fields for a record.
func (d *Decoder) locate(r *record) (problem string) {
	switch d.spec.Format {
	case CSV:
		t := &d.reader.at.Table
		if d.fields = t.Fields; len(r.cells) < t.Least || len(r.cells) > t.Most {
			return fmt.Sprintf("expected %d fields, and found %d", t.Most, len(r.cells))
		}
	case JSON:
		return d.locateMembers(r)
	}
	return ""
}

// locateMembers lets the last of a repeated key win, as jsonb does, and a key
// spelled as its column win over one that is only like it.
func (d *Decoder) locateMembers(r *record) (problem string) {
	for i := range d.fields {
		d.fields[i] = -1
	}
	matched, changeLog := len(r.cells) == 0, uint8(0)
	for i := range r.cells {
		key := d.keys.match(i, r.cells[i].name)
		if changeLog |= key.changeLog; key.column < 0 {
			continue
		}
		matched = true
		if earlier := d.fields[key.column]; earlier >= 0 && !key.exact {
			other := &d.keys.recent[earlier]
			if other.exact {
				continue
			}
			if other.key != key.key && !hasKey(r, d.spec.Columns[key.column].Name) {
				return fmt.Sprintf("the keys %q and %q both fit one column: declare it in double quotes, as one is spelled",
					other.key, key.key)
			}
		}
		d.fields[key.column] = i
	}
	switch {
	case changeLog == 3 && d.spec.RefuseChangeLog:
		return changeLogProblem
	case !matched:
		return "the object has none of the source's columns"
	}
	return ""
}

func hasKey(r *record, name string) bool {
	for i := range r.cells {
		if string(r.cells[i].name) == name {
			return true
		}
	}
	return false
}
