package sinks

import (
	"cmp"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// JSONMembers writes some columns of rows as the members of a JSON object, with values as PostgreSQL's to_json does.
type JSONMembers struct {
	columns []int
	// keys has what comes before each value.
	keys [][]byte
	zone *time.Location
}

// NewJSONMembers writes the columns at some positions, or all for nil. The zone may be nil for UTC.
func NewJSONMembers(columns []types.Column, positions []int, zone *time.Location) *JSONMembers {
	m := &JSONMembers{columns: positions, zone: cmp.Or(zone, time.UTC)}
	for i := 0; positions == nil && i < len(columns); i++ {
		m.columns = append(m.columns, i)
	}
	separator := ""
	for _, column := range m.columns {
		m.keys, separator = append(m.keys, append(types.AppendJSONString([]byte(separator), []byte(columns[column].Name)), ':')), ","
	}
	return m
}

// Append appends the members, without braces, on one line.
func (m *JSONMembers) Append(dst []byte, row Row) []byte {
	for i, column := range m.columns {
		dst = types.FormatJSONLine(append(dst, m.keys[i]...), &row.Batch.Columns[column], row.Index, m.zone)
	}
	return dst
}
