package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// assigned returns the column that an INSERT or UPDATE names.
func (c *converter) assigned(node *pg.Node) ast.Identifier {
	target := node.GetResTarget()
	c.refuseIf(len(target.Indirection) > 0, target.Location, "assignment to a qualified name, field or subscript")
	return ast.Identifier{At: c.at(target.Location), Name: target.Name}
}

var overridings = map[pg.OverridingKind]ast.Overriding{
	pg.OverridingKind_OVERRIDING_SYSTEM_VALUE: ast.OverridingSystemValue,
	pg.OverridingKind_OVERRIDING_USER_VALUE:   ast.OverridingUserValue,
}

func (c *converter) insert(s *pg.InsertStmt, source ast.Source) ast.Statement {
	insert := &ast.Insert{
		Source: source, With: c.with(s.WithClause), Table: c.name(s.Relation), Alias: s.Relation.GetAlias().GetAliasname(),
		Columns: each(s.Cols, c.assigned), Overriding: overridings[s.Override],
	}
	if s.SelectStmt != nil {
		insert.Rows = c.subquery(s.SelectStmt, "INSERT")
	}
	insert.OnConflict, insert.Returning = c.onConflict(s.OnConflictClause), c.returning(s.ReturningList)
	return insert
}

func (c *converter) onConflict(clause *pg.OnConflictClause) *ast.OnConflict {
	if clause == nil {
		return nil
	}
	conflict := &ast.OnConflict{At: c.at(clause.Location), Set: c.assignments(clause.TargetList), Where: c.expr(clause.WhereClause)}
	infer := clause.Infer
	if infer == nil {
		if len(conflict.Set) > 0 {
			c.fail(clause.Location, sqlerr.New(sqlerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
				WithHint("For example, ON CONFLICT (column_name)."))
		}
		return conflict
	}
	c.refuseIf(infer.WhereClause != nil, infer.Location, "ON CONFLICT on a partial index")
	conflict.Constraint = infer.Conname
	conflict.Key = each(infer.IndexElems, func(node *pg.Node) ast.Expr {
		element := node.GetIndexElem()
		c.refuseIf(len(element.Collation)+len(element.Opclass) > 0, infer.Location, "a collation or operator class in ON CONFLICT")
		if element.Ordering > pg.SortByDir_SORTBY_DEFAULT || element.NullsOrdering > pg.SortByNulls_SORTBY_NULLS_DEFAULT {
			c.fail(infer.Location, sqlerr.New(sqlerr.InvalidColumnReference, "ASC/DESC is not allowed in ON CONFLICT clause"))
		}
		if element.Expr != nil {
			return c.expr(element.Expr)
		}
		return &ast.ColumnRef{At: c.at(infer.Location), Name: element.Name}
	})
	return conflict
}

func (c *converter) update(s *pg.UpdateStmt, source ast.Source) ast.Statement {
	return &ast.Update{
		Source: source, With: c.with(s.WithClause), Table: c.table(s.Relation), Set: c.assignments(s.TargetList),
		From: each(s.FromClause, c.tableExpr), Where: c.expr(s.WhereClause), Returning: c.returning(s.ReturningList),
	}
}

func (c *converter) assignments(targets []*pg.Node) []ast.Assignment {
	var row *ast.ScalarSubquery
	return each(targets, func(node *pg.Node) ast.Assignment {
		target := node.GetResTarget()
		assignment := ast.Assignment{Column: ast.Identifier{At: c.at(target.Location), Name: target.Name}, Indexes: c.assignedIndexes(target)}
		multiple := target.Val.GetMultiAssignRef()
		switch list, query := multiple.GetSource().GetRowExpr(), multiple.GetSource().GetSubLink(); {
		case multiple == nil:
			assignment.Value = c.expr(target.Val)
		case query != nil && query.SubLinkType == pg.SubLinkType_EXPR_SUBLINK:
			if multiple.Colno == 1 {
				row = &ast.ScalarSubquery{At: c.at(query.Location), Query: c.subquery(query.Subselect, "SET")}
			}
			assignment.Row = row
		case list == nil:
			c.fail(target.Location, sqlerr.New(sqlerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression"))
		case len(list.Args) != int(multiple.Ncolumns):
			c.fail(list.Location, sqlerr.New(sqlerr.SyntaxError, "number of columns does not match number of values"))
		default:
			assignment.Value = c.expr(list.Args[multiple.Colno-1])
		}
		return assignment
	})
}

func (c *converter) delete(s *pg.DeleteStmt, source ast.Source) ast.Statement {
	return &ast.Delete{
		Source: source, With: c.with(s.WithClause), Table: c.table(s.Relation),
		Using: each(s.UsingClause, c.tableExpr), Where: c.expr(s.WhereClause), Returning: c.returning(s.ReturningList),
	}
}

func (c *converter) truncate(s *pg.TruncateStmt, source ast.Source) ast.Statement {
	tables := each(s.Relations, func(node *pg.Node) ast.Name { return c.name(node.GetRangeVar()) })
	return &ast.Truncate{Source: source, Tables: tables, RestartIdentity: s.RestartSeqs, Cascade: cascades(s.Behavior)}
}

func cascades(behavior pg.DropBehavior) bool { return behavior == pg.DropBehavior_DROP_CASCADE }

func (c *converter) returning(list []*pg.Node) []ast.Target {
	return each(list, func(node *pg.Node) ast.Target {
		target := node.GetResTarget()
		return ast.Target{Expr: c.expr(target.Val), Alias: target.Name}
	})
}
