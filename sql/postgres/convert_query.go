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

func (c *converter) subLink(link *pg.SubLink) ast.Expr {
	at, query := c.at(link.Location), c.subquery(link.Subselect, "an expression")
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return &ast.Exists{At: at, Query: query}
	case pg.SubLinkType_ARRAY_SUBLINK:
		return &ast.ArraySubquery{At: at, Query: query}
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		e := &ast.Quantified{At: at, Arg: c.expr(link.Testexpr), Symbol: "=", All: link.SubLinkType == pg.SubLinkType_ALL_SUBLINK, Query: query}
		if len(link.OperName) > 0 {
			e.Symbol = c.builtIn(link.OperName, link.Location)
		}
		return e
	}
	return &ast.ScalarSubquery{At: at, Query: query}
}

func (c *converter) query(s *pg.SelectStmt) *ast.Query {
	c.refuseIf(s.IntoClause != nil, nowhere, "SELECT INTO")
	// FOR UPDATE and its kin need no lock: a transaction that writes commits only if the rows that it read are unchanged.
	query := &ast.Query{With: c.with(s.WithClause), WithTies: s.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES}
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
	return each(clause.Ctes, func(node *pg.Node) ast.CTE {
		cte := node.GetCommonTableExpr()
		converted := ast.CTE{
			Identifier: ast.Identifier{At: c.at(cte.Location), Name: cte.Ctename},
			Columns:    each(cte.Aliascolnames, stringOf),
			Query:      c.subquery(cte.Ctequery, "WITH"),
			Sharing:    sharings[cte.Ctematerialized],
			Recursive:  clause.Recursive,
		}
		if s := cte.SearchClause; s != nil {
			converted.Search = &ast.Search{At: c.at(s.Location), BreadthFirst: s.SearchBreadthFirst, By: each(s.SearchColList, stringOf), Set: s.SearchSeqColumn}
		}
		if s := cte.CycleClause; s != nil {
			converted.Cycle = &ast.Cycle{
				At: c.at(s.Location), By: each(s.CycleColList, stringOf), Set: s.CycleMarkColumn, Using: s.CyclePathColumn,
				Marked: c.expr(s.CycleMarkValue), Unmarked: c.expr(s.CycleMarkDefault),
			}
		}
		return converted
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
	block.Targets = each(s.TargetList, func(node *pg.Node) ast.Target {
		target := node.GetResTarget()
		return ast.Target{Expr: c.expr(target.Val), Alias: target.Name}
	})
	block.From, block.Where = each(s.FromClause, c.tableExpr), c.expr(s.WhereClause)
	block.GroupBy, block.GroupDistinct, block.Having = each(s.GroupClause, c.groupingItem), s.GroupDistinct, c.expr(s.HavingClause)
	block.Windows = each(s.WindowClause, func(node *pg.Node) *ast.Window { return c.window(node.GetWindowDef()) })
	return block
}

var groupingKinds = map[pg.GroupingSetKind]ast.GroupingKind{
	pg.GroupingSetKind_GROUPING_SET_ROLLUP: ast.Rollup,
	pg.GroupingSetKind_GROUPING_SET_CUBE:   ast.Cube,
	pg.GroupingSetKind_GROUPING_SET_SETS:   ast.GroupingSets,
}

func (c *converter) groupingItem(item *pg.Node) ast.Expr {
	if set := item.GetGroupingSet(); set != nil {
		return &ast.GroupingSet{At: c.at(set.Location), Kind: groupingKinds[set.Kind], Items: each(set.Content, c.groupingItem)}
	}
	if row := item.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		return &ast.GroupingSet{At: c.at(row.Location), Items: each(row.Args, c.groupingItem)}
	}
	return c.expr(item)
}

func (c *converter) sortKey(node *pg.Node) ast.SortKey {
	by := node.GetSortBy()
	e, descending := c.expr(by.Node), by.SortbyDir == pg.SortByDir_SORTBY_DESC
	if by.SortbyDir == pg.SortByDir_SORTBY_USING {
		symbol := stringOf(by.UseOp[len(by.UseOp)-1])
		c.refuseIf(symbol != "<" && symbol != ">", by.Location, "ORDER BY … USING "+symbol)
		descending = symbol == ">"
	}
	key := direction(descending, by.SortbyNulls)
	key.Expr = e
	return key
}

func direction(descending bool, nulls pg.SortByNulls) ast.SortKey {
	return ast.SortKey{Descending: descending, NullsFirst: nulls == pg.SortByNulls_SORTBY_NULLS_FIRST || descending && nulls != pg.SortByNulls_SORTBY_NULLS_LAST}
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
	case *pg.Node_RangeFunction:
		return c.functions(n.RangeFunction)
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

func (c *converter) functions(f *pg.RangeFunction) *ast.Functions {
	item := &ast.Functions{Ordinality: f.Ordinality, Alias: aliasOf(f.Alias)}
	item.Calls = each(f.Functions, func(node *pg.Node) ast.FunctionItem {
		pair := node.GetList().Items
		return ast.FunctionItem{Call: c.expr(pair[0]), Columns: each(pair[1].GetList().GetItems(), c.resultColumn)}
	})
	if len(f.Coldeflist) > 0 {
		c.refuseIf(len(item.Calls) > 1 || item.Calls[0].Columns != nil, nowhere, "a column definition list after ROWS FROM")
		item.Calls[0].Columns = each(f.Coldeflist, c.resultColumn)
	}
	return item
}

func (c *converter) resultColumn(node *pg.Node) ast.ColumnDefinition {
	column := node.GetColumnDef()
	c.refuseIf(column.CollClause != nil, column.Location, "COLLATE")
	return ast.ColumnDefinition{Identifier: ast.Identifier{At: c.at(column.Location), Name: column.Colname}, Type: c.typeName(column.TypeName)}
}

func (c *converter) table(relation *pg.RangeVar) ast.Table {
	return ast.Table{Name: c.name(relation), Alias: aliasOf(relation.Alias)}
}

func aliasOf(alias *pg.Alias) ast.Alias {
	return ast.Alias{Name: alias.GetAliasname(), Columns: each(alias.GetColnames(), stringOf)}
}
