package mysql

import (
	"slices"
	"strconv"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
)

// target names a column as MySQL does: by its alias, or else by its text.
func (c *converter) target(field *my.SelectField) ast.Target {
	if star := field.WildCard; star != nil {
		return ast.Target{Expr: &ast.Star{At: c.mention("*"), Schema: star.Schema.L, Table: star.Table.L}}
	}
	target := ast.Target{Expr: c.value(field.Expr), Alias: field.AsName.L}
	if _, isColumn := target.Expr.(*ast.ColumnRef); target.Alias == "" && !isColumn {
		text, isString := stringLiteral(target.Expr)
		if !isString {
			text = field.Text()
		}
		target.Alias = strings.ToLower(strings.TrimSpace(text))
	}
	return target
}

// orAlias resolves names in a clause that, unlike PostgreSQL's, may use aliases
// within expressions.
func orAlias(targets []ast.Target, plain func(*ast.ColumnRef) ast.Expr, columnFirst func(*ast.ColumnRef) bool) func(*ast.ColumnRef) ast.Expr {
	return func(ref *ast.ColumnRef) ast.Expr {
		if plain != nil {
			plain(ref)
		}
		i := slices.IndexFunc(targets, func(target ast.Target) bool {
			column, isColumn := target.Expr.(*ast.ColumnRef)
			return target.Alias == ref.Name || target.Alias == "" && isColumn && column.Name == ref.Name
		})
		switch {
		case ref.Table != "" || i < 0:
			return ref
		case targets[i].Alias != "" && columnFirst(ref):
			return &ast.ColumnOr{At: ref.At, Column: ref, Else: targets[i].Expr}
		}
		return targets[i].Expr
	}
}

func groupsBy(clause *my.GroupByClause, name string) bool {
	return clause != nil && slices.ContainsFunc(clause.Items, func(item *my.ByItem) bool {
		column, ok := item.Expr.(*my.ColumnNameExpr)
		return ok && columnName(column.Name) == name
	})
}

func (c *converter) groupBy(clause *my.GroupByClause) []ast.Expr {
	keys := each(clause.Items, func(item *my.ByItem) ast.Expr {
		c.refuseIf(!item.NullOrder, c.at(item.Expr), "ASC or DESC in GROUP BY")
		return c.key(item.Expr)
	})
	if clause.Rollup {
		return []ast.Expr{&ast.GroupingSet{At: c.start, Kind: ast.Rollup, Items: keys}}
	}
	return keys
}

// key converts an item of GROUP BY or ORDER BY, where the planner itself knows
// positions and bare aliases.
func (c *converter) key(node my.ExprNode) ast.Expr {
	if position, ok := node.(*my.PositionExpr); ok {
		c.refuseIf(position.P != nil, c.start, "a parameter as a position")
		return &ast.Literal{At: c.start, Kind: ast.NumberLiteral, Text: strconv.Itoa(position.N)}
	}
	switch e := c.value(node).(type) {
	case *ast.ColumnOr:
		return e.Column
	case *ast.Literal:
		// Any other constant is a key like the rest, as in ORDER BY NULL.
		return coerced(e, asText)
	default:
		return e
	}
}

// orderBy puts NULL below every value.
func (c *converter) orderBy(clause *my.OrderByClause) []ast.SortKey {
	if clause == nil {
		return nil
	}
	return each(clause.Items, func(item *my.ByItem) ast.SortKey {
		return ast.SortKey{Expr: c.key(item.Expr), Descending: item.Desc, NullsFirst: !item.Desc}
	})
}
