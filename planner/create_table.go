package planner

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// create returns what the CREATE statements share, once the definition is bound.
func (p *planner) create(s ast.Create, kind catalog.Kind, columns []types.Column) Create {
	switch schema := s.Name.Schema; schema {
	case "", catalog.PublicSchema:
	case catalog.SystemSchema, "pg_catalog":
		p.Fail(s.Name.Position, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for schema %s", schema).
			WithHint("Objects are created in schema public."))
	default:
		p.Failf(s.Name.Position, sqlerr.InvalidSchemaName, `schema "%s" does not exist`, schema)
	}
	const maxColumns = 1600
	if len(columns) > maxColumns {
		p.Failf(0, sqlerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[column.Name] {
			p.Failf(0, sqlerr.DuplicateColumn, `column "%s" specified more than once`, column.Name)
		}
		seen[column.Name] = true
	}
	return Create{IfNotExists: s.IfNotExists, Object: &catalog.Object{
		Kind: kind, Schema: catalog.PublicSchema, Name: s.Name.Name, SQL: s.SQL,
		Zone: p.options.Zone, DependsOn: p.Named(), Columns: columns,
	}}
}

// shaped returns a table or source with its declared columns and key, and the
// DEFAULT of each column or nil.
func (p *planner) shaped(s ast.Create, kind catalog.Kind, shape ast.Shape) (Create, []*logical.Expr) {
	p.Define(kind.WithArticle())
	var columns []types.Column
	defaults := make([]*logical.Expr, len(shape.Columns))
	for i, definition := range shape.Columns {
		columns = append(columns, types.Column{Name: definition.Name, Type: p.Type(definition.Type), NotNull: definition.NotNull})
		if definition.Default != nil {
			defaults[i] = p.Default(definition.Default, columns[i])
		}
	}
	create := p.create(s, kind, columns)
	for i, key := range shape.Constraints {
		if i > 0 {
			p.Failf(key.Position(), sqlerr.InvalidTableDefinition, `multiple primary keys for %s "%s" are not allowed`, kind, s.Name.Name)
		}
		p.primaryKey(create.Object, key)
	}
	return create, defaults
}

func (p *planner) primaryKey(object *catalog.Object, key ast.Constraint) {
	if object.KeyName = key.Name; key.Name == "" {
		object.KeyName = derivedName(object.Name, "_pkey")
	}
	for _, name := range key.Columns {
		switch ordinal := ordinalOf(object.Columns, name); {
		case ordinal < 0:
			p.Failf(key.Position(), sqlerr.UndefinedColumn, `column "%s" named in key does not exist`, name)
		case slices.Contains(object.Key, ordinal):
			p.Failf(key.Position(), sqlerr.DuplicateColumn, `column "%s" appears twice in primary key constraint`, name)
		default:
			object.Key, object.Columns[ordinal].NotNull = append(object.Key, ordinal), true
		}
	}
}

func ordinalOf(columns []types.Column, name string) int {
	return slices.IndexFunc(columns, func(column types.Column) bool { return column.Name == name })
}

// derivedName joins a stem and a suffix into a name that the parser will not cut short.
func derivedName(stem, suffix string) string {
	const maxName = 63
	return strings.ToValidUTF8(stem[:min(len(stem), maxName-len(suffix))], "") + suffix
}

func (p *planner) createTable(s *ast.CreateTable) Statement {
	create, defaults := p.shaped(s.Create, catalog.Table, s.Shape)
	create.Object.Bound = &bind.TableDefinition{Defaults: defaults}
	return &CreateTable{create}
}
