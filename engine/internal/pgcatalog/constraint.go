package pgcatalog

import (
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
)

// constraint is what pg_constraint lists.
type constraint struct {
	// Object is the table of a primary key, the index of a UNIQUE constraint, or else the constraint itself.
	*catalog.Object
	oid   uint32
	name  string
	kind  ast.ConstraintKind
	table *catalog.Object
	// columns are ordinals in table.
	columns []int
	// index is that of a key, or of the key that a foreign key refers to.
	index uint32
}

// constraintOf reports whether a facet of an object is a constraint. A foreign key
// is none while the table that it refers to is awaited.
func (s system) constraintOf(o *catalog.Object, facet catalog.Facet) (constraint, bool) {
	c := constraint{Object: o, oid: o.ID.OID(facet), name: o.Name, table: s.ByID(o.On), columns: o.Covers}
	switch {
	case facet == catalog.KeyConstraint && o.HasPrimaryKey():
		c.name, c.kind, c.table, c.columns, c.index = o.KeyName, ast.PrimaryKey, o, o.Key, o.ID.OID(catalog.KeyIndex)
	case facet == catalog.KeyConstraint && o.Constrains:
		c.kind, c.index = ast.Unique, OID(o.ID)
	case facet != catalog.Itself || o.Kind != catalog.Constraint:
	case o.References == nil:
		c.kind, c.columns = ast.Check, columnsRead(o, o.On)
	case o.References.Awaited == nil:
		c.kind, c.index = ast.ForeignKey, pick(o.References.Index == 0, o.References.Table.OID(catalog.KeyIndex), OID(o.References.Index))
	}
	return c, c.kind != ""
}

// columnsRead returns the ordinals of a relation that a definition names.
func columnsRead(definition *catalog.Object, relation catalog.ID) (ordinals []int) {
	for _, binding := range definition.Names {
		for _, column := range binding.Columns {
			if binding.Object == relation && column.Read {
				ordinals = append(ordinals, column.Ordinal)
			}
		}
	}
	return ordinals
}

// constraints returns those of some kinds, or of all if none are given.
func (s system) constraints(kinds ...ast.ConstraintKind) (list []constraint) {
	for _, o := range s.Objects() {
		for _, facet := range [...]catalog.Facet{catalog.Itself, catalog.KeyConstraint} {
			if c, ok := s.constraintOf(o, facet); ok && (kinds == nil || slices.Contains(kinds, c.kind)) {
				list = append(list, c)
			}
		}
	}
	return list
}

func (c constraint) deferred() bool { return c.kind == ast.ForeignKey && c.References.Deferred }

// numbered turns ordinals into the numbers of attributes.
func numbered(ordinals []int) (numbers []int) {
	for _, ordinal := range ordinals {
		numbers = append(numbers, ordinal+1)
	}
	return numbers
}

var (
	constraintLetters = map[ast.ConstraintKind]string{ast.PrimaryKey: "p", ast.Unique: "u", ast.Check: "c", ast.ForeignKey: "f"}
	actionLetters     = map[ast.Action]string{ast.NoAction: "a", ast.Restrict: "r", ast.Cascade: "c", ast.SetNull: "n", ast.SetDefault: "d"}
)

func pgConstraint(s system, add func(Row)) {
	for _, c := range s.constraints() {
		row := Row{
			"oid": c.oid, "conname": c.name, "connamespace": s.schemaOID(c.table.Schema), "contype": constraintLetters[c.kind],
			"condeferrable": c.deferred(), "condeferred": c.deferred(), "convalidated": !c.NotValid, "conrelid": OID(c.table.ID), "conindid": c.index,
			"confupdtype": " ", "confdeltype": " ", "confmatchtype": " ", "conislocal": true, "connoinherit": c.kind != ast.Check, "conkey": numbered(c.columns),
		}
		switch to := c.References; c.kind {
		case ast.Check:
			row["conbin"] = nodeTree(c.Object)
		case ast.ForeignKey:
			row["confrelid"], row["confkey"], row["confmatchtype"] = OID(to.Table), numbered(to.Columns), pick(to.MatchFull, "f", "s")
			row["confupdtype"], row["confdeltype"] = actionLetters[to.OnUpdate], actionLetters[to.OnDelete]
		}
		add(row)
	}
}
