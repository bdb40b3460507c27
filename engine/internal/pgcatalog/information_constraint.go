package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
)

// This file has the views of information_schema about constraints.

func (c constraint) naming() Row { return naming("constraint", c.table.Schema, c.name) }

// changeable reports whether the current role can do more to a table than read it.
func (s system) changeable(table *catalog.Object) bool {
	return s.accessible(table, table.Kind.Privileges()&^catalog.Select)
}

// notNulls calls add with each NOT NULL, as the CHECK that the standard takes it for.
func (s system) notNulls(add func(table *catalog.Object, name Row, column string)) {
	for _, r := range s.relations(tableKind) {
		for i, column := range r.Columns {
			if column.NotNull && !r.ID.IsSystem() {
				add(r.Object, naming("constraint", r.Schema, fmt.Sprintf("%d_%d_%d_not_null", s.schemaOID(r.Schema), r.oid, i+1)), column.Name)
			}
		}
	}
}

func tableConstraints(s system, add func(Row)) {
	list := func(table *catalog.Object, name Row, kind ast.ConstraintKind, deferred bool) {
		if s.changeable(table) {
			add(merged(name, naming("table", table.Schema, table.Name), Row{
				"constraint_type": string(kind), "is_deferrable": yesOrNo(deferred), "initially_deferred": yesOrNo(deferred), "enforced": "YES",
				"nulls_distinct": pick[any](kind == ast.Unique, "YES", nil),
			}))
		}
	}
	for _, c := range s.constraints() {
		list(c.table, c.naming(), c.kind, c.deferred())
	}
	s.notNulls(func(table *catalog.Object, name Row, _ string) { list(table, name, ast.Check, false) })
}

func checkConstraints(s system, add func(Row)) {
	for _, c := range s.constraints(ast.Check) {
		if s.owned(c.table) {
			add(merged(c.naming(), Row{"check_clause": strings.TrimPrefix(must(s.constraintDefinition(c, false)), "CHECK ")}))
		}
	}
	s.notNulls(func(table *catalog.Object, name Row, column string) {
		if s.owned(table) {
			add(merged(name, Row{"check_clause": column + " IS NOT NULL"}))
		}
	})
}

// referredKey returns the primary key or the unique index that a foreign key refers to.
func (s system) referredKey(c constraint) *catalog.Object {
	return s.ByID(cmp.Or(c.References.Index, c.References.Table))
}

func keyColumnUsage(s system, add func(Row)) {
	for _, c := range s.constraints(ast.PrimaryKey, ast.Unique, ast.ForeignKey) {
		for i, name := range c.table.ColumnNames(c.columns) {
			row := merged(c.naming(), naming("table", c.table.Schema, c.table.Name), Row{"column_name": name, "ordinal_position": i + 1})
			if c.kind == ast.ForeignKey {
				row["position_in_unique_constraint"] = slices.Index(s.referredKey(c).KeyColumns(), c.References.Columns[i]) + 1
			}
			if s.accessible(c.table, columnLevel) {
				add(row)
			}
		}
	}
}

func referentialConstraints(s system, add func(Row)) {
	for _, c := range s.constraints(ast.ForeignKey) {
		to := c.References
		row := merged(c.naming(), Row{
			"match_option": pick(to.MatchFull, "FULL", "NONE"), "update_rule": cmp.Or(string(to.OnUpdate), "NO ACTION"), "delete_rule": cmp.Or(string(to.OnDelete), "NO ACTION"),
		})
		if key, ok := s.constraintOf(s.referredKey(c), catalog.KeyConstraint); ok {
			row = merged(row, naming("unique_constraint", key.table.Schema, key.name))
		}
		if s.changeable(c.table) {
			add(row)
		}
	}
}

// used returns the table and the columns that a constraint rests on. For a foreign key they are those referred to.
func (s system) used(c constraint) (*catalog.Object, []int) {
	if c.kind == ast.ForeignKey {
		return s.ByID(c.References.Table), c.References.Columns
	}
	return c.table, c.columns
}

func constraintColumnUsage(s system, add func(Row)) {
	for _, c := range s.constraints() {
		if table, ordinals := s.used(c); s.owned(table) {
			for _, name := range table.ColumnNames(ordinals) {
				add(merged(c.naming(), naming("table", table.Schema, table.Name), Row{"column_name": name}))
			}
		}
	}
}

func constraintTableUsage(s system, add func(Row)) {
	for _, c := range s.constraints(ast.PrimaryKey, ast.Unique, ast.ForeignKey) {
		if table, _ := s.used(c); s.owned(table) {
			add(merged(c.naming(), naming("table", table.Schema, table.Name)))
		}
	}
}
