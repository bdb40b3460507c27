package planner

import (
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (d *definer) createSchema(s *ast.CreateSchema) {
	schema := &catalog.Object{Kind: catalog.Schema, Name: s.Name.Name}
	switch d.Tag = "CREATE SCHEMA"; {
	case strings.HasPrefix(schema.Name, "pg_"):
		d.Fail(0, sqlerr.New(sqlerr.ReservedName, `unacceptable schema name "%s"`, schema.Name).WithDetail(`The prefix "pg_" is reserved for system schemas.`))
	case d.cat().HasSchema(schema.Name) || schema.Name == "information_schema":
		d.failOrSkip(s.IfNotExists, alreadyExists(schema))
	default:
		d.add(schema)
	}
}
