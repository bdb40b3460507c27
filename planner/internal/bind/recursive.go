package bind

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The limits of a recursion let it count to a million, or give some ten million
// small rows. Other writers wait while a view reaches its limit, and under UNION
// ALL any cycle in the data takes it there, so that one is lower.
const (
	maxRounds           = 1 << 20
	maxMaintainedRounds = 1 << 17
	maxRecursionBytes   = 512 << 20
)

func (b *Binder) recursionLimit(unionAll bool) plan.RecursionLimit {
	rounds := int64(maxRounds)
	if unionAll && b.Plan.Maintained {
		rounds = maxMaintainedRounds
	}
	return plan.RecursionLimit{Rounds: cmp.Or(b.Recursion.Rounds, rounds), Bytes: cmp.Or(b.Recursion.Bytes, maxRecursionBytes)}
}

// selfReference is what the name of a query in WITH RECURSIVE means within it.
type selfReference struct {
	// refusal, if set, says why the name may not be read in the part being bound.
	refusal string
	loop    *logical.Loop
	// columns are those that the query gives, and then those of SEARCH and CYCLE.
	columns []Column
	written int
	working *logical.Working
	// frame is the innermost query around the recursive term.
	frame *frame
	// position is that of the name where it is read, or zero.
	position int
}

// recursiveQuery binds a query that may read its own name.
func (b *Binder) recursiveQuery(c *cte) *Relation {
	q, self := c.definition.Query, &selfReference{}
	c.self = self
	defer func() { c.self = nil }()
	union, isUnion := q.Body.(*ast.SetOperation)
	if !isUnion || union.Operator != ast.Union || !mentions(q, c.definition.Name) {
		self.refusal = `recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`
		return b.cteQuery(c.definition)
	}
	defer func(ctes *cte, lateral *frame) { b.ctes, b.lateral = ctes, lateral }(b.ctes, b.lateral)
	b.lateral, self.refusal = b.outer, `recursive reference to query "%s" must not appear within a subquery`
	b.with(q.With)
	self.refusal = `recursive reference to query "%s" must not appear within its non-recursive term`
	base := b.settled(b.limited(b.query(union.Left)))
	base.Columns = b.renamed(base.Columns, c.definition.Columns, `WITH query "`+c.definition.Name+`"`, c.definition.Position())
	self.written, base.Columns = len(base.Columns), slices.Concat(base.Columns, b.searchColumns(c.definition, base.Columns, nil))
	self.columns = b.settled(base).Columns
	self.refusal, self.loop, self.frame = "", &logical.Loop{Distinct: !union.All, Limit: b.recursionLimit(union.All)}, b.outer
	step := b.limited(b.query(union.Right))
	switch {
	case b.err != nil:
		return noRelation()
	case self.position == 0:
		// The name was that of something else.
		return b.cteQuery(c.definition)
	case len(q.OrderBy) > 0 || q.Limit != nil || q.Offset != nil:
		b.Failf(c.definition.Position(), sqlerr.FeatureNotSupported, "ORDER BY, LIMIT and OFFSET in a recursive query are not implemented")
	case len(step.Columns) != self.written:
		b.Failf(step.position(0), sqlerr.SyntaxError, "each UNION query must have the same number of columns")
		return noRelation()
	}
	b.checkLinear(c, step.Node, "")
	return b.recursion(c, base, step)
}

func (b *Binder) recursion(c *cte, base, step *Relation) *Relation {
	b.Plan.HasSubqueries = true
	project := &logical.Project{Input: step.Node}
	n := &logical.Recursion{
		Base: logical.Part{Input: base.Node, Sources: base.IDs()}, Step: logical.Part{Input: project},
		Round: b.newOrdinal("round", bigint), Loop: c.self.loop,
	}
	r := &Relation{Node: n, arrival: []logical.SortKey{{Column: n.Round}}}
	row := slices.Clone(c.self.columns[:c.self.written])
	for i, column := range row {
		pair := []*logical.Expr{column.Expr, step.Columns[i].Expr}
		t := b.unify("UNION", pair, func(int) int { return step.position(i) })
		if t != column.Expr.Type {
			b.Fail(base.position(i), sqlerr.New(sqlerr.DatatypeMismatch, `recursive query "%s" column %d has type %s in non-recursive term but type %s overall`,
				c.definition.Name, i+1, column.Expr.Type, t).WithHint("Cast the output of the non-recursive term to the correct type."))
		}
		if n.Loop.Distinct {
			b.comparable(column.Expr, "an equality", base.position(i))
		}
		row[i].Expr = pair[1]
	}
	for _, column := range b.continueSearch(c, project, row) {
		id := b.Plan.NewColumn(logical.Column{Name: column.Name, Type: column.Expr.Type})
		n.Columns, n.Step.Sources = append(n.Columns, id), append(n.Step.Sources, b.Plan.Compute(project, column.Name, column.Expr))
		r.Columns = append(r.Columns, Column{column.Name, b.Plan.Read(id)})
	}
	return r
}

// readSelf reads the rows of the round before.
func (b *Binder) readSelf(c *cte, position int) *Relation {
	self, refusal := c.self, c.self.refusal
	for f := b.outer; refusal == "" && f != self.frame && f != nil; f = f.outer {
		if !f.lateral {
			refusal = `recursive reference to query "%s" must not appear within a subquery`
		}
	}
	if refusal == "" && self.position != 0 {
		refusal = `recursive reference to query "%s" must not appear more than once`
	}
	if refusal != "" {
		b.Failf(position, sqlerr.InvalidRecursion, refusal, c.definition.Name)
		return noRelation()
	}
	working := &logical.Working{Loop: self.loop}
	r := &Relation{Node: working}
	for _, column := range self.columns {
		id := b.Plan.NewColumn(logical.Column{Name: column.Name, Type: column.Expr.Type})
		working.Columns, r.Columns = append(working.Columns, id), append(r.Columns, Column{column.Name, b.Plan.Read(id)})
	}
	self.working, self.position = working, max(position, 1)
	b.unlisted.Add(working.Columns[self.written:]...)
	return r
}

// checkLinear refuses, as PostgreSQL does, a step that reads its rounds on the side
// of an outer join that may be NULL. Place names such a side that node is on.
func (b *Binder) checkLinear(c *cte, node logical.Node, place string) {
	if c.self.loop.IsWorking(node) && place != "" {
		b.Failf(c.self.position, sqlerr.InvalidRecursion, `recursive reference to query "%s" must not appear within %s`, c.definition.Name, place)
	}
	for side, input := range node.Inputs() {
		within := place
		if join, ok := node.(*logical.Join); ok && [2]bool{join.KeepsRight(), join.KeepsLeft()}[side] {
			within = "an outer join"
		}
		b.checkLinear(c, *input, within)
	}
}

// refuseAggregateOfRounds fails if a query with aggregates has a recursive reference among its own FROM items.
func (b *Binder) refuseAggregateOfRounds(from logical.Node) {
	switch n := from.(type) {
	case *logical.Working:
		b.Failf(0, sqlerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term")
	case *logical.Join:
		b.refuseAggregateOfRounds(n.Left)
		b.refuseAggregateOfRounds(n.Right)
	}
}

// inDependencyOrder returns the queries of WITH RECURSIVE, which may read later
// ones, each after those that it mentions.
func (b *Binder) inDependencyOrder(definitions []ast.CTE) (ordered []ast.CTE) {
	for waiting := slices.Clone(definitions); len(waiting) > 0; {
		ready := slices.IndexFunc(waiting, func(reader ast.CTE) bool {
			return !slices.ContainsFunc(waiting, func(other ast.CTE) bool { return other.Name != reader.Name && mentions(reader.Query, other.Name) })
		})
		if ready < 0 {
			b.Failf(waiting[0].Position(), sqlerr.FeatureNotSupported, "mutual recursion between WITH items is not implemented")
			return nil
		}
		ordered, waiting = append(ordered, waiting[ready]), slices.Delete(waiting, ready, ready+1)
	}
	return ordered
}

// mentions reports whether a table without a schema has the name, anywhere in a query.
func mentions(q *ast.Query, name string) bool {
	return anySyntax(q, func(part any) bool {
		table, ok := part.(*ast.Table)
		return ok && table.Name.Schema == "" && table.Name.Name == name
	})
}
