package postgres

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// createdType is text for a type that means nothing in another database.
func createdType(t types.Type) string {
	switch {
	case t.Kind == types.Array && !t.IsVector():
		return createdType(t.Element()) + "[]"
	case t.Kind == types.Unknown || t.Kind.IsConstructed() || t.Kind >= types.XID && t.Kind <= types.Void:
		return "text"
	case !t.Limited && t.Kind == types.Char:
		return "bpchar"
	case !t.Limited && t.Kind == types.Bit:
		return "varbit"
	}
	return t.String()
}

// createTable gives the table its key, if it has one. A key that may be NULL cannot be primary.
func (s *session) createTable() (*table, error) {
	var parts []string
	for _, column := range s.written {
		parts = append(parts, pgclient.Quote(column.Name)+" "+createdType(column.Type))
	}
	key := "(" + list(s.Key, ", ", func(i int) string { return pgclient.Quote(s.written[i].Name) }) + ")"
	if slices.ContainsFunc(s.Key, func(i int) bool { return !s.written[i].NotNull }) {
		parts = append(parts, "UNIQUE "+key)
	} else if len(s.Key) > 0 {
		parts = append(parts, "PRIMARY KEY "+key)
	}
	if err := s.run("CREATE TABLE " + s.table.String() + " (" + strings.Join(parts, ", ") + ")"); err != nil {
		if cause := sqlerr.From(err); cause.Code == sqlerr.LockNotAvailable {
			return nil, cause.WithHint("Another sink may be creating %s. Create the table first if the sinks of a static run share it.", s.table)
		} else if cause.Code == sqlerr.UndefinedObject {
			return nil, cause.WithHint("Run CREATE EXTENSION vector in that database, or cast the sink's vectors to real[].")
		}
		return nil, err
	}
	return s.inspect()
}

// finishTable comes after a created table's first rows. A publication allows no
// deletes from a table that has neither a primary key nor a replica identity.
func (s *session) finishTable(t *table) error {
	statements := []string{"ANALYZE " + t.name}
	if !s.logs && len(t.keys) == 0 {
		statements = append(statements, "ALTER TABLE "+t.name+" REPLICA IDENTITY FULL")
	}
	if hash := t.rowHash(func(i int) string { return t.columns[i].name }); !s.logs && len(s.Key) == 0 && hash != "" {
		statements = slices.Insert(statements, 0, "CREATE INDEX ON "+t.name+" ("+hash+")")
	}
	return s.run(strings.Join(statements, "; "))
}
