package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
)

// subquery converts a node where the grammar may allow more than a query.
func (c *converter) subquery(node *pg.Node, place string) *ast.Query {
	if s := node.GetSelectStmt(); s != nil {
		return c.query(s)
	}
	c.refuse(nowhere, "a statement other than a query in "+place)
	return nil
}

func (c *converter) query(s *pg.SelectStmt) *ast.Query {
	c.refuseIf(s.IntoClause != nil, nowhere, "SELECT INTO")
	c.refuseIf(len(s.LockingClause) > 0, nowhere, "FOR UPDATE or FOR SHARE")
	c.refuseIf(s.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES, nowhere, "WITH TIES")
	query := &ast.Query{With: c.with(s.WithClause)}
	switch {
	case setOperators[s.Op] != "":
		query.Body = &ast.SetOperation{Operator: setOperators[s.Op], All: s.All, Left: c.query(s.Larg), Right: c.query(s.Rarg)}
	case len(s.ValuesLists) > 0:
		query.Body = &ast.Values{Rows: each(s.ValuesLists, func(row *pg.Node) []ast.Expr {
			return each(row.GetList().Items, c.expr)
		})}
	default:
		query.Body = c.selectBlock(s)
	}
	query.OrderBy, query.Offset, query.Limit = each(s.SortClause, c.sortKey), c.expr(s.LimitOffset), c.expr(s.LimitCount)
	return query
}

var setOperators = map[pg.SetOperation]ast.SetOperator{
	pg.SetOperation_SETOP_UNION:     ast.Union,
	pg.SetOperation_SETOP_INTERSECT: ast.Intersect,
	pg.SetOperation_SETOP_EXCEPT:    ast.Except,
}

func (c *converter) with(clause *pg.WithClause) []ast.CTE {
	if clause == nil {
		return nil
	}
	c.refuseIf(clause.Recursive, clause.Location, "WITH RECURSIVE")
	return each(clause.Ctes, func(node *pg.Node) ast.CTE {
		cte := node.GetCommonTableExpr()
		c.refuseIf(cte.SearchClause != nil, cte.Location, "SEARCH")
		c.refuseIf(cte.CycleClause != nil, cte.Location, "CYCLE")
		return ast.CTE{
			Identifier: ast.Identifier{At: c.at(cte.Location), Name: cte.Ctename},
			Columns:    each(cte.Aliascolnames, stringOf),
			Query:      c.subquery(cte.Ctequery, "WITH"),
			Sharing:    sharings[cte.Ctematerialized],
		}
	})
}

var sharings = map[pg.CTEMaterialize]ast.Sharing{
	pg.CTEMaterialize_CTEMaterializeAlways: ast.Materialized,
	pg.CTEMaterialize_CTEMaterializeNever:  ast.NotMaterialized,
}

func (c *converter) selectBlock(s *pg.SelectStmt) *ast.Select {
	block := &ast.Select{Distinct: len(s.DistinctClause) > 0}
	// Plain DISTINCT is a list of one empty node.
	if block.Distinct && s.DistinctClause[0].GetNode() != nil {
		block.Distinct, block.DistinctOn = false, each(s.DistinctClause, c.expr)
	}
	c.refuseIf(len(s.WindowClause) > 0, nowhere, "WINDOW")
	block.Targets = each(s.TargetList, func(node *pg.Node) ast.Target {
		target := node.GetResTarget()
		return ast.Target{Expr: c.expr(target.Val), Alias: target.Name}
	})
	block.From, block.Where = each(s.FromClause, c.tableExpr), c.expr(s.WhereClause)
	// GROUP BY DISTINCT drops repeated grouping sets, and there is only one.
	c.groupBy(block, s.GroupClause)
	block.Having = c.expr(s.HavingClause)
	return block
}

func (c *converter) groupBy(block *ast.Select, items []*pg.Node) {
	for _, item := range items {
		if set := item.GetGroupingSet(); set != nil {
			c.refuseIf(set.Kind != pg.GroupingSetKind_GROUPING_SET_EMPTY, set.Location, "GROUPING SETS, ROLLUP or CUBE")
			block.EmptyGroup = true
		} else if row := item.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			c.groupBy(block, row.Args)
		} else {
			block.GroupBy = append(block.GroupBy, c.expr(item))
		}
	}
}

func (c *converter) sortKey(node *pg.Node) ast.SortKey {
	by := node.GetSortBy()
	c.refuseIf(by.SortbyDir == pg.SortByDir_SORTBY_USING, by.Location, "ORDER BY … USING")
	key := ast.SortKey{Expr: c.expr(by.Node), Descending: by.SortbyDir == pg.SortByDir_SORTBY_DESC}
	key.NullsFirst = by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST ||
		key.Descending && by.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST
	return key
}

var joinKinds = map[pg.JoinType]ast.JoinKind{
	pg.JoinType_JOIN_INNER: ast.InnerJoin,
	pg.JoinType_JOIN_LEFT:  ast.LeftJoin,
	pg.JoinType_JOIN_RIGHT: ast.RightJoin,
	pg.JoinType_JOIN_FULL:  ast.FullJoin,
}

func (c *converter) tableExpr(node *pg.Node) ast.TableExpr {
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		table := c.table(n.RangeVar)
		return &table
	case *pg.Node_RangeSubselect:
		s := n.RangeSubselect
		return &ast.Subquery{Query: c.subquery(s.Subquery, "FROM"), Alias: aliasOf(s.Alias), Lateral: s.Lateral}
	case *pg.Node_JoinExpr:
		j := n.JoinExpr
		return &ast.Join{
			Kind: joinKinds[j.Jointype], Left: c.tableExpr(j.Larg), Right: c.tableExpr(j.Rarg), On: c.expr(j.Quals),
			Using: each(j.UsingClause, stringOf), UsingAlias: j.JoinUsingAlias.GetAliasname(),
			Natural: j.IsNatural, Alias: aliasOf(j.Alias),
		}
	}
	c.refuseNode(node)
	return nil
}

func (c *converter) table(relation *pg.RangeVar) ast.Table {
	return ast.Table{Name: c.name(relation), Alias: aliasOf(relation.Alias)}
}

func aliasOf(alias *pg.Alias) ast.Alias {
	return ast.Alias{Name: alias.GetAliasname(), Columns: each(alias.GetColnames(), stringOf)}
}
