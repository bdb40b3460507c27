package mysql

import (
	"cmp"
	"slices"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// proposedRow is the planner's name for the row that an upsert could not insert.
const proposedRow = "excluded"

// storedValue converts the value, or the DEFAULT, that a write gives a column.
func (c *converter) storedValue(node my.ExprNode) ast.Expr {
	if n, ok := node.(*my.DefaultExpr); ok && n.Name == nil {
		return &ast.Default{At: c.at(n)}
	}
	e := c.value(node)
	if literal, ok := e.(*ast.Literal); ok && literal.Kind == ast.NullLiteral {
		return e
	}
	return &ast.ForColumn{At: ast.At(e.Position()), Choose: func(column types.Type) ast.Expr {
		return coerced(e, func(o *ast.Operand) ast.Expr { return stored(o, column) })
	}}
}

func (c *converter) insert(n *my.InsertStmt) ast.Statement {
	c.refuseIf(len(n.PartitionNames) > 0, c.start, "PARTITION")
	table, _ := c.table(n.Table.TableRefs).(*ast.Table)
	insert := &ast.Insert{Source: c.source, Table: table.Name, Columns: each(n.Columns, c.identifier)}
	switch {
	case n.Select != nil:
		insert.Rows = c.query(n.Select)
	case len(n.Lists) > 1 || len(n.Lists[0]) > 0 || len(n.Columns) > 0:
		rows := each(n.Lists, func(row []my.ExprNode) []ast.Expr { return each(row, c.storedValue) })
		insert.Rows = &ast.Query{Body: &ast.Values{Rows: rows}}
	}
	switch {
	case n.IsReplace:
		insert.OnConflict = &ast.OnConflict{At: c.start, Replace: true}
	case len(n.OnDuplicate) > 0:
		c.refuseIf(n.IgnoreErr, c.start, "IGNORE with ON DUPLICATE KEY UPDATE")
		c.block.upsert = true
		insert.OnConflict = &ast.OnConflict{At: c.start, Set: c.assignments(table, n.OnDuplicate), DuplicateKey: true}
	case n.IgnoreErr:
		insert.OnConflict = &ast.OnConflict{At: c.start}
	}
	return insert
}

func nameOf(table *ast.Table) string { return cmp.Or(table.Alias.Name, table.Name.Name) }

// assignments lets each value read what those before it have assigned, as MySQL does.
func (c *converter) assignments(table *ast.Table, list []*my.Assignment) []ast.Assignment {
	defer func(outer block) { c.block = outer }(c.block)
	assigned := map[string]ast.Expr{}
	c.block.assigned = assigned
	c.block.resolve = func(ref *ast.ColumnRef) ast.Expr {
		value := assigned[ref.Name]
		if value == nil || ref.Table != "" && ref.Table != nameOf(table) {
			return ref
		}
		_, isDefault := value.(*ast.Default)
		c.refuseIf(isDefault, ref.At, "reading a column after setting it to DEFAULT")
		return coerced(ref, func(column *ast.Operand) ast.Expr { return asStored(value, column.Type) })
	}
	return each(list, func(n *my.Assignment) ast.Assignment {
		c.refuseIf(n.Column.Table.L != "" && n.Column.Table.L != nameOf(table), c.mention(n.Column.Name.O), "assigning to the columns of several tables")
		assignment := ast.Assignment{Column: c.identifier(n.Column), Value: c.storedValue(n.Expr)}
		assigned[assignment.Column.Name] = assignment.Value
		return assignment
	})
}

// asStored returns what a column holds once it is given a value of storedValue's.
func asStored(value ast.Expr, column types.Type) ast.Expr {
	if deferred, ok := value.(*ast.ForColumn); ok {
		value = deferred.Choose(column)
	}
	switch {
	case !column.Limited:
		return cast(value, column.Kind)
	case column.Kind == types.Numeric:
		return cast(value, column.Kind, column.Precision, column.Scale)
	}
	return cast(value, column.Kind, column.Precision)
}

// refuseAssigned resolves names in a subquery, which would read a column's old value.
func (c *converter) refuseAssigned(ref *ast.ColumnRef) ast.Expr {
	c.refuseIf(c.block.assigned[ref.Name] != nil, ref.At, "a subquery that names a column set earlier in the statement")
	return ref
}

func (c *converter) update(n *my.UpdateStmt) ast.Statement {
	c.refuseIf(n.IgnoreErr, c.start, "UPDATE IGNORE")
	c.refuseIf(n.Order != nil || n.Limit != nil, c.start, "ORDER BY or LIMIT in UPDATE")
	items, conditions := innerJoined(c.table(n.TableRefs.TableRefs))
	table, others := c.written(items, n.List[0].Column.Table.L)
	return &ast.Update{Source: c.source, With: c.with(n.With), Table: *table, From: others,
		Where: conjunction(append(conditions, c.condition(n.Where))...), Set: c.assignments(table, n.List)}
}

func (c *converter) delete(n *my.DeleteStmt) ast.Statement {
	c.refuseIf(n.IgnoreErr, c.start, "DELETE IGNORE")
	c.refuseIf(n.Order != nil || n.Limit != nil, c.start, "ORDER BY or LIMIT in DELETE")
	name := ""
	if n.IsMultiTable {
		c.refuseIf(len(n.Tables.Tables) > 1, c.start, "DELETE from several tables")
		name = n.Tables.Tables[0].Name.L
	}
	from, where := c.table(n.TableRefs.TableRefs), c.condition(n.Where)
	// The first table of a chain of joins is read by the rest as an outer query's would be.
	if join, place := firstJoin(from); join != nil && nameOf(place) == name {
		join.Left = &ast.Subquery{Query: &ast.Query{Body: &ast.Select{}}, Alias: ast.Alias{Name: "deleted row"}}
		exists := &ast.Exists{Query: &ast.Query{Body: &ast.Select{From: []ast.TableExpr{from}, Where: where}}}
		return &ast.Delete{Source: c.source, With: c.with(n.With), Table: *place, Where: exists}
	}
	items, conditions := innerJoined(from)
	table, others := c.written(items, name)
	return &ast.Delete{Source: c.source, With: c.with(n.With), Table: *table, Using: others, Where: conjunction(append(conditions, where)...)}
}

// firstJoin returns the innermost of a chain of inner and left joins with ON,
// and its first table. It returns nil unless there is a left join among them.
func firstJoin(item ast.TableExpr) (*ast.Join, *ast.Table) {
	for outer := false; ; {
		join, ok := item.(*ast.Join)
		if !ok || join.Kind == ast.RightJoin || join.Natural || join.Using != nil {
			return nil, nil
		}
		outer = outer || join.Kind == ast.LeftJoin
		if table, ok := join.Left.(*ast.Table); ok && outer {
			return join, table
		}
		item = join.Left
	}
}

// innerJoined takes inner joins apart into their items and conditions.
func innerJoined(item ast.TableExpr) (items []ast.TableExpr, conditions []ast.Expr) {
	join, ok := item.(*ast.Join)
	if !ok || join.Kind != ast.InnerJoin || join.Natural || join.Using != nil {
		return []ast.TableExpr{item}, nil
	}
	items, conditions = innerJoined(join.Left)
	right, within := innerJoined(join.Right)
	return append(items, right...), append(append(conditions, within...), join.On)
}

// written separates the table with a name, or with none the first, from the other items.
func (c *converter) written(items []ast.TableExpr, name string) (*ast.Table, []ast.TableExpr) {
	for i, item := range items {
		if table, ok := item.(*ast.Table); ok && (name == "" || nameOf(table) == name) {
			return table, slices.Concat(items[:i], items[i+1:])
		}
	}
	c.refuseIf(slices.ContainsFunc(items, func(item ast.TableExpr) bool { _, ok := item.(*ast.Join); return ok }), c.start,
		"writing a table within an outer, NATURAL or USING join")
	c.fail(c.mention(name), sqlerr.New(sqlerr.UndefinedTable, `the statement has no table "%s" to write`, name))
	return &ast.Table{}, nil
}
