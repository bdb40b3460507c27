package postgres

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// table is what PostgreSQL's catalog says of the destination.
type table struct {
	// name is quoted.
	name string
	// columns has one for each written column, in the relation's order.
	columns []column
	// keys has the unique indexes over written columns that are never NULL, the primary key first.
	keys [][]int
}

type column struct {
	// name is quoted.
	name string
	// plainType has no modifier or domain, so that assigning a value checks it where a cast
	// would cut it short. A cast to storedType gives the value that the table has for it.
	plainType, storedType string
	// hashable says that the type has a hash function, and indexed that an index finds each of its values.
	hashable, indexed bool
	notNull           bool
	// identity is GENERATED ALWAYS AS IDENTITY, which no UPDATE may set.
	identity bool
}

const columnsQuery = `WITH RECURSIVE based(number, type) AS (
	SELECT attnum, atttypid FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped
	UNION ALL SELECT number, typbasetype FROM based JOIN pg_type t ON t.oid = type WHERE typtype = 'd')
SELECT attnum, attname, format_type(type, -1), format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated,
	atthasdef OR (SELECT typdefault IS NOT NULL FROM pg_type WHERE oid = atttypid),
	typname = ANY ('{bool,int2,int4,int8,float4,float8,numeric,text,varchar,bpchar,bytea,date,time,timestamp,timestamptz,interval,uuid,jsonb}')
FROM based JOIN pg_type t ON t.oid = type AND typtype <> 'd' JOIN pg_attribute ON attrelid = $1::regclass AND attnum = number`

const indexesQuery = `SELECT indisunique, array_to_string(indkey[0:indnkeyatts - 1], ' ')
FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am m ON m.oid = relam
WHERE indrelid = $1::regclass AND indisvalid AND indpred IS NULL AND amname = 'btree' ORDER BY indisprimary DESC, indnkeyatts, indexrelid`

// qualify gives the tables the schema in which the search path finds the destination, or would create it.
func (s *session) qualify() error {
	if s.table.Schema != "" {
		return nil
	}
	rows, err := s.query(`SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE c.oid = to_regclass($1)), current_schema(), 'public')`, s.table.String())
	if err != nil {
		return err
	}
	if s.table.Schema = rows[0][0]; s.progress.Schema == "" {
		s.progress.Schema = s.table.Schema
	}
	return nil
}

// inspect checks that the table can take the relation. It is nil if there is none.
func (s *session) inspect() (*table, error) {
	t, needed := &table{name: s.table.String()}, []string{"INSERT"}
	if s.ifExists != "append" || !s.logs {
		needed = append(needed, "SELECT")
	}
	if s.ifExists == "replace" || !s.logs {
		needed = append(needed, "DELETE")
	}
	if !s.logs {
		needed = append(needed, "UPDATE")
	}
	rows, err := s.query(`SELECT relkind IN ('r', 'p'), row_security_active(oid), quote_ident(current_user),
		(SELECT string_agg(p, ', ') FROM unnest(string_to_array($2, ' ')) p WHERE NOT has_table_privilege(oid, p))
		FROM pg_class WHERE oid = to_regclass($1)`, t.name, strings.Join(needed, " "))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	switch isTable, secured, user, lacking := rows[0][0] == "t", rows[0][1] == "t", rows[0][2], rows[0][3]; {
	case !isTable:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not a table in PostgreSQL", t.name)
	case lacking != "":
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "the user %s lacks %s on %s", user, lacking, t.name).
			WithHint("In PostgreSQL, run GRANT %s ON %s TO %s.", lacking, t.name, user)
	case secured:
		return nil, sqlerr.Unsupported("row-level security on %s", t.name).WithHint("Connect as the table's owner, or as a user with BYPASSRLS.")
	}
	positions, err := s.inspectColumns(t)
	if err != nil {
		return nil, err
	}
	return t, s.inspectIndexes(t, positions)
}

// inspectColumns returns the position among the written columns of each of their numbers in the table.
func (s *session) inspectColumns(t *table) (positions map[string]int, err error) {
	rows, err := s.query(columnsQuery, t.name)
	if err != nil {
		return nil, err
	}
	t.columns, positions = make([]column, len(s.written)), map[string]int{}
	var unfilled string
	for _, row := range rows {
		number, name, identity, generated, hasDefault := row[0], row[1], row[5], row[6] != "", row[7] == "t"
		c := column{name: pgclient.Quote(name), plainType: row[2], storedType: row[3], notNull: row[4] == "t", identity: identity == "a", hashable: row[8] == "t"}
		switch i := slices.IndexFunc(s.written, func(w types.Column) bool { return w.Name == name }); {
		case i >= 0 && generated:
			return nil, sqlerr.New(sqlerr.GeneratedAlways, "the column %s of %s is generated", c.name, t.name).WithHint("Leave it out of the sink's query.")
		case i >= 0:
			t.columns[i], positions[number] = c, i
		case c.notNull && !hasDefault && identity == "":
			unfilled = c.name
		}
	}
	if i := slices.Index(t.columns, column{}); i >= 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "%s has no column %q", t.name, s.written[i].Name).
			WithHint("Columns match by name. Add it to the table as %s, or rename it with AS.", createdType(s.written[i].Type))
	}
	if unfilled != "" {
		return nil, sqlerr.New(sqlerr.NotNullViolation, "the sink has no value for the column %s of %s, which is NOT NULL", unfilled, t.name).
			WithHint("Give the column a default, or add it to the sink's query.")
	}
	return positions, nil
}

func (s *session) inspectIndexes(t *table, positions map[string]int) error {
	rows, err := s.query(indexesQuery, t.name)
	if err != nil {
		return err
	}
	backed := len(s.Key) == 0
	for _, row := range rows {
		numbers := strings.Fields(row[1])
		var key []int
		for _, number := range numbers {
			i, written := positions[number]
			if !written {
				break
			}
			key, t.columns[i].indexed = append(key, i), t.columns[i].notNull
		}
		if row[0] != "t" || len(key) < len(numbers) {
			continue
		}
		if !slices.ContainsFunc(key, func(i int) bool { return !t.columns[i].notNull }) {
			t.keys = append(t.keys, key)
		}
		backed = backed || !slices.ContainsFunc(key, func(i int) bool { return !slices.Contains(s.Key, i) })
	}
	if !backed {
		return sqlerr.New(sqlerr.InvalidColumnReference, "%s has no unique index on the sink's key", t.name).
			WithHint("In PostgreSQL, run CREATE UNIQUE INDEX ON %s (%s).", t.name, list(s.Key, ", ", func(i int) string { return t.columns[i].name }))
	}
	return nil
}

// checkNew refuses what a new sink could not, or should not, write to. The table may be nil.
func (s *session) checkNew(t *table) error {
	switch {
	case t == nil && !s.creates:
		return s.missingTable().WithHint("Create it, or add create_table = true.")
	case t == nil:
		if err := s.checkCreatable(s.table, "Create the schema, or grant that."); err != nil {
			return err
		}
	case s.ifExists == "":
		if occupied, err := s.holds("SELECT FROM " + t.name + " LIMIT 1"); err != nil {
			return err
		} else if occupied {
			return sqlerr.New(sqlerr.DuplicateTable, "%s already holds rows", t.name).WithHint("Add if_exists = 'replace' or 'append'.")
		}
	}
	return s.checkProgressTable()
}

func (s *session) missingTable() *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedTable, "there is no table %s in %s", s.table, pgclient.Database(s.Address))
}

func (s *session) checkCreatable(name pgclient.Table, hint string) error {
	allowed, err := s.holds("SELECT FROM pg_namespace WHERE nspname = $1 AND has_schema_privilege(oid, 'CREATE')", name.Schema)
	if err == nil && !allowed {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "cannot create %s: that takes the privilege CREATE on a schema %q", name, name.Schema).WithHint("%s", hint)
	}
	return err
}

// all returns the position of every written column.
func (t *table) all() (positions []int) {
	for i := range t.columns {
		positions = append(positions, i)
	}
	return positions
}

func (t *table) columnList() string {
	return list(t.all(), ", ", func(i int) string { return t.columns[i].name })
}

// list joins a text for each of some columns.
func list(positions []int, separator string, text func(int) string) string {
	texts := make([]string, len(positions))
	for i, position := range positions {
		texts[i] = text(position)
	}
	return strings.Join(texts, separator)
}
