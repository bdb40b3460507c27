package planner

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// replacing spells REPLACE out as an upsert.
func (p *planner) replacing(s *ast.Insert, table *catalog.Object) *ast.Insert {
	upsert := *s
	upsert.OnConflict = &ast.OnConflict{At: s.OnConflict.At, DuplicateKey: true}
	for ordinal, column := range table.Columns {
		if p.isGenerated(table, ordinal) {
			continue
		}
		proposed := &ast.ColumnRef{Table: "excluded", Name: column.Name}
		upsert.OnConflict.Set = append(upsert.OnConflict.Set, ast.Assignment{Column: ast.Identifier{Name: column.Name}, Value: proposed})
	}
	return &upsert
}

// uniqueKeys returns a table's unique indexes, after the table itself if it has a primary key.
func (p *planner) uniqueKeys(table *catalog.Object) []*catalog.Object {
	keys := p.Plan.Catalog.UniqueIndexes(table.ID)
	if len(table.Key) > 0 {
		return append([]*catalog.Object{table}, keys...)
	}
	return keys
}

func (p *planner) inUniqueKey(table *catalog.Object, columns []int) bool {
	return slices.ContainsFunc(p.uniqueKeys(table), func(key *catalog.Object) bool {
		return slices.ContainsFunc(columns, func(ordinal int) bool { return slices.Contains(key.Key, ordinal) || key.Needs(table.ID, ordinal) })
	})
}

func (p *planner) arbiters(table *catalog.Object, conflict *ast.OnConflict) []*catalog.Object {
	keys := p.uniqueKeys(table)
	if name := conflict.Constraint; name != "" {
		constraint := p.existingConstraint(table, name, `constraint "%s" for table "%s" does not exist`)
		if constraint != nil && constraint.Kind == catalog.Constraint {
			p.Failf(0, sqlerr.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
		}
		if p.failed() {
			return nil
		}
		return []*catalog.Object{constraint}
	}
	if len(conflict.Key) == 0 {
		return keys
	}
	var wanted []*logical.Expr
	for _, part := range p.IndexKey(table, conflict.Key) {
		wanted = append(wanted, part.Expr)
	}
	keys = slices.DeleteFunc(keys, func(key *catalog.Object) bool { return !within(wanted, keyOf(key)) || !within(keyOf(key), wanted) })
	if len(keys) == 0 {
		p.Failf(0, sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return keys
}

func within(some, all []*logical.Expr) bool {
	return !slices.ContainsFunc(some, func(e *logical.Expr) bool { return !slices.ContainsFunc(all, e.Equal) })
}
