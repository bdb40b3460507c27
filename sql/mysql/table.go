package mysql

import (
	"cmp"
	"slices"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/format"
	code "github.com/pingcap/tidb/pkg/parser/mysql"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// spelled returns a node as SQL, to name it in a refusal.
func spelled(node interface {
	Restore(*format.RestoreCtx) error
}) string {
	var text strings.Builder
	if node.Restore(format.NewRestoreCtx(format.RestoreKeyWordUppercase|format.RestoreStringSingleQuotes, &text)) != nil {
		return "this clause"
	}
	return text.String()
}

// storageOptions say how MySQL keeps a table on disk, or how it encodes and
// compares text, which docs/mysql.md lists as having no effect.
var storageOptions = []my.TableOptionType{
	my.TableOptionCharset, my.TableOptionCollate, my.TableOptionRowFormat, my.TableOptionKeyBlockSize, my.TableOptionCompression,
	my.TableOptionAvgRowLength, my.TableOptionMaxRows, my.TableOptionMinRows, my.TableOptionPackKeys, my.TableOptionCheckSum,
	my.TableOptionDelayKeyWrite, my.TableOptionStatsPersistent, my.TableOptionStatsAutoRecalc, my.TableOptionStatsSamplePages,
	my.TableOptionTablespace,
}

var storingEngines = []string{"innodb", "myisam", "memory", "aria", "archive", "csv"}

func (c *converter) createTable(n *my.CreateTableStmt) ast.Statement {
	c.refuseIf(n.TemporaryKeyword != my.TemporaryNone, c.start, "TEMPORARY")
	c.refuseIf(n.ReferTable != nil, c.start, "CREATE TABLE … LIKE")
	c.refuseIf(len(n.SplitIndex) > 0, c.start, "SPLIT")
	table := &ast.CreateTable{Create: ast.Create{Source: c.source, Name: c.name(n.Table), IfNotExists: n.IfNotExists}}
	for _, column := range n.Cols {
		c.addColumn(&table.Shape, column, tableRules(n.Options))
	}
	for _, constraint := range n.Constraints {
		switch {
		case constraint.Tp == my.ConstraintFulltext:
			c.warnOfFulltext()
		case changesNothing(constraint):
		case isIndex(constraint):
			table.Indexes = append(table.Indexes, *c.index(table.Name, constraint))
		default:
			table.Constraints = append(table.Constraints, c.constraint(table.Name, constraint))
		}
	}
	for _, option := range n.Options {
		c.tableOption(table, option)
	}
	if n.Select == nil {
		return table
	}
	c.refuseIf(len(n.Cols)+len(n.Constraints) > 0 || table.Comment != "", c.start, "CREATE TABLE … SELECT with columns, keys or a comment")
	c.refuseIf(n.OnDuplicate != my.OnDuplicateKeyHandlingError, c.start, "IGNORE or REPLACE in CREATE TABLE")
	return &ast.CreateTableAs{Create: table.Create, Query: c.query(n.Select)}
}

func (c *converter) tableOption(table *ast.CreateTable, option *my.TableOption) {
	switch option.Tp {
	case my.TableOptionComment:
		table.Comment = option.StrValue
	case my.TableOptionAutoIncrement:
		for _, column := range table.Columns {
			if column.Identity != nil {
				column.Identity.Options.Start = new(int64(min(max(option.UintValue, 1), 1<<63-1)))
			}
		}
	case my.TableOptionEngine:
		c.refuseIf(!slices.Contains(storingEngines, strings.ToLower(option.StrValue)), c.mention("ENGINE"), "ENGINE = "+option.StrValue)
	default:
		if !slices.Contains(storageOptions, option.Tp) {
			c.refuse(c.start, spelled(option))
		}
	}
}

// addColumn adds a column and the constraints that are written on it.
func (c *converter) addColumn(shape *ast.Shape, n *my.ColumnDef, table textRules) {
	column := ast.ColumnDefinition{Identifier: c.identifier(n.Name)}
	at := column.At
	column.Type = c.typeName(at, n.Tp)
	constrain := func(k ast.Constraint) {
		k.At, k.LocalName = at, true
		shape.Constraints = append(shape.Constraints, k)
	}
	for _, option := range n.Options {
		switch option.Tp {
		case my.ColumnOptionNotNull, my.ColumnOptionNull:
			column.NotNull = option.Tp == my.ColumnOptionNotNull
		case my.ColumnOptionDefaultValue:
			column.Default = c.defaultValue(option.Expr, column.Type)
		case my.ColumnOptionAutoIncrement:
			column.Identity = &ast.Identity{Kind: ast.AutoIncrement}
		case my.ColumnOptionComment:
			column.Comment = option.Expr.(my.ValueExpr).GetString()
		case my.ColumnOptionPrimaryKey:
			constrain(ast.Constraint{Kind: ast.PrimaryKey, Columns: []string{column.Name}})
		case my.ColumnOptionUniqKey:
			constrain(ast.Constraint{Kind: ast.Unique, Columns: []string{column.Name}})
		case my.ColumnOptionReference:
			constrain(ast.Constraint{Kind: ast.ForeignKey, Columns: []string{column.Name}, References: c.references(option.Refer)})
		case my.ColumnOptionCheck:
			if name := (ast.Identifier{Name: strings.ToLower(option.ConstraintName)}); option.Enforced {
				constrain(ast.Constraint{Identifier: name, Kind: ast.Check, Condition: c.condition(option.Expr)})
			}
		case my.ColumnOptionCollate:
		case my.ColumnOptionGenerated:
			column.Generated = cmp.Or(c.defaultValue(option.Expr, column.Type), null())
		case my.ColumnOptionOnUpdate:
			column.OnUpdate = c.defaultValue(option.Expr, column.Type)
		default:
			c.refuse(at, spelled(option))
		}
	}
	if condition := domain(&ast.ColumnRef{At: at, Name: column.Name}, n.Tp); condition != nil {
		constrain(ast.Constraint{Kind: ast.Check, Condition: condition})
	}
	c.warnOfColumn(at, n, table)
	if column.Generated != nil && (column.Default != nil || column.Identity != nil || column.OnUpdate != nil) {
		c.fail(at, sqlerr.New(sqlerr.InvalidTableDefinition, `generated column "%s" cannot have DEFAULT, AUTO_INCREMENT or ON UPDATE`, column.Name))
	}
	if column.OnUpdate != nil && n.Tp.GetType() != code.TypeDatetime && n.Tp.GetType() != code.TypeTimestamp {
		c.fail(at, sqlerr.New(sqlerr.InvalidTableDefinition, `column "%s" has ON UPDATE, but is not a DATETIME or TIMESTAMP`, column.Name))
	}
	shape.Columns = append(shape.Columns, column)
}

// defaultValue returns nil for DEFAULT NULL.
func (c *converter) defaultValue(node my.ExprNode, name ast.TypeName) ast.Expr {
	e := c.storedValue(node)
	kind, _ := types.KindByName(name.Name)
	if f, ok := node.(*my.FuncCallExpr); ok && kind == types.TimestampTZ && cmp.Or(synonyms[f.FnName.L], f.FnName.L) == "now" {
		// NOW() is a local time, which is ambiguous in the hour that clocks repeat.
		return byType(c.at(node), func(digits []*ast.Operand) ast.Expr {
			args := each(digits, func(o *ast.Operand) ast.Expr { return o })
			return call("timezone", str("UTC"), toPrecision(utcNow(), args))
		}, each(f.Args, c.value)...)
	}
	if deferred, ok := e.(*ast.ForColumn); ok {
		return deferred.Choose(types.Of(kind))
	}
	return nil
}

// changesNothing holds for a CHECK that is not enforced, and for an index on
// the elements of an array unless it is unique.
func changesNothing(n *my.Constraint) bool {
	return n.Tp == my.ConstraintCheck && !n.Enforced || !isUnique(n) && slices.ContainsFunc(n.Keys, func(part *my.IndexPartSpecification) bool {
		cast, ok := part.Expr.(*my.FuncCastExpr)
		return ok && cast.Tp.IsArray()
	})
}

func isUnique(n *my.Constraint) bool {
	return n.Tp == my.ConstraintUniq || n.Tp == my.ConstraintUniqKey || n.Tp == my.ConstraintUniqIndex
}

// isIndex also holds for a unique key on prefixes or expressions, which a constraint cannot have.
func isIndex(n *my.Constraint) bool {
	return n.Tp == my.ConstraintKey || n.Tp == my.ConstraintIndex ||
		isUnique(n) && slices.ContainsFunc(n.Keys, func(part *my.IndexPartSpecification) bool { return part.Column == nil || part.Length > 0 })
}

func (c *converter) constraint(table ast.Name, n *my.Constraint) ast.Constraint {
	k := ast.Constraint{Identifier: ast.Identifier{At: c.start, Name: strings.ToLower(n.Name)}, LocalName: true}
	c.checkIndexOption(n.Option)
	switch n.Tp {
	case my.ConstraintPrimaryKey:
		k.Kind, k.Name = ast.PrimaryKey, ""
	case my.ConstraintUniq, my.ConstraintUniqKey, my.ConstraintUniqIndex:
		k.Kind, k.Name = ast.Unique, indexName(table, n.Name)
	case my.ConstraintForeignKey:
		k.Kind, k.References = ast.ForeignKey, c.references(n.Refer)
	case my.ConstraintCheck:
		c.refuseIf(!n.Enforced, c.start, "NOT ENFORCED")
		k.Kind, k.Condition = ast.Check, c.condition(n.Expr)
	default:
		c.refuse(c.start, spelled(n))
	}
	k.Columns = each(n.Keys, c.keyColumn)
	return k
}

func (c *converter) keyColumn(part *my.IndexPartSpecification) string {
	if part.Column == nil {
		c.refuse(c.at(part.Expr), "an expression in a primary or foreign key")
		return ""
	}
	c.refuseIf(part.Length > 0, c.mention(part.Column.Name.O), "a primary or foreign key on a prefix of a column")
	return columnName(part.Column)
}

var actions = map[my.ReferOptionType]ast.Action{
	my.ReferOptionRestrict: ast.Restrict, my.ReferOptionCascade: ast.Cascade, my.ReferOptionSetNull: ast.SetNull, my.ReferOptionSetDefault: ast.SetDefault,
}

func (c *converter) references(n *my.ReferenceDef) *ast.References {
	c.refuseIf(n.Match == my.MatchPartial, c.start, "MATCH PARTIAL")
	return &ast.References{Table: c.name(n.Table), Columns: each(n.IndexPartSpecifications, c.keyColumn), MatchFull: n.Match == my.MatchFull,
		OnDelete: actions[n.OnDelete.ReferOpt], OnUpdate: actions[n.OnUpdate.ReferOpt]}
}

// indexName puts the table's name in front, as our indexes share one namespace with tables.
func indexName(table ast.Name, name string) string {
	if name == "" {
		return ""
	}
	return table.Name + "_" + strings.ToLower(name)
}

// index serves equality on whole values, so a direction makes no difference, nor a prefix unless it is unique.
func (c *converter) index(table ast.Name, n *my.Constraint) *ast.CreateIndex {
	c.checkIndexOption(n.Option)
	key := each(n.Keys, func(part *my.IndexPartSpecification) ast.Expr {
		if part.Column == nil {
			return c.value(part.Expr)
		}
		column := &ast.ColumnRef{At: c.mention(part.Column.Name.O), Name: columnName(part.Column)}
		if part.Length > 0 && isUnique(n) {
			return call("substr", column, num(1), num(int64(part.Length)))
		}
		return column
	})
	return &ast.CreateIndex{Create: ast.Create{Source: c.source, Name: ast.Name{Name: indexName(table, n.Name)}, IfNotExists: n.IfNotExists},
		On: table, Key: key, Unique: isUnique(n)}
}

func (c *converter) checkIndexOption(option *my.IndexOption) {
	if option != nil {
		c.refuseIf(option.Condition != nil, c.start, "a partial index")
		c.refuseIf(option.ParserName.L != "", c.start, "WITH PARSER")
	}
}

func (c *converter) createIndex(n *my.CreateIndexStmt) ast.Statement {
	key := &my.Constraint{Name: n.IndexName, IfNotExists: n.IfNotExists, Keys: n.IndexPartSpecifications, Option: n.IndexOption}
	switch n.KeyType {
	case my.IndexKeyTypeNone:
	case my.IndexKeyTypeUnique:
		key.Tp = my.ConstraintUniq
	case my.IndexKeyTypeFulltext:
		c.warnOfFulltext()
		return &ast.Alter{Source: c.source, Kind: "table", Name: c.name(n.Table)}
	default:
		c.refuse(c.start, c.statementName())
	}
	return c.index(c.name(n.Table), key)
}
