package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// cte is a name given by WITH, in a list that runs from the innermost outward.
type cte struct {
	definition ast.CTE
	outer      *cte
	// frame is the innermost query around the WITH.
	frame  *frame
	result *Relation
	shared *logical.Shared
	// volatile says that the query calls a volatile function, so that all of its
	// readers must see one computation.
	volatile bool
	// self is set while a query of WITH RECURSIVE is being bound.
	self *selfReference
}

// with brings each query into scope, for those after it and for the caller.
func (b *Binder) with(definitions []ast.CTE) {
	if len(definitions) > 1 && definitions[0].Recursive {
		definitions = b.inDependencyOrder(definitions)
	}
	for i, definition := range definitions {
		if b.countRelation(definition.Position()); b.err != nil {
			return
		}
		if slices.ContainsFunc(definitions[:i], func(other ast.CTE) bool { return other.Name == definition.Name }) {
			b.Failf(definition.Position(), sqlerr.DuplicateAlias, `WITH query name "%s" specified more than once`, definition.Name)
		}
		c, before := &cte{definition: definition, outer: b.ctes, frame: b.outer}, b.volatileCalls
		if definition.Recursive {
			b.ctes = c
			c.result = b.recursiveQuery(c)
		} else {
			c.result = b.cteQuery(definition)
		}
		_, recurs := c.result.Node.(*logical.Recursion)
		if !recurs && (definition.Search != nil || definition.Cycle != nil) {
			b.Failf(definition.Position(), sqlerr.SyntaxError, "WITH query is not recursive")
		}
		c.shared, c.volatile = &logical.Shared{Root: c.result.Node, Fenced: definition.Sharing == ast.Materialized}, b.volatileCalls > before
		if b.ctes = c; recurs {
			c.definition.Sharing = ast.Materialized
		}
	}
}

func (b *Binder) cteQuery(definition ast.CTE) *Relation {
	r := b.Nested(definition.Query)
	r.Columns = b.renamed(r.Columns, definition.Columns, `WITH query "`+definition.Name+`"`, definition.Position())
	return r
}

func (b *Binder) findCTE(name ast.Name) *cte {
	for c := b.ctes; c != nil && name.Schema == ""; c = c.outer {
		if c.definition.Name == name.Name {
			return c
		}
	}
	return nil
}

func (b *Binder) readCTE(c *cte, position int) *Relation {
	if c.self != nil {
		return b.readSelf(c, position)
	}
	if c.definition.Sharing == ast.NotMaterialized && !c.volatile {
		defer func(ctes *cte, outer *frame) { b.ctes, b.outer = ctes, outer }(b.ctes, b.outer)
		b.ctes, b.outer = c.outer, c.frame
		return b.cteQuery(c.definition)
	}
	ref := b.Plan.NewRef(c.shared)
	r := &Relation{Node: ref}
	for _, column := range c.result.Columns {
		id := ref.ColumnFor(column.Expr.Column)
		b.Plan.Column(id).Table, b.Plan.Column(id).Name = "", column.Name
		r.Columns = append(r.Columns, Column{column.Name, b.Plan.Read(id)})
	}
	read := reader{ref, ref.ColumnFor}
	r.Order, r.arrival = read.order(c.result.Order), read.order(c.result.arrival)
	return r
}
