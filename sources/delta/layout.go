package delta

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// layout is how the source's columns are read under one schema.
type layout struct {
	delta.Projection
	// digest changes whenever a data file may give other rows than before.
	digest uint64
}

// readColumns returns the columns of the rows that are read from files, and stored.
func readColumns(def sources.Definition) []types.Column {
	if def.Envelope != "diff" {
		return def.Columns
	}
	return append(slices.Clone(def.Columns), types.Column{Name: delta.DiffColumn, Type: types.Of(types.Int4), NotNull: true})
}

// bind finds the field of each column.
func bind(def sources.Definition, protocol delta.Protocol, metadata delta.Metadata) (*layout, error) {
	schema, err := delta.NewSchema(protocol, metadata)
	if err != nil {
		return nil, err
	}
	columns, names := readColumns(def), fieldNames(schema)
	matches, ambiguous := format.MatchFields(columns, names)
	if ambiguous != "" {
		return nil, sqlerr.New(sqlerr.AmbiguousColumn, "more than one column of the Delta table fits %q", ambiguous).
			WithHint("Spell it as the table does, in double quotes.")
	}
	l := &layout{Projection: delta.Projection{ByID: schema.ByID, Zone: def.Zone}}
	described := []any{metadata.ID, schema.ByID}
	for i, column := range columns {
		output := delta.Output{Column: column}
		switch {
		case matches[i] >= 0:
			output.Field = &schema.Fields[matches[i]]
			if err := checkConvertible(column, *output.Field); err != nil {
				return nil, err
			}
			described = append(described, i, output.Field.Physical, output.Field.ID, output.Field.Partition, output.Field.Type)
		case i < len(def.Defaults) && def.Defaults[i] != nil:
			output.Constant = *def.Defaults[i]
		default:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the Delta table has no column %q", column.Name).
				WithHint("Its columns are: %s.", strings.Join(names, ", "))
		}
		l.Outputs = append(l.Outputs, output)
	}
	description, err := json.Marshal(described)
	l.digest = xxh3.Hash(description)
	return l, err
}

func checkConvertible(column types.Column, field delta.Field) error {
	from, known := field.Type.SQL()
	if !known {
		return unknownType(field)
	}
	if !delta.Convertible(from, column.Type) {
		return sqlerr.New(sqlerr.DatatypeMismatch, "the column %q is %s in the Delta table, which cannot be read as %s", field.Name, field.Type, column.Type).
			WithHint("Declare it as %s.", from)
	}
	return nil
}

// checkFollows refuses a change of schema that would lose values. A column may
// be declared narrower than its field, but not become so.
func (l *layout) checkFollows(before *layout) error {
	for i, output := range l.Outputs {
		old, field := before.Outputs[i].Field, output.Field
		if old != nil && field != nil && old.Type.String() != field.Type.String() && !holds(output.Column.Type, field.Type) {
			return sqlerr.New(sqlerr.DatatypeMismatch, "the column %q of the Delta table changed from %s to %s, which %s cannot hold",
				field.Name, old.Type, field.Type, output.Column.Type).WithHint("Drop the source, and create it again with the new type.")
		}
	}
	return nil
}

func holds(column types.Type, field delta.Type) bool {
	natural, _ := field.SQL()
	switch kind := column.Kind; {
	case kind == types.Array && natural.Kind == types.Array:
		return holds(column.Element(), field.Fields[0].Type)
	case kind == types.Embedding:
		return natural.Element().Kind.IsFloat()
	case kind.IsJSON():
		return natural.Kind != types.Text
	case kind == types.Text, kind == types.Varchar && !column.Limited:
		return true
	case kind == types.Numeric && !column.Limited:
		return natural.Kind == types.Numeric || natural.Kind.IsInteger()
	}
	own, exists := delta.TypeOf(column)
	return exists && column.Kind != types.Array && own.Holds(field)
}
