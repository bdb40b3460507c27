package freshet

import (
	"context"
	"reflect"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Row is a row of any columns. It stays valid after its loop has moved on.
type Row struct {
	columns []types.Column
	values  []types.Value
	zone    *time.Location
}

// Columns returns the names of the columns.
func (r Row) Columns() []string {
	names := make([]string, len(r.columns))
	for i, column := range r.columns {
		names[i] = column.Name
	}
	return names
}

// Scan copies the row into variables, given as one pointer for each column.
func (r Row) Scan(targets ...any) error {
	return publicError(context.Background(), r.scan(targets))
}

func (r Row) scan(targets []any) error {
	if len(targets) != len(r.columns) {
		return sqlerr.New(sqlerr.DatatypeMismatch, "the row has %d columns, and Scan was given %d", len(r.columns), len(targets))
	}
	for i, column := range r.columns {
		target := reflect.ValueOf(targets[i])
		if target.Kind() != reflect.Pointer || target.IsNil() {
			return inColumn(sqlerr.New(sqlerr.DatatypeMismatch, "Scan needs a pointer that is not nil, and was given %T", targets[i]), column)
		}
		decode := decoderFor(target.Type().Elem(), column.Type)
		if decode == nil {
			return inColumn(mismatch(target.Type().Elem(), column.Type), column)
		}
		v := types.Vector{Type: column.Type}
		v.AppendValue(r.values[i])
		if err := decode(&v, 0, target.Elem(), r.zone); err != nil {
			return inColumn(err, column)
		}
	}
	return nil
}

func inColumn(err error, column types.Column) error {
	return sqlerr.From(err).WithWhere("column %q", column.Name)
}

// rowReader copies one row of vectors into a zero T.
type rowReader[T any] func(vectors []types.Vector, row int, into *T) error

func readerFor[T any](columns []types.Column, zone *time.Location) (rowReader[T], error) {
	goType := reflect.TypeFor[T]()
	if goType == reflect.TypeFor[Row]() {
		return func(vectors []types.Vector, row int, into *T) error {
			r := Row{columns: columns, values: make([]types.Value, len(columns)), zone: zone}
			for i := range columns {
				r.values[i] = vectors[i].Value(row)
			}
			*any(into).(*Row) = r
			return nil
		}, nil
	}
	fields, err := fieldsToRead(goType, columns)
	if err != nil {
		return nil, err
	}
	decoders := make([]codec, len(columns))
	for i, column := range columns {
		if decoders[i] = decoderFor(fields[i].goType, column.Type); decoders[i] == nil {
			return nil, inColumn(mismatch(fields[i].goType, column.Type), column)
		}
	}
	return func(vectors []types.Vector, row int, into *T) error {
		value := reflect.ValueOf(into).Elem()
		for i, decode := range decoders {
			if err := decode(&vectors[i], row, fields[i].in(value), zone); err != nil {
				return inColumn(err, columns[i])
			}
		}
		return nil
	}, nil
}

// rowWriter adds a struct to a batch. After an error the batch is of no use.
type rowWriter func(b *batch.Batch, row reflect.Value, diff int64) error

// writerFor gives the columns that goType has no field for their defaults, which may be nil, or else NULL.
func writerFor(goType reflect.Type, columns []types.Column, defaults []*types.Value, zone *time.Location) (rowWriter, error) {
	all, err := fieldsOf(goType)
	if err != nil {
		return nil, err
	}
	fields, encoders := make([]field, len(columns)), make([]codec, len(columns))
	for _, f := range all {
		i := columnNamed(columns, f.column)
		if i < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "there is no column %q for that field of %s", f.column, goType).WithHint(tagHint)
		}
		if fields[i], encoders[i] = f, encoderFor(f.goType, columns[i].Type); encoders[i] == nil {
			return nil, inColumn(mismatch(f.goType, columns[i].Type), columns[i])
		}
	}
	return func(b *batch.Batch, row reflect.Value, diff int64) error {
		for i, encode := range encoders {
			switch v := &b.Columns[i]; {
			case encode != nil:
				v.AppendWord(0)
				if err := encode(v, v.Len()-1, fields[i].in(row), zone); err != nil {
					return inColumn(err, columns[i])
				}
			case i < len(defaults) && defaults[i] != nil:
				v.AppendValue(*defaults[i])
			default:
				v.AppendNull()
			}
		}
		b.Diffs = append(b.Diffs, diff)
		return nil
	}, nil
}
