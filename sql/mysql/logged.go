package mysql

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pingcap/tidb/pkg/parser"
	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Followed is a table of another server, whose binary log is being read.
type Followed struct {
	Database, Name string
	// FoldsCase says that the server ignores case in these two.
	FoldsCase bool
	Columns   []string
	// KeyIndex names a unique index that matters as the primary key does, or is empty.
	KeyIndex string
}

// Effect is what a logged statement did to a table. The zero value is nothing.
type Effect struct {
	// Unknown says that rows, the key or the table's existence may have changed in a way that only reading it will show.
	Unknown bool
	Emptied bool
	// Columns is not nil if they may have changed.
	Columns []AlteredColumn
}

// AlteredColumn is a column after a statement.
type AlteredColumn struct {
	Name string
	// Was is its place before, or -1 if it is new or was defined anew.
	Was int
}

// longestLogged bounds what the library's recursive parser is given.
const longestLogged = 1 << 20

// EffectOf reads a statement that ran with a default database. Where in doubt, the effect is Unknown.
func (f Followed) EffectOf(sql, database string) Effect {
	opening := firstTokens(sql)
	is := func(phrases ...string) bool { return slices.ContainsFunc(phrases, opening.startsWith) }
	switch {
	case is("INSERT", "UPDATE", "DELETE", "REPLACE", "LOAD", "SELECT", "WITH", "DO", "CALL", "("):
		// Triggers, views and functions let it write to tables that it does not name.
		return Effect{Unknown: f.same(database, f.Database) || mayMention(sql, f.Database)}
	case is("DROP DATABASE", "DROP SCHEMA"):
		if !mayMention(sql, f.Database) {
			return Effect{}
		}
	case !is("ALTER TABLE", "DROP TABLE", "DROP TABLES", "DROP INDEX", "RENAME TABLE", "RENAME TABLES", "TRUNCATE") || !mayMention(sql, f.Name):
		return Effect{}
	}
	if len(sql) > longestLogged || !utf8.ValidString(sql) {
		return Effect{Unknown: true}
	}
	var node my.StmtNode
	if err := sqlerr.Guard(func() (err error) {
		node, err = parser.New().ParseOneStmt(sql, "", "")
		return err
	}); err != nil {
		return Effect{Unknown: true}
	}
	named := func(t *my.TableName) bool {
		return t != nil && f.same(t.Name.O, f.Name) && (f.same(t.Schema.O, f.Database) || t.Schema.O == "" && f.same(database, f.Database))
	}
	switch n := node.(type) {
	case *my.TruncateTableStmt:
		return Effect{Emptied: named(n.Table)}
	case *my.DropDatabaseStmt:
		return Effect{Unknown: f.same(n.Name.O, f.Database)}
	case *my.DropTableStmt:
		return Effect{Unknown: slices.ContainsFunc(n.Tables, named)}
	case *my.DropIndexStmt:
		return Effect{Unknown: named(n.Table) && f.isKey(n.IndexName)}
	case *my.RenameTableStmt:
		return Effect{Unknown: slices.ContainsFunc(n.TableToTables, func(t *my.TableToTable) bool { return named(t.OldTable) || named(t.NewTable) })}
	case *my.AlterTableStmt:
		if named(n.Table) {
			return f.altered(n.Specs)
		}
		// Another table may exchange a partition with this one.
		return Effect{Unknown: slices.ContainsFunc(n.Specs, func(s *my.AlterTableSpec) bool { return named(s.NewTable) })}
	}
	return Effect{Unknown: true}
}

func (f Followed) same(a, b string) bool { return a == b || f.FoldsCase && strings.EqualFold(a, b) }

func (f Followed) isKey(index string) bool {
	return strings.EqualFold(index, "PRIMARY") || f.KeyIndex != "" && strings.EqualFold(index, f.KeyIndex)
}

func firstTokens(sql string) (ts tokens) {
	for s := (&scanner{text: sql}); !s.done() && len(ts) < 2; {
		if t := s.next(); t.kind != spaceToken && t.kind != openingToken && t.kind != closingToken {
			ts = append(ts, t)
		}
	}
	return ts
}

// mayMention holds whatever the statement's quoting and character set.
func mayMention(sql, name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf || r == '`' || r == '"' }) ||
		strings.Contains(strings.ToLower(sql), strings.ToLower(name))
}

// harmlessAlterations change neither columns nor rows.
var harmlessAlterations = []my.AlterTableType{
	my.AlterTableDropForeignKey, my.AlterTableAlterColumn, my.AlterTableLock, my.AlterTableAlgorithm, my.AlterTableForce,
	my.AlterTableAddPartitions, my.AlterTableCoalescePartitions, my.AlterTablePartition, my.AlterTableRemovePartitioning, my.AlterTableRebuildPartition,
	my.AlterTableReorganizePartition, my.AlterTableOptimizePartition, my.AlterTableEnableKeys, my.AlterTableDisableKeys, my.AlterTableWithValidation,
	my.AlterTableWithoutValidation, my.AlterTableAlterCheck, my.AlterTableIndexInvisible, my.AlterTableOrderByColumns,
}

// placement is a column that ALTER TABLE adds or moves.
type placement struct {
	name     string
	position *my.ColumnPosition
	added    bool
}

// altered follows MySQL: every clause names columns as they were before the
// statement, and columns are then added and moved in the order of the clauses.
func (f Followed) altered(specs []*my.AlterTableSpec) Effect {
	columns := make([]AlteredColumn, len(f.Columns))
	for i, name := range f.Columns {
		columns[i] = AlteredColumn{name, i}
	}
	known := true
	redefine := func(old, name string) {
		i := slices.IndexFunc(f.Columns, func(column string) bool { return strings.EqualFold(column, old) })
		if known = known && i >= 0; known {
			columns[i] = AlteredColumn{name, -1}
		}
	}
	var placements []placement
	for _, spec := range specs {
		switch spec.Tp {
		case my.AlterTableAddColumns:
			for _, column := range spec.NewColumns {
				placements = append(placements, placement{column.Name.Name.O, spec.Position, true})
			}
			known = known && !slices.ContainsFunc(spec.NewConstraints, bearsOnRows)
		case my.AlterTableModifyColumn, my.AlterTableChangeColumn:
			name := spec.NewColumns[0].Name
			redefine(cmp.Or(spec.OldColumnName, name).Name.O, name.Name.O)
			placements = append(placements, placement{name.Name.O, spec.Position, false})
		case my.AlterTableRenameColumn:
			redefine(spec.OldColumnName.Name.O, spec.NewColumnName.Name.O)
		case my.AlterTableDropColumn:
			redefine(spec.OldColumnName.Name.O, "")
		case my.AlterTableAddConstraint:
			known = known && !bearsOnRows(spec.Constraint)
		case my.AlterTableDropIndex:
			known = known && !f.isKey(spec.Name)
		case my.AlterTableDropCheck:
			// This is also DROP CONSTRAINT, which drops keys too.
			known = known && !f.isKey(spec.Constraint.Name)
		case my.AlterTableRenameIndex:
			known = known && !f.isKey(spec.FromKey.O)
		case my.AlterTableOption:
			known = known && !slices.ContainsFunc(spec.Options, func(o *my.TableOption) bool {
				return o.Tp == my.TableOptionCharset || o.Tp == my.TableOptionEngine && !strings.EqualFold(o.StrValue, "InnoDB")
			})
		default:
			known = known && slices.Contains(harmlessAlterations, spec.Tp)
		}
	}
	columns = slices.DeleteFunc(columns, func(c AlteredColumn) bool { return c.Name == "" })
	for i := 0; i < len(placements) && known; i++ {
		columns, known = placements[i].apply(columns)
	}
	if !known {
		return Effect{Unknown: true}
	}
	return Effect{Columns: columns}
}

// bearsOnRows reports whether a new constraint may turn NULLs into zeros, or have another table's changes cascade.
func bearsOnRows(c *my.Constraint) bool {
	cascades := func(action my.ReferOptionType) bool {
		return action == my.ReferOptionCascade || action == my.ReferOptionSetNull
	}
	return c.Tp == my.ConstraintPrimaryKey || c.Refer != nil && (cascades(c.Refer.OnDelete.ReferOpt) || cascades(c.Refer.OnUpdate.ReferOpt))
}

func (p placement) apply(columns []AlteredColumn) (_ []AlteredColumn, ok bool) {
	named := func(name string) func(AlteredColumn) bool {
		return func(c AlteredColumn) bool { return strings.EqualFold(c.Name, name) }
	}
	column := AlteredColumn{p.name, -1}
	if p.position == nil || p.position.Tp == my.ColumnPositionNone {
		if p.added {
			columns = append(columns, column)
		}
		return columns, true
	}
	columns = slices.DeleteFunc(columns, named(p.name))
	if p.position.Tp == my.ColumnPositionFirst {
		return slices.Insert(columns, 0, column), true
	}
	after := slices.IndexFunc(columns, named(p.position.RelativeColumn.Name.O))
	return slices.Insert(columns, after+1, column), after >= 0
}

// Labels returns those of an ENUM or a SET, from its type as information_schema spells it.
func Labels(columnType string) (labels []string) {
	for s := (&scanner{text: columnType}); !s.done(); {
		if t := s.next(); t.kind == stringToken {
			labels = append(labels, t.value())
		}
	}
	return labels
}
