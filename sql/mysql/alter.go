package mysql

import (
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
)

func (c *converter) alterTable(n *my.AlterTableStmt) ast.Statement {
	alter := &ast.Alter{Source: c.source, Kind: "table", Name: c.name(n.Table)}
	if len(n.Specs) == 1 && n.Specs[0].Tp == my.AlterTableAddConstraint && isIndex(n.Specs[0].Constraint) {
		return c.index(alter.Name, n.Specs[0].Constraint)
	}
	for _, spec := range n.Specs {
		alter.Changes = append(alter.Changes, c.changes(alter.Name, spec)...)
	}
	if len(alter.Changes)+len(c.caveats) == 0 {
		return c.nothing("ALTER TABLE")
	}
	return alter
}

func (c *converter) changes(table ast.Name, n *my.AlterTableSpec) []ast.Change {
	var change ast.Change
	switch n.Tp {
	case my.AlterTableEnableKeys, my.AlterTableDisableKeys, my.AlterTableAlgorithm, my.AlterTableLock:
		// These say how to do the work, not what comes of it.
		return nil
	case my.AlterTableAddColumns:
		c.refuseIf(n.Position != nil && n.Position.Tp != my.ColumnPositionNone, c.start, "FIRST or AFTER in ADD COLUMN")
		return append(each(n.NewColumns, func(column *my.ColumnDef) ast.Change {
			var shape ast.Shape
			c.addColumn(&shape, column, textRules{})
			return &ast.AddColumn{Column: shape.Columns[0], Constraints: shape.Constraints, IfNotExists: n.IfNotExists}
		}), each(n.NewConstraints, func(k *my.Constraint) ast.Change { return c.addConstraint(table, k) })...)
	case my.AlterTableAddConstraint:
		if n.Constraint.Tp == my.ConstraintFulltext {
			c.warnOfFulltext()
			return nil
		}
		if changesNothing(n.Constraint) {
			return nil
		}
		change = c.addConstraint(table, n.Constraint)
	case my.AlterTableDropColumn:
		change = &ast.DropColumn{Column: columnName(n.OldColumnName), IfExists: n.IfExists}
	case my.AlterTableRenameColumn:
		change = &ast.RenameColumn{Column: columnName(n.OldColumnName), To: columnName(n.NewColumnName)}
	case my.AlterTableRenameTable:
		change = c.rename(n.NewTable)
	case my.AlterTableDropPrimaryKey:
		change = &ast.DropConstraint{}
	case my.AlterTableDropIndex:
		change = dropIndex(table, n.Name, n.IfExists)
	case my.AlterTableDropForeignKey:
		change = &ast.DropConstraint{Constraint: strings.ToLower(n.Name), IfExists: n.IfExists}
	case my.AlterTableDropCheck:
		change = &ast.DropConstraint{Constraint: strings.ToLower(n.Constraint.Name)}
	case my.AlterTableAlterColumn:
		column := n.NewColumns[0]
		alter := &ast.AlterDefault{Column: columnName(column.Name)}
		if len(column.Options) > 0 {
			alter.Default = c.value(column.Options[0].Expr)
		}
		change = alter
	default:
		c.refuse(c.start, "ALTER TABLE … "+spelled(n))
	}
	return []ast.Change{change}
}

func (c *converter) addConstraint(table ast.Name, n *my.Constraint) ast.Change {
	if isIndex(n) {
		return &ast.AddIndex{Index: c.index(table, n)}
	}
	return &ast.AddConstraint{Constraint: c.constraint(table, n)}
}

func dropIndex(table ast.Name, name string, ifExists bool) ast.Change {
	if strings.EqualFold(name, "PRIMARY") {
		return &ast.DropConstraint{}
	}
	return &ast.DropConstraint{Constraint: indexName(table, name), IfExists: ifExists, OrIndex: true}
}

func (c *converter) rename(to *my.TableName) ast.Change {
	c.refuseIf(to.Schema.L != "", c.start, "a new name with a database")
	return &ast.Rename{To: to.Name.L}
}
