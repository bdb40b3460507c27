package postgres

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (c *converter) createFunction(s *pg.CreateFunctionStmt, source ast.Source) ast.Statement {
	c.refuseIf(s.IsProcedure, nowhere, "CREATE PROCEDURE")
	f := &ast.CreateFunction{Create: ast.Create{Source: source, Name: c.dottedName(s.Funcname)}, OrReplace: s.Replace}
	for _, node := range s.Parameters {
		c.functionParameter(f, node.GetFunctionParameter())
	}
	if s.ReturnType == nil {
		c.invalidFunction("function result type must be specified")
		return nil
	}
	if f.SetOf, s.ReturnType.Setof = s.ReturnType.Setof, false; f.Table == nil {
		f.Returns = c.typeName(s.ReturnType)
	}
	switch language, text, settings := c.functionOptions(f, s.Options); {
	case language == "http":
		c.service(f, text, settings)
	case settings != nil:
		c.refuse(settings[0].Location, "the function option SET")
	case language != "" && language != "sql":
		c.refuse(nowhere, "LANGUAGE "+language)
	case text != nil && s.SqlBody != nil:
		c.invalidFunction("duplicate function body specified")
	case s.SqlBody != nil:
		if f.Body, f.Form = c.standardBody(s.SqlBody), ast.AtomicBody; s.SqlBody.GetReturnStmt() != nil {
			f.Form = ast.ReturnBody
		}
	case language == "":
		c.invalidFunction("no language specified")
	case text == nil:
		c.invalidFunction("no function body specified")
	default:
		f.Body, f.Quoted = c.quotedBody(*text, source), *text
	}
	return f
}

func (c *converter) invalidFunction(message string) {
	c.fail(nowhere, sqlerr.New(sqlerr.InvalidFunctionDefinition, "%s", message))
}

func (c *converter) functionParameter(f *ast.CreateFunction, p *pg.FunctionParameter) {
	parameter := ast.ColumnDefinition{Identifier: ast.Identifier{Name: p.Name}, Type: c.typeName(p.ArgType), Default: c.expr(p.Defexpr)}
	switch p.Mode {
	case pg.FunctionParameterMode_FUNC_PARAM_IN, pg.FunctionParameterMode_FUNC_PARAM_DEFAULT:
		f.Parameters = append(f.Parameters, parameter)
	case pg.FunctionParameterMode_FUNC_PARAM_TABLE:
		f.Table = append(f.Table, parameter)
	default:
		c.refuse(p.ArgType.Location, "an OUT, INOUT or VARIADIC parameter")
	}
}

func (c *converter) functionOptions(f *ast.CreateFunction, options []*pg.Node) (language string, body *string, settings []*pg.DefElem) {
	for _, node := range options {
		switch option := node.GetDefElem(); option.Defname {
		case "language":
			language = strings.ToLower(stringOf(option.Arg))
		case "as":
			body = new(stringOf(option.Arg.GetList().Items[0]))
		case "set":
			settings = append(settings, option)
		case "strict":
			f.Strict = option.Arg.GetBoolean().GetBoolval()
		case "volatility":
			// This and the next permit shortcuts. An inlined body is judged by what it calls.
			f.Volatility = stringOf(option.Arg)
		case "parallel":
			f.Parallel = stringOf(option.Arg)
		case "security":
			c.refuseIf(option.Arg.GetBoolean().GetBoolval(), option.Location, "SECURITY DEFINER")
		default:
			c.refuse(option.Location, "the function option "+strings.ToUpper(option.Defname))
		}
	}
	return language, body, settings
}

const otherBody = "a function body that is not one query"

// standardBody converts RETURN or BEGIN ATOMIC.
func (c *converter) standardBody(body *pg.Node) *ast.Query {
	if returned := body.GetReturnStmt(); returned != nil {
		return &ast.Query{Body: &ast.Select{Targets: []ast.Target{{Expr: c.expr(returned.Returnval)}}}}
	}
	statements := body.GetList().GetItems()[0].GetList().GetItems()
	if len(statements) != 1 || statements[0].GetSelectStmt() == nil {
		c.refuse(nowhere, otherBody)
		return nil
	}
	return c.query(statements[0].GetSelectStmt())
}

func (c *converter) quotedBody(text string, source ast.Source) *ast.Query {
	// Padding gives the body's positions their places in the whole text.
	statements, err := Parse(strings.Repeat(" ", c.start-1+max(strings.Index(source.SQL, text), 0)) + text)
	if err != nil {
		c.fail(nowhere, sqlerr.From(err))
		return nil
	}
	if len(statements) == 1 {
		if read, ok := statements[0].(*ast.Read); ok {
			return read.Query
		}
	}
	c.refuse(nowhere, otherBody)
	return nil
}
