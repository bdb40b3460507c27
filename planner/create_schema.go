package planner

import (
	"cmp"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (d *definer) createSchema(s *ast.CreateSchema) {
	schema := &catalog.Object{Kind: catalog.Schema, Name: s.Name.Name}
	if d.requireOnDatabase(catalog.Create); s.Owner != nil {
		if owner := d.role(*s.Owner); owner != nil {
			d.requireMember(owner.ID)
			schema.Name, schema.Owner = cmp.Or(schema.Name, owner.Name), owner.ID
		}
	}
	switch d.Tag = "CREATE SCHEMA"; {
	case strings.HasPrefix(schema.Name, "pg_"):
		d.Fail(0, sqlerr.New(sqlerr.ReservedName, `unacceptable schema name "%s"`, schema.Name).WithDetail(`The prefix "pg_" is reserved for system schemas.`))
	case d.cat().HasSchema(schema.Name) || schema.Name == "information_schema":
		d.failOrSkip(s.IfNotExists, alreadyExists(schema))
	default:
		d.add(schema)
	}
}
