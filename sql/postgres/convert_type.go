package postgres

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (c *converter) cast(cast *pg.TypeCast) ast.Expr {
	result := &ast.Cast{At: c.at(cast.Location), Arg: c.expr(cast.Arg), Type: c.typeName(cast.TypeName)}
	if cast.Location < 0 {
		result.At = result.Type.At
	}
	return result
}

func (c *converter) typeName(name *pg.TypeName) ast.TypeName {
	c.refuseIf(name.Setof, name.Location, "SETOF")
	c.refuseIf(name.PctType, name.Location, "%TYPE")
	modifiers := each(name.Typmods, func(node *pg.Node) int32 {
		number := node.GetAConst().GetIval()
		if number == nil {
			c.fail(name.Location, sqlerr.New(sqlerr.SyntaxError, "type modifiers must be integer constants"))
		}
		return number.GetIval()
	})
	schema, last := c.qualified(name.Names, name.Location)
	if schema == "pg_catalog" {
		schema = ""
	}
	// PostgreSQL documents that the sizes in int[3][3] mean nothing.
	result := ast.TypeName{At: c.at(name.Location), Schema: schema, Name: last, Modifiers: modifiers, Array: len(name.ArrayBounds) > 0}
	if last == "interval" && len(modifiers) > 0 {
		// The grammar gives an interval's fields in its first modifier.
		result.Fields, result.Modifiers = modifiers[0], modifiers[1:]
	}
	return result
}

// tryCast turns a call of try_cast(x, 'type') into a cast, and returns any other as it is.
func (c *converter) tryCast(e ast.Expr) ast.Expr {
	call, _ := e.(*ast.Call)
	if call == nil || call.Name != "try_cast" || call.Schema != "" && call.Schema != "pg_catalog" {
		return e
	}
	plain := !call.Variadic && !call.Distinct && call.OrderBy == nil && call.Filter == nil && call.Over == nil
	if plain && len(call.Args) == 2 {
		if name, ok := call.Args[1].(*ast.Literal); ok && name.Kind == ast.StringLiteral && len(name.Text) <= longestTypeName {
			if parsed := parseTypeName(name.Text); parsed != nil {
				inner := converter{base: name.Position() - len(typeNamePrefix), start: name.Position()}
				cast := &ast.Cast{At: call.At, Arg: call.Args[0], Type: inner.typeName(parsed), Try: true}
				c.err = cmp.Or(c.err, inner.err)
				return cast
			}
		}
	}
	c.fail(nowhere, sqlerr.New(sqlerr.SyntaxError, "try_cast takes a value and the name of a type in quotes").
		WithHint("Write it as in try_cast(price, 'numeric(10,2)').").At(call.Position()))
	return nil
}

// ParseType reads the name of one type, as it is given to regtype.
func ParseType(text string) (ast.TypeName, error) {
	var parsed *pg.TypeName
	if len(text) <= longestTypeName {
		parsed = parseTypeName(text)
	}
	if parsed == nil {
		return ast.TypeName{}, sqlerr.New(sqlerr.SyntaxError, `invalid type name "%s"`, text)
	}
	var c converter
	name := c.typeName(parsed)
	if c.err != nil {
		c.err.Position = 0
		return name, c.err
	}
	return name, nil
}

// longestTypeName bounds how deeply the grammar can be made to nest.
const longestTypeName = 200

// typeNamePrefix starts a statement that goes on with a list of types.
const typeNamePrefix = "PREPARE p ("

// parseTypeName returns nil unless text is the name of one type.
func parseTypeName(text string) *pg.TypeName {
	const suffix = "\n) AS SELECT"
	tree, err := pg.Parse(typeNamePrefix + text + suffix)
	if err != nil || len(tree.Stmts) != 1 {
		return nil
	}
	prepare := tree.Stmts[0].Stmt.GetPrepareStmt()
	if query := prepare.GetQuery().GetSelectStmt(); len(prepare.GetArgtypes()) != 1 || query == nil || len(query.TargetList) > 0 {
		return nil
	}
	return prepare.Argtypes[0].GetTypeName()
}
