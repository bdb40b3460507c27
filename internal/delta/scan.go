package delta

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/parquet"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Projection says which columns to make of a table's fields.
type Projection struct {
	Outputs []Output
	// ByID is that of the fields' schema.
	ByID bool
	// Zone reads timestamps that name no zone.
	Zone *time.Location
}

// Output is a column, and where its values come from: a field, or else a constant.
type Output struct {
	Column   types.Column
	Field    *Field
	Constant types.Value
}

// Piece is a run of a data file's rows, less those that are deleted.
type Piece struct {
	// Rows have the diff 1. They are lent to the visitor, who may change the diffs.
	Rows *batch.Batch
	Bad  []BadRow
	// Next is the number of the first row after the piece.
	Next int64
}

// BadRow is a row with a value that its column cannot hold.
type BadRow struct {
	// Number counts the file's rows from 0.
	Number         int64
	Reason, Record string
}

// Scan visits the rows of a data file from one number up to another.
func (t *Table) Scan(ctx context.Context, p *Projection, add *Add, from, to int64, visit func(Piece) error) error {
	name, err := t.Name(add.Path)
	if err != nil {
		return err
	}
	s := &scanner{Projection: p, from: make([]types.Type, len(p.Outputs)), constants: make([]*constant, len(p.Outputs))}
	if s.deleted, err = t.deletedRows(ctx, add); err != nil {
		return err
	}
	_, err = t.readParquet(ctx, name, from, func(file *parquet.File) ([]parquet.Selection, error) {
		if s.deleted != nil && !s.deleted.IsEmpty() && s.deleted.Maximum() >= uint64(file.Rows) {
			return nil, t.damaged(name, fmt.Errorf("it has %d rows, and its deletion vector names a later one", file.Rows))
		}
		if p.ByID && !slices.ContainsFunc(file.Fields, func(f *parquet.Field) bool { return f.ID != 0 }) {
			return nil, t.damaged(name, fmt.Errorf("it has no field ids, which %s = id needs", mappingProperty))
		}
		return s.selections(file, add), nil
	}, func(chunk *parquet.Chunk) (bool, error) {
		if chunk.First >= to {
			return false, nil
		}
		return true, visit(s.piece(chunk, int(min(int64(chunk.Rows.Len()), to-chunk.First))))
	})
	return err
}

// readParquet visits chunks of the fields that are chosen, until visit wants no more.
func (t *Table) readParquet(ctx context.Context, name string, from int64,
	choose func(*parquet.File) ([]parquet.Selection, error), visit func(*parquet.Chunk) (more bool, _ error),
) (Anchor, error) {
	explain := func(err error) error {
		if parquet.IsRefusal(err) {
			return sqlerr.New(sqlerr.DataCorrupted, "cannot read %s: %v", t.Address(name), err)
		}
		return storeError(err)
	}
	object, err := t.open(ctx, name)
	if err != nil {
		return Anchor{}, err
	}
	defer object.Close()
	anchor := anchorOf(name, object.Info())
	file, err := parquet.Open(object, object.Info().Size)
	if err != nil {
		return anchor, explain(err)
	}
	file.BufferBytes = t.BufferBytes
	selections, err := choose(file)
	if err != nil {
		return anchor, err
	}
	// What a file holds does not depend on who reads it, so the zone is UTC.
	reader, err := file.Read(selections, from, time.UTC)
	if err != nil {
		return anchor, explain(err)
	}
	defer reader.Close()
	for ctx.Err() == nil {
		chunk, err := reader.Next()
		if err != nil || chunk == nil {
			return anchor, explain(err)
		}
		if more, err := visit(chunk); err != nil || !more {
			return anchor, err
		}
	}
	return anchor, ctx.Err()
}

// scanner makes pieces of one file's chunks.
type scanner struct {
	*Projection
	deleted *roaring64.Bitmap
	// from has the type that each output is read as, and constants the value of each that is not read.
	from      []types.Type
	constants []*constant
	// rows has all of a chunk's rows, and kept those that count, if they are fewer.
	rows, kept *batch.Batch
}

// constant is the value of a column in all of a file, or why it has none.
type constant struct {
	value types.Value
	fault *parquet.Fault
}

func (s *scanner) selections(file *parquet.File, add *Add) []parquet.Selection {
	selections, columnTypes := make([]parquet.Selection, len(s.Outputs)), make([]types.Type, len(s.Outputs))
	for i, output := range s.Outputs {
		to := output.Column.Type
		selections[i].Type, columnTypes[i] = to, to
		switch field := output.Field; {
		case field == nil:
			s.constants[i] = &constant{value: output.Constant}
		case field.Partition:
			text := partitionText(add.PartitionValues, field.Physical)
			value, err := partitionValue(text, field.Type, to, s.Zone)
			if s.constants[i] = (&constant{value: value}); err != nil {
				s.constants[i] = &constant{types.Null, &parquet.Fault{Column: i, Value: text, Err: err}}
			}
		default:
			selections[i].Field = s.find(file.Fields, field)
			if natural, _ := field.Type.SQL(); dependsOnZone(natural, to) {
				selections[i].Type = natural
			}
		}
		s.from[i] = selections[i].Type
	}
	s.rows, s.kept = batch.New(columnTypes), batch.New(columnTypes)
	return selections
}

// find returns a field's part of a file with the names and members that the schema gives it, or nil.
func (s *scanner) find(stored []*parquet.Field, field *Field) *parquet.Field {
	i := slices.IndexFunc(stored, func(f *parquet.Field) bool {
		return s.ByID && f.ID == field.ID || !s.ByID && f.Name == field.Physical
	})
	if i < 0 && !s.ByID {
		i = slices.IndexFunc(stored, func(f *parquet.Field) bool { return strings.EqualFold(f.Name, field.Physical) })
	}
	if i < 0 || field.Type.Name == "void" {
		return nil
	}
	found := s.reshape(stored[i], field.Type)
	found.Name = field.Name
	return found
}

func (s *scanner) reshape(stored *parquet.Field, t Type) *parquet.Field {
	shaped := *stored
	shaped.Fields = slices.Clone(stored.Fields)
	switch {
	case stored.Shape == parquet.Struct && t.Name == "struct":
		shaped.Fields = nil
		for i := range t.Fields {
			member := s.find(stored.Fields, &t.Fields[i])
			if member == nil {
				member = &parquet.Field{Name: t.Fields[i].Name}
			}
			shaped.Fields = append(shaped.Fields, member)
		}
	case stored.Shape == parquet.List && t.Name == "array", stored.Shape == parquet.Map && t.Name == "map":
		for i, member := range t.Fields {
			shaped.Fields[i] = s.reshape(stored.Fields[i], member.Type)
		}
	}
	return &shaped
}

// piece makes a piece of a chunk's first n rows.
func (s *scanner) piece(chunk *parquet.Chunk, n int) Piece {
	faults := s.fill(chunk)
	piece := Piece{Rows: s.rows, Next: chunk.First + int64(n)}
	if len(faults) == 0 && s.deleted == nil && n == s.rows.Len() {
		return piece
	}
	s.kept.Reset()
	for row := range n {
		number := chunk.First + int64(row)
		switch fault := faults[row]; {
		case s.deleted != nil && s.deleted.Contains(uint64(number)):
		case fault != nil:
			piece.Bad = append(piece.Bad, s.badRow(number, row, fault))
		default:
			s.kept.AppendRow(s.rows, row, 1)
		}
	}
	piece.Rows = s.kept
	return piece
}

var errNull = sqlerr.New(sqlerr.NotNullViolation, "it is NULL, and the column is NOT NULL")

// fill puts a chunk into s.rows, and returns the first fault of each row that has one.
func (s *scanner) fill(chunk *parquet.Chunk) map[int]*parquet.Fault {
	faults := map[int]*parquet.Fault{}
	note := func(row int, fault parquet.Fault) {
		if faults[row] == nil {
			faults[row] = &fault
		}
	}
	for _, fault := range chunk.Faults {
		note(fault.Row, fault)
	}
	s.rows.Diffs = append(s.rows.Diffs[:0], chunk.Rows.Diffs...)
	for i, output := range s.Outputs {
		in, out := &chunk.Rows.Columns[i], &s.rows.Columns[i]
		switch c := s.constants[i]; {
		case c != nil:
			out.Reset()
			for row := range s.rows.Diffs {
				if out.AppendValue(c.value); c.fault != nil {
					note(row, *c.fault)
				}
			}
		case s.from[i] == out.Type:
			*in, *out = *out, *in
		default:
			out.Reset()
			for row := range s.rows.Diffs {
				if err := appendConverted(out, in, row, s.Zone); err != nil {
					note(row, parquet.Fault{Column: i, Value: string(types.FormatText(nil, in, row, s.Zone)), Err: err})
					out.AppendNull()
				}
			}
		}
		for row := 0; output.Column.NotNull && out.MayHaveNulls() && row < out.Len(); row++ {
			if out.IsNull(row) {
				note(row, parquet.Fault{Column: i, Err: errNull})
			}
		}
	}
	return faults
}

// badRow shows a row as a JSON object.
func (s *scanner) badRow(number int64, row int, fault *parquet.Fault) BadRow {
	record := []byte{'{'}
	for i, output := range s.Outputs {
		if i > 0 {
			record = append(record, ',')
		}
		record = append(types.AppendJSONString(record, []byte(output.Column.Name)), ':')
		if i == fault.Column && fault.Value != "" {
			record = types.AppendJSONString(record, []byte(fault.Value))
		} else {
			record = types.FormatJSON(record, &s.rows.Columns[i], row, s.Zone)
		}
	}
	return BadRow{number, fmt.Sprintf("column %q: %v", s.Outputs[fault.Column].Column.Name, fault.Err), string(record) + "}"}
}
