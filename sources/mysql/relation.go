package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// relation is what information_schema says of a table now.
type relation struct {
	name tableName
	// engine is empty for a view.
	engine  string
	columns []column
	// keys are the unique indexes over NOT NULL columns, the primary key first.
	keys []index
	// cascade names a foreign key by which changes to another table change this one, if there is any.
	cascade string
}

type index struct {
	name    string
	columns []string
}

// column is stored. One that DDL has defined since the snapshot has only its name, and no source reads it.
type column struct {
	Name string `json:"name"`
	// Type is spelled as in "int unsigned" or "decimal(8,2)".
	Type    string `json:"type,omitempty"`
	Charset string `json:"charset,omitempty"`
}

func (c *conn) inspect(ctx context.Context, name tableName) (*relation, error) {
	of := func(schema string) string {
		return " WHERE " + schema + " = " + literal(name.database) + " AND table_name = " + literal(name.table)
	}
	var answers [4][][]string
	for i, query := range []string{
		"SELECT table_schema, table_name, engine FROM information_schema.tables" + of("table_schema"),
		"SELECT column_name, column_type, character_set_name FROM information_schema.columns" + of("table_schema") + " ORDER BY ordinal_position",
		"SELECT index_name, column_name, nullable FROM information_schema.statistics" + of("table_schema") +
			" AND non_unique = 0 ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index",
		"SELECT constraint_name FROM information_schema.referential_constraints" + of("constraint_schema") +
			" AND (update_rule IN ('CASCADE', 'SET NULL') OR delete_rule IN ('CASCADE', 'SET NULL'))",
	} {
		var err error
		if answers[i], err = c.query(ctx, query); err != nil {
			return nil, err
		}
	}
	if len(answers[0]) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "the upstream table %s does not exist, or the user may not read it", name).
			WithHint("Check the option table, which takes name or database.name with its capitals, and GRANT SELECT ON %s TO the user.", name)
	}
	found := answers[0][0]
	r := &relation{name: tableName{found[0], found[1]}, engine: found[2]}
	for _, row := range answers[1] {
		r.columns = append(r.columns, column{row[0], row[1], row[2]})
	}
	r.keys = keysOf(answers[2])
	for _, row := range answers[3] {
		r.cascade = row[0]
	}
	return r, nil
}

// keysOf takes the parts of unique indexes in order, each an index, a column or none for an expression, and whether that can be NULL.
func keysOf(parts [][]string) (keys []index) {
	unfit := map[string]bool{}
	for _, part := range parts {
		name, column, nullable := part[0], part[1], part[2]
		if len(keys) == 0 || keys[len(keys)-1].name != name {
			keys = append(keys, index{name: name})
		}
		last := &keys[len(keys)-1]
		last.columns = append(last.columns, strings.ToLower(column))
		unfit[name] = unfit[name] || column == "" || nullable == "YES"
	}
	return slices.DeleteFunc(keys, func(key index) bool { return unfit[key.name] })
}

// keyIndex names the index that keeps a source's key unique, if it has a key.
func (r *relation) keyIndex(def sources.Definition) string {
	_, columns, _ := r.layout().Bind(def) // A source that cannot be bound has no index.
	for _, key := range r.keys {
		if cdc.Within(key.columns, columns) {
			return key.name
		}
	}
	return ""
}

// findTable returns the table that has a name, or else the only one that has it in another case.
func (c *conn) findTable(ctx context.Context, name tableName) (tableName, error) {
	rows, err := c.query(ctx, "SELECT table_name FROM information_schema.tables WHERE table_schema = "+literal(name.database)+
		" AND LOWER(table_name) = LOWER("+literal(name.table)+") ORDER BY 1")
	alike := slices.Concat(rows...)
	switch {
	case err != nil || len(alike) == 0 || slices.Contains(alike, name.table):
		return name, err
	case len(alike) > 1:
		return name, sqlerr.New(sqlerr.UndefinedTable, "the upstream table %s does not exist, and several have that name in another case: %s", name, strings.Join(alike, ", ")).
			WithHint("Name one with the option table.")
	}
	return tableName{name.database, alike[0]}, nil
}

// layout has names in lower case, since MySQL ignores their case and SQL here folds it.
func (r *relation) layout() cdc.Layout {
	l := cdc.Layout{Name: r.name.String()}
	for _, c := range r.columns {
		l.Columns = append(l.Columns, types.Column{Name: strings.ToLower(c.Name), Type: c.inferred()})
	}
	for _, key := range r.keys {
		l.Keys = append(l.Keys, key.columns)
	}
	return l
}

// bind returns a reader for each of a source's columns, if the source can read the table.
func (r *relation) bind(def sources.Definition, s server, static bool) ([]*reader, error) {
	if _, _, err := r.layout().Bind(def); err != nil {
		return nil, err
	}
	readers, err := newReaders(def, r.columns)
	switch {
	case err != nil || static:
		return readers, err
	case r.engine != "InnoDB":
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not an InnoDB table, so it has no snapshot that a stream could follow", r.name).
			WithHint("Read it once with mode = 'static'.")
	case !s.logs(r.name.database):
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "MySQL leaves the database %s out of its binary log", quote(r.name.database)).
			WithHint("Change its binlog-do-db or binlog-ignore-db, or read the table once with mode = 'static'.")
	case r.cascade != "" && !s.logsCascades() && !checkOptions(def).Bool("ignore_cascades", false):
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the foreign key %s can change rows of %s, and this MySQL does not log such changes", quote(r.cascade), r.name).
			WithHint("Use MySQL 9.6 or later without innodb_native_foreign_keys. If no change ever cascades, say ignore_cascades = true.")
	case s.variables["binlog_row_metadata"] != "FULL":
		if i := slices.IndexFunc(readers, func(r *reader) bool { return r.doubtful }); i >= 0 {
			return nil, readers[i].errDoubtful()
		}
	}
	return readers, nil
}

func selection(name tableName, readers []*reader) string {
	expressions := make([]string, len(readers))
	for i, r := range readers {
		expressions[i] = strings.Replace(r.selected, "?", quote(r.Name), 1)
	}
	return "SELECT " + strings.Join(expressions, ", ") + " FROM " + name.String()
}
