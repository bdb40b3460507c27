package format

import "slices"

// Position is a place between two records, with all that was learnt about the
// input before it. The zero value is the start. It is stored on disk as JSON,
// whose size does not grow with the input.
type Position struct {
	// Offset counts bytes of the input as UTF-8, and Lines the line ends in them.
	Offset int64 `json:"offset,omitempty"`
	Lines  int64 `json:"lines,omitempty"`
	// Provisional says that more input could change how earlier input reads,
	// so an input that has grown must be decoded from its start.
	Provisional bool `json:"provisional,omitempty"`
	// Begun says that the encoding and the header are behind.
	Begun bool `json:"begun,omitempty"`
	// Abandoned says that the rest of the input is rejected, and Skipping that
	// the rest of the line is.
	Abandoned bool `json:"abandoned,omitempty"`
	Skipping  bool `json:"skipping,omitempty"`
	// Encoding is empty while the input may be UTF-8 or Windows-1252.
	Encoding  string `json:"encoding,omitempty"`
	Decimal   byte   `json:"decimal,omitempty"`
	DateOrder string `json:"date_order,omitempty"`
	Table     table  `json:"table,omitzero"`
	Array     place  `json:"array,omitempty"`
	// Sums is nil until a row has the look of a row of totals.
	Sums tally `json:"sums,omitempty"`
}

// clone returns a position that a reader's progress from p does not change.
func (p Position) clone() Position {
	p.Sums = slices.Clone(p.Sums)
	return p
}

// lessons is all that a record can change about how later ones are read.
type lessons struct {
	encoding, dateOrder     string
	decimal                 byte
	markSought, orderSought bool
	summing, abandoned      bool
}

func (d *Decoder) lessons() lessons {
	at := &d.reader.at
	return lessons{at.Encoding, at.DateOrder, at.Decimal, d.markSought, d.orderSought, at.Sums != nil, at.Abandoned}
}

// forget goes back to lessons from before any summing.
func (d *Decoder) forget(l lessons) {
	at := &d.reader.at
	at.Encoding, at.DateOrder, at.Decimal, at.Sums, at.Abandoned = l.encoding, l.dateOrder, l.decimal, nil, l.abandoned
	d.markSought, d.orderSought = l.markSought, l.orderSought
}
