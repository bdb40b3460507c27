package format

import (
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// The formats.
const (
	CSV   = "csv"
	JSON  = "json"
	Text  = "text"
	Bytes = "bytes"
)

// The envelopes under which records are changes.
const (
	Diff     = "diff"
	Debezium = "debezium"
)

// The limits. Input beyond them is rejected.
const (
	// MaxRecordBytes bounds a line, a CSV record or a JSON object.
	MaxRecordBytes = 16 << 20
	// MaxWholeBytes bounds a file that is read as one row.
	MaxWholeBytes = 256 << 20
	// MaxNesting bounds the depth of JSON objects and arrays.
	MaxNesting = 256
	// MaxColumns bounds inferred columns.
	MaxColumns = 1600
)

// Spec says how to read an input.
type Spec struct {
	Format  string
	Options Options
	Columns []types.Column
	// Defaults is empty, or has for each column what an absent field gives.
	Defaults []*types.Value
	Zone     *time.Location
	// RefuseChangeLog rejects data that has both a _time and a _diff field.
	RefuseChangeLog bool
	// Unused is empty, or says for each column whether nobody reads it. A decoder
	// may leave NULL in such a column, but rejects the same records.
	Unused []bool
	// Envelope is Diff or Debezium. With any other, each record is one inserted row.
	Envelope string
	// Key has the positions of the key's columns. Under Debezium, a retracted row
	// may be NULL in all others, and an update may come as its new row alone.
	Key []int
	// Transcoded says that the JSON was made from typed values, so that none is in an encoding of Debezium's.
	Transcoded bool
	// BufferBytes, unless it is zero, is about the most that a decoder should read ahead.
	BufferBytes int

	// hidden counts the columns at the end that withChangeColumns has added.
	hidden int
}

func (s *Spec) defaultOf(column int) *types.Value {
	if column < len(s.Defaults) {
		return s.Defaults[column]
	}
	return nil
}

func (s *Spec) seeksTotals() bool { return s.Options.totals != keepTotals && s.Envelope != Diff }

// doubtsQuote reports whether the quote is only the default, and the file may have another.
func (s *Spec) doubtsQuote() bool {
	return s.Options.quote == 0 && !s.Options.noQuote && s.Envelope != Diff
}

func (s *Spec) whole() bool { return s.Format == Bytes || s.Options.split == splitFile }

// readsValues reports whether each JSON value is to fill the one column.
func (s *Spec) readsValues() bool { return s.Format == JSON && s.Options.split != "" }

func (s *Spec) refusesChangeLog() bool {
	return s.RefuseChangeLog && s.Envelope != Diff && s.Envelope != Debezium
}

// ownColumns returns the columns that the decoder's caller has asked for.
func (s *Spec) ownColumns() []types.Column { return s.Columns[:len(s.Columns)-s.hidden] }
