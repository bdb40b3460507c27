package freshet

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// field is the part of a Go value that stands for a column.
type field struct {
	column string
	goType reflect.Type
	// index is empty for the whole value.
	index []int
}

func (f field) in(value reflect.Value) reflect.Value {
	for _, i := range f.index {
		value = value.Field(i)
	}
	return value
}

const tagHint = "A field stands for the column in its `db` tag, or else for its name in snake case. The tag \"-\" leaves it out."

// knownFields has the result of fieldsOf for each type.
var knownFields sync.Map

func fieldsOf(goType reflect.Type) ([]field, error) {
	if known, ok := knownFields.Load(goType); ok {
		return known.([]field), nil
	}
	var fields []field
	if isRecord(goType) {
		fields = appendFields(nil, goType, nil)
	}
	if len(fields) == 0 {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "a row must be a struct with exported fields, which %s is not", goType)
	}
	for i, f := range fields {
		if fieldNamed(fields, f.column) != i {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "%s has two fields for column %q", goType, f.column).WithHint(tagHint)
		}
	}
	knownFields.Store(goType, fields)
	return fields, nil
}

// isRecord tells a struct of columns from one that is a single value.
func isRecord(goType reflect.Type) bool {
	return goType.Kind() == reflect.Struct && goType != timeType && goType != intervalType && !reflect.PointerTo(goType).Implements(scannerType)
}

func appendFields(fields []field, goType reflect.Type, outer []int) []field {
	for f := range goType.Fields() {
		switch tag, index := f.Tag.Get("db"), slices.Concat(outer, f.Index); {
		case tag == "" && f.Anonymous && isRecord(f.Type):
			fields = appendFields(fields, f.Type, index)
		case tag != "-" && f.IsExported():
			fields = append(fields, field{column: cmp.Or(tag, snakeCase(f.Name)), goType: f.Type, index: index})
		}
	}
	return fields
}

// A word starts after a small letter or a digit, or with the last capital before two small letters, which spares the plural in UserIDs.
var afterWord, afterInitials = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})`), regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll}{2}|\p{Lu}[^\P{Ll}s])`)

func snakeCase(name string) string {
	return strings.ToLower(afterWord.ReplaceAllString(afterInitials.ReplaceAllString(name, "${1}_$2"), "${1}_$2"))
}

// fieldsToRead returns where in a goType each column goes.
func fieldsToRead(goType reflect.Type, columns []types.Column) ([]field, error) {
	all, err := fieldsOf(goType)
	if len(columns) == 1 && (!isRecord(goType) || columns[0].Type.Kind.IsJSON() && fieldNamed(all, columns[0].Name) < 0) {
		return []field{{goType: goType}}, nil
	}
	if err != nil {
		return nil, err
	}
	fields := make([]field, len(columns))
	for i, column := range columns {
		found := fieldNamed(all, column.Name)
		if found < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "%s has no field for column %q", goType, column.Name).WithHint(tagHint)
		}
		if columnNamed(columns, column.Name) != i {
			return nil, sqlerr.New(sqlerr.AmbiguousColumn, "two columns are named %q", column.Name).WithHint("Rename one with AS.")
		}
		fields[i] = all[found]
	}
	return fields, nil
}

func fieldNamed(fields []field, column string) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.column == column })
}

func columnNamed(columns []types.Column, name string) int {
	return slices.IndexFunc(columns, func(c types.Column) bool { return c.Name == name })
}
