package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/credential"
)

// httpFunction reads CREATE FUNCTION … LANGUAGE http … WITH (options), of which prefix has been read.
// For any other statement it reads nothing, and gives nil.
func (p *tokenParser) httpFunction(prefix string) (statement ast.Statement) {
	first, isHTTP := p.next, false
	for ; !p.done() && (!isHTTP || !p.sees("WITH (")); p.skipGroup() {
		isHTTP = isHTTP || p.sees("LANGUAGE http") || p.sees("LANGUAGE 'http'")
	}
	if p.done() {
		p.next, p.err = first, nil
		return nil
	}
	with := p.next
	options := p.options()
	source, end := ast.Source{SQL: p.maskedText()}, p.next
	p.next = with
	p.delegate(prefix, first, func(c *converter, node *pg.Node) { statement = c.statement(node, source) })
	if f, ok := statement.(*ast.CreateFunction); ok && f.Service != nil {
		f.Service.Options = append(f.Service.Options, options...)
	}
	p.next = end
	return statement
}

// service completes a function in LANGUAGE http, whose body is its address. Settings are options as pg_dump writes them.
func (c *converter) service(f *ast.CreateFunction, address *string, settings []*pg.DefElem) {
	if address == nil {
		c.invalidFunction("a function in LANGUAGE http needs AS and the URL of its service")
		return
	}
	c.refuseIf(f.SetOf, nowhere, "a function in LANGUAGE http that returns a set")
	f.Service, f.Quoted = &ast.Connection{Kind: "http", Address: *address}, credential.ConcealURLs(*address)
	for _, setting := range settings {
		set := setting.Arg.GetVariableSetStmt()
		option := ast.Option{Identifier: ast.Identifier{At: c.at(setting.Location), Name: set.Name}}
		if len(set.Args) == 1 {
			option.Value = set.Args[0].GetAConst().GetSval().GetSval()
		}
		c.refuseIf(option.Value == "" || credential.ConcealOption(option.Name, option.Value) != option.Value, setting.Location, "this option after SET, and not WITH,")
		f.Service.Options = append(f.Service.Options, option)
	}
	if f.Quoted != *address {
		f.SQL = replaceAfter(f.SQL, pg.Token_AS, f.Quoted)
	}
}
