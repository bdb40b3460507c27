package pgcatalog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
)

// This file writes definitions as the pg_get functions give them.

// nodeTreeForm is all that a pg_node_tree holds: the object whose definition it stands for.
const nodeTreeForm = "{DEFINITION :oid %d}"

func nodeTree(o *catalog.Object) string { return fmt.Sprintf(nodeTreeForm, OID(o.ID)) }

var quote = functions.QuoteIdentifier

func quoteAll(names []string) string {
	for i, name := range names {
		names[i] = quote(name)
	}
	return strings.Join(names, ", ")
}

func (s system) viewDefinition(view *catalog.Object, pretty bool) (string, error) {
	query, err := s.describer(pretty).View(view)
	return query + ";", err
}

// expression is pg_get_expr.
func (s system) expression(tree string, pretty bool) (any, error) {
	var oid uint32
	_, _ = fmt.Sscanf(tree, nodeTreeForm, &oid) // Any other text leaves an id that nothing has.
	var parts []string
	switch o := s.object(oid, catalog.Default, catalog.Generation, catalog.Constraint, catalog.Index, catalog.Function); {
	case o == nil:
		return nil, nil
	case o.Kind == catalog.Index:
		for i, part := range planner.IndexParts(s.Catalog, o) {
			if part.Ordinal < 0 {
				parts = append(parts, must(s.describer(pretty).IndexKey(o, i)))
			}
		}
	case o.Kind == catalog.Function:
		for i, parameter := range planner.FunctionOf(o).Syntax.Parameters {
			if parameter.Default != nil {
				parts = append(parts, must(s.describer(pretty).ParameterDefault(o, i)))
			}
		}
	default:
		return s.partExpression(o, pretty)
	}
	return strings.Join(parts, ", "), nil
}

// partExpression writes a CHECK, a default or the expression of a generated column.
func (s system) partExpression(part *catalog.Object, pretty bool) (string, error) {
	if part.Counter != 0 {
		return "nextval('" + strings.ReplaceAll(s.Name(s.ByID(part.Counter)), "'", "''") + "'::regclass)", nil
	}
	return s.describer(pretty).Expression(part)
}

func (s system) indexKey(index relation, i int, pretty bool) (string, error) {
	if index.isKey {
		return quote(index.Columns[index.Key[i]].Name), nil
	}
	return s.describer(pretty).IndexKey(index.Object, i)
}

func (s system) indexDefinition(index relation, pretty bool) (string, error) {
	var keys []string
	for i := range s.indexParts(index) {
		key, err := s.indexKey(index, i, pretty)
		if err != nil {
			return "", err
		}
		order := orderOf(index, i)
		if key += pick(order.Descending, " DESC", ""); order.NullsFirst != order.Descending {
			key += pick(order.NullsFirst, " NULLS FIRST", " NULLS LAST")
		}
		keys = append(keys, strings.TrimSpace(key+" "+searchOf(index).Class))
	}
	on := s.indexed(index)
	return fmt.Sprintf("CREATE %sINDEX %s ON %s USING %s (%s)%s", pick(index.isKey || index.Unique, "UNIQUE ", ""), quote(index.name),
		pick(pretty, s.Name(on), catalog.Qualified(on.Schema, on.Name)), cmp.Or(searchOf(index).Method, "btree"), strings.Join(keys, ", "), withOptions(index)), nil
}

func (s system) constraintDefinition(c constraint, pretty bool) (text string, err error) {
	if c.kind == ast.Check {
		text, err = s.partExpression(c.Object, pretty)
	} else {
		text = quoteAll(c.table.ColumnNames(c.columns))
	}
	text = string(c.kind) + " (" + text + ")"
	if to := c.References; c.kind == ast.ForeignKey {
		table := s.ByID(to.Table)
		text += " REFERENCES " + s.Name(table) + "(" + quoteAll(table.ColumnNames(to.Columns)) + ")" + pick(to.MatchFull, " MATCH FULL", "") +
			pick(to.OnUpdate == ast.NoAction, "", " ON UPDATE "+string(to.OnUpdate)) + pick(to.OnDelete == ast.NoAction, "", " ON DELETE "+string(to.OnDelete)) +
			pick(to.Deferred, " DEFERRABLE INITIALLY DEFERRED", "")
	}
	return text + pick(c.NotValid, " NOT VALID", ""), err
}
