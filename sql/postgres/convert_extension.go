package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
)

func (c *converter) createExtension(s *pg.CreateExtensionStmt, source ast.Source) ast.Statement {
	extension := &ast.CreateExtension{Create: ast.Create{Source: source, Name: ast.Name{Name: s.Extname}, IfNotExists: s.IfNotExists}}
	for _, node := range s.Options {
		if option := node.GetDefElem(); option.Defname == "schema" {
			extension.Name.Schema = stringOf(option.Arg)
		}
	}
	return extension
}
