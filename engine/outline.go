package engine

import (
	"fmt"
	"strings"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
)

// Outline describes the graph for people: each table, source, view and sink, after
// those that it reads, with its columns and, for a materialized view, its plan.
func (e *Engine) Outline() (lines []string) {
	cat := e.catalog.Load()
	for _, object := range cat.Objects() {
		if object.ID.IsSystem() || !object.Stored() && object.Kind != catalog.View && object.Kind != catalog.Sink {
			continue
		}
		var inputs, columns []string
		for _, input := range relationsRead(cat, object) {
			inputs = append(inputs, input.Label())
		}
		heading := fmt.Sprintf("%s %s", object.Kind, object.Label())
		if len(inputs) > 0 {
			heading += " from " + strings.Join(inputs, ", ")
		}
		if s := e.source(object.ID); s != nil {
			heading += " from " + describeConnection(s.def.Kind, s.def.Address, s.def.Format, s.def.Envelope)
		} else if s := e.sink(object.ID); s != nil {
			heading += " into " + describeConnection(s.def.Kind, s.def.Address, s.def.Format, s.def.Envelope)
		}
		for _, column := range object.Columns {
			columns = append(columns, quoteName(column.Name)+" "+column.Type.String())
		}
		lines = append(lines, heading, "  ("+strings.Join(columns, ", ")+")")
		for _, line := range planner.Explained(object) {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

// describeConnection returns the SQL from a connector's kind to its envelope.
func describeConnection(kind, address, format, envelope string) string {
	sql := strings.ToUpper(kind)
	if address != "" {
		sql += " " + quoteText(credential.ConcealURLs(address))
	}
	if format != "" {
		sql += " FORMAT " + strings.ToUpper(format)
	}
	if envelope != "" {
		sql += " ENVELOPE " + strings.ToUpper(envelope)
	}
	return sql
}
