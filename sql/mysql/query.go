package mysql

import (
	"slices"
	"strconv"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// block is what the expressions of one SELECT or write share.
type block struct {
	// resolve, if set, returns what a column's name stands for in the current clause.
	resolve func(*ast.ColumnRef) ast.Expr
	// assigned has the columns that earlier assignments of the statement have set.
	assigned map[string]ast.Expr
	// upsert is set in ON DUPLICATE KEY UPDATE.
	upsert bool
	// grouped is set by GROUP BY or an aggregate, and inAggregate within the latter.
	grouped, inAggregate bool
}

func (c *converter) query(node my.Node) *ast.Query {
	defer c.leave()
	if !c.enter() {
		return &ast.Query{}
	}
	outer := c.block
	defer func() { c.block = outer }()
	c.block = block{upsert: outer.upsert, assigned: outer.assigned}
	if len(outer.assigned) > 0 {
		c.block.resolve = c.refuseAssigned
	}
	switch n := node.(type) {
	case *my.SubqueryExpr:
		return c.query(n.Query)
	case *my.SelectStmt:
		return c.selectQuery(n)
	case *my.SetOprStmt:
		return c.finish(c.query(n.SelectList), n.With, n.OrderBy, n.Limit)
	case *my.SetOprSelectList:
		return c.finish(c.setOperations(n.Selects), n.With, n.OrderBy, n.Limit)
	}
	c.fail(c.start, sqlerr.New(sqlerr.SyntaxError, "a query is needed here"))
	return &ast.Query{}
}

// finish adds the clauses around a query, which may have its own already.
func (c *converter) finish(q *ast.Query, with *my.WithClause, order *my.OrderByClause, limit *my.Limit) *ast.Query {
	if q.Limit != nil && (order != nil || limit != nil) || q.With != nil && with != nil {
		q = selectAllFrom(&ast.Subquery{Query: q, Alias: ast.Alias{Name: "query"}})
	}
	if with != nil {
		q.With = c.with(with)
	}
	if order != nil {
		q.OrderBy = c.orderBy(order)
	}
	if limit != nil {
		q.Limit = c.count(limit.Count)
		if limit.Offset != nil {
			q.Offset = c.count(limit.Offset)
		}
	}
	return q
}

func selectAllFrom(item ast.TableExpr) *ast.Query {
	return &ast.Query{Body: &ast.Select{Targets: []ast.Target{{Expr: &ast.Star{}}}, From: []ast.TableExpr{item}}}
}

// count takes a number too large for a bigint as MySQL's way to write no limit.
func (c *converter) count(node my.ExprNode) ast.Expr {
	e := c.value(node)
	if number, ok := e.(*ast.Literal); ok {
		if _, err := strconv.ParseInt(number.Text, 10, 64); err != nil {
			return num(1 << 62)
		}
	}
	return e
}

func (c *converter) with(clause *my.WithClause) []ast.CTE {
	if clause == nil {
		return nil
	}
	return each(clause.CTEs, func(n *my.CommonTableExpression) ast.CTE {
		cte := ast.CTE{Identifier: ast.Identifier{At: c.mention(n.Name.O), Name: n.Name.L},
			Columns: each(n.ColNameList, lower), Query: c.query(n.Query), Recursive: clause.IsRecursive}
		if union, ok := cte.Query.Body.(*ast.SetOperation); ok && cte.Recursive {
			widenTargets(union.Left)
			widenTargets(union.Right)
		}
		return cte
	})
}

func widenTargets(q *ast.Query) {
	s, ok := q.Body.(*ast.Select)
	if !ok {
		return
	}
	for i, target := range s.Targets {
		if ref, ok := target.Expr.(*ast.ColumnRef); ok && target.Alias == "" {
			s.Targets[i].Alias = ref.Name
		}
		if _, isStar := target.Expr.(*ast.Star); !isStar {
			s.Targets[i].Expr = coerced(target.Expr, widened)
		}
	}
}

var setOperators = map[my.SetOprType]ast.SetOperation{
	my.Union: {Operator: ast.Union}, my.UnionAll: {Operator: ast.Union, All: true},
	my.Except: {Operator: ast.Except}, my.ExceptAll: {Operator: ast.Except, All: true},
	my.Intersect: {Operator: ast.Intersect}, my.IntersectAll: {Operator: ast.Intersect, All: true},
}

// setOperations nests the grammar's flat list, in which INTERSECT binds tightest.
func (c *converter) setOperations(list []my.Node) *ast.Query {
	defer func(depth int) { c.depth = depth }(c.depth)
	result := c.query(list[0])
	last := result
	for _, node := range list[1:] {
		var operation ast.SetOperation
		switch n := node.(type) {
		case *my.SelectStmt:
			operation = setOperators[*n.AfterSetOperator]
		case *my.SetOprSelectList:
			operation = setOperators[*n.AfterSetOperator]
		}
		if operation.Right = c.query(node); !c.enter() {
			break
		}
		if operation.Operator == ast.Intersect {
			operation.Left = new(*last)
			*last = ast.Query{Body: &operation}
		} else {
			operation.Left = result
			result, last = &ast.Query{Body: &operation}, operation.Right
		}
	}
	return result
}

func (c *converter) selectQuery(n *my.SelectStmt) *ast.Query {
	c.refuseIf(n.SelectIntoOpt != nil, c.start, "SELECT … INTO")
	c.refuseIf(n.SelectStmtOpts != nil && n.CalcFoundRows, c.start, "SQL_CALC_FOUND_ROWS")
	switch n.Kind {
	case my.SelectStmtKindTable:
		return c.finish(selectAllFrom(c.table(n.From.TableRefs)), n.With, n.OrderBy, n.Limit)
	case my.SelectStmtKindValues:
		return c.finish(c.valuesQuery(n.Lists), n.With, n.OrderBy, n.Limit)
	}
	s := &ast.Select{Distinct: n.Distinct, Where: c.condition(n.Where)}
	if n.From != nil {
		s.From = c.from(n.From.TableRefs)
	}
	c.block.grouped = n.GroupBy != nil
	s.Targets = each(n.Fields.Fields, c.target)
	s.Windows = each(n.WindowSpecs, func(w my.WindowSpec) *ast.Window { return c.window(&w) })
	plain := c.block.resolve
	if n.GroupBy != nil {
		c.block.resolve = orAlias(s.Targets, plain, func(*ast.ColumnRef) bool { return true })
		s.GroupBy = c.groupBy(n.GroupBy)
	}
	if n.Having != nil {
		// An alias outranks a column here, unless the rows are grouped by that column.
		c.block.resolve = orAlias(s.Targets, plain, func(ref *ast.ColumnRef) bool { return c.block.inAggregate || groupsBy(n.GroupBy, ref.Name) })
		s.Having = c.condition(n.Having.Expr)
	}
	c.block.resolve = orAlias(s.Targets, plain, func(*ast.ColumnRef) bool { return true })
	q := c.finish(&ast.Query{Body: s}, n.With, n.OrderBy, n.Limit)
	if s.Having != nil && !c.block.grouped {
		s.Where, s.Having = conjunction(s.Where, s.Having), nil
	}
	return q
}

// conjunction joins conditions that may be absent.
func conjunction(conditions ...ast.Expr) ast.Expr {
	if conditions = slices.DeleteFunc(conditions, func(e ast.Expr) bool { return e == nil }); len(conditions) > 0 {
		return and(conditions...)
	}
	return nil
}

func (c *converter) valuesQuery(rows []*my.RowExpr) *ast.Query {
	values := &ast.Values{Rows: each(rows, func(row *my.RowExpr) []ast.Expr { return each(row.Values, c.value) })}
	alias := ast.Alias{Name: "values"}
	for i := range values.Rows[0] {
		alias.Columns = append(alias.Columns, "column_"+strconv.Itoa(i))
	}
	return selectAllFrom(&ast.Subquery{Query: &ast.Query{Body: values}, Alias: alias})
}
