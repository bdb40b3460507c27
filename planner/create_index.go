package planner

import (
	"strconv"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (p *planner) createIndex(s *ast.CreateIndex) Statement {
	p.Define("an index")
	on := p.Object(s.On)
	if on == nil {
		return nil
	}
	if !on.Stored() || on.Schema == catalog.SystemSchema {
		p.Fail(s.On.Position, sqlerr.New(sqlerr.WrongObjectType, `cannot create index on relation "%s"`, on.Name).
			WithDetail("Only your own tables, sources and materialized views can have indexes."))
		return nil
	}
	const maxParts = 32
	if len(s.Key) > maxParts {
		p.Failf(0, sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxParts)
	}
	definition, stem := &logical.IndexDefinition{}, on.Name
	for _, part := range p.IndexKey(on, s.Key) {
		definition.Key, stem = append(definition.Key, part.Expr), stem+"_"+part.Name
	}
	create := p.create(s.Create, catalog.Index, nil)
	create.Object.On, create.Object.Bound = on.ID, definition
	if create.Object.Name == "" {
		create.Object.Name = p.freeName(stem, "_idx")
	}
	layout := make([]logical.ColumnID, len(on.Columns))
	for ordinal := range layout {
		layout[ordinal] = logical.ColumnID(ordinal)
	}
	index := &CreateIndex{Create: create, Key: p.lowerer.Exprs(definition.Key, layout), Unique: s.Unique}
	if s.Unique {
		create.Object.Key = p.uniqueColumns(on, index.Key)
	}
	return index
}

func (p *planner) uniqueColumns(on *catalog.Object, key []plan.Expr) (columns []int) {
	if on.Kind != catalog.Table {
		p.Fail(0, sqlerr.Unsupported("a unique index on a %s", on.Kind).WithHint("Only writes to a table can be refused. Leave out UNIQUE."))
	}
	for _, part := range key {
		if column, ok := part.(*plan.Column); ok {
			columns = append(columns, column.Index)
		} else {
			p.Fail(0, sqlerr.Unsupported("a unique index on an expression"))
		}
	}
	return columns
}

func (p *planner) freeName(stem, suffix string) string {
	name := derivedName(stem, suffix)
	for n := 1; p.catalog.ByName("", name) != nil; n++ {
		name = derivedName(stem, suffix+strconv.Itoa(n))
	}
	return name
}
