package unparse

import (
	"slices"
	"strconv"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// column is one that a definition can name.
type column struct {
	// known is the name that the definition uses, and name the one that text has now.
	known, name string
	// text reads the column anywhere in its scope. It is empty if the column was dropped.
	text string
	t    types.Type
	// unlisted says that * leaves it out.
	unlisted bool
}

func newColumn(known, qualifier, name string) column {
	return column{known: known, name: name, text: when(qualifier != "", quote(qualifier)+".") + quote(name)}
}

// table is an item of FROM. No two that are in scope together are written with one
// name, so a qualified column can mean only one thing.
type table struct {
	// name is empty for the alias of a join, which is not written.
	known, name string
	columns     []column
	// changed says that the item now has other columns than those that are known.
	changed bool
	// scalar is set for a function whose whole row is its one column.
	scalar bool
}

// scope mirrors the binder's.
type scope struct {
	tables  []table
	columns []column
	outer   *scope
	// hidden says that the items cannot be read from here, though their names are taken.
	hidden bool
}

func named(columns []column, known string) *column {
	if i := slices.IndexFunc(columns, func(c column) bool { return c.known == known }); i >= 0 {
		return &columns[i]
	}
	return nil
}

func (s *scope) table(known string) *table {
	for ; s != nil; s = s.outer {
		if i := slices.IndexFunc(s.tables, func(t table) bool { return t.known == known }); i >= 0 && !s.hidden {
			return &s.tables[i]
		}
	}
	return nil
}

func (s *scope) column(ref *ast.ColumnRef) *column {
	if ref.Table != "" {
		if t := s.table(ref.Table); t != nil {
			return named(t.columns, ref.Name)
		}
		return nil
	}
	for ; s != nil; s = s.outer {
		if c := named(s.columns, ref.Name); c != nil && !s.hidden {
			return c
		}
	}
	return nil
}

// freeName returns a name like the wanted one that no item in scope has.
func (s *scope) freeName(wanted string) string {
	taken := func(name string) bool {
		for s := s; s != nil; s = s.outer {
			if slices.ContainsFunc(s.tables, func(t table) bool { return t.name == name }) {
				return true
			}
		}
		return false
	}
	name := wanted
	for n := 1; taken(name); n++ {
		suffix := "_" + strconv.Itoa(n)
		name = string(types.CutName([]byte(suffix + wanted)))[len(suffix):] + suffix
	}
	return name
}

func (p *Printer) bindingOf(id catalog.ID) catalog.Binding {
	for _, binding := range p.binder.Rebinding().Names {
		if binding.Object == id {
			return binding
		}
	}
	return catalog.Binding{}
}

// knownColumns returns those that a relation had when the definition was made.
func (p *Printer) knownColumns(relation *catalog.Object, qualifier string) (columns []column) {
	for _, bound := range p.bindingOf(relation.ID).Columns {
		c := column{known: bound.Name}
		if bound.Ordinal != catalog.Dropped {
			c = newColumn(bound.Name, qualifier, relation.Columns[bound.Ordinal].Name)
			c.t = relation.Columns[bound.Ordinal].Type
		}
		columns = append(columns, c)
	}
	return columns
}

func (p *Printer) columnRef(ref *ast.ColumnRef) string {
	if c := p.scope.column(ref); c != nil {
		return c.text
	}
	if t := p.scope.table(ref.Name); t != nil && ref.Table == "" {
		return p.wholeRow(t)
	}
	// It is a column that no relation lists, or one of a result.
	if t := p.scope.table(ref.Table); t != nil && ref.Table != "" {
		return quote(t.name) + "." + quote(ref.Name)
	}
	return quote(ref.Name)
}

// wholeRow writes an item as one value, with the fields that the definition knows.
func (p *Printer) wholeRow(t *table) string {
	switch {
	case t.scalar:
		return t.columns[0].text
	case t.name != "" && !t.changed:
		// In a list, the star alone would stand for the columns.
		return "COALESCE(" + quote(t.name) + ".*)"
	}
	row := quote(p.scope.freeName("whole_row"))
	fields := joined(t.columns, ", ", func(c column) string { return c.text + " AS " + quote(c.known) })
	// An outer join may have found no row, which is not the same as a row of NULLs.
	present := when(t.name != "", " WHERE num_nonnulls("+quote(t.name)+".*) = 1")
	return "(SELECT COALESCE(" + row + ".*) FROM (SELECT " + fields + ") " + row + present + ")"
}

// star returns the columns that * or table.* stands for.
func (p *Printer) star(star *ast.Star) []column {
	columns := p.scope.columns
	if t := p.scope.table(star.Table); t != nil && star.Table != "" {
		columns = t.columns
	}
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.unlisted })
}
