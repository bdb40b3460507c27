package planner

import (
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// createExtension changes nothing, since the one extension is built in. Scripts
// expect a new database to lack it, so it succeeds without IF NOT EXISTS too.
func (d *definer) createExtension(s *ast.CreateExtension) {
	d.Tag = "CREATE EXTENSION"
	if d.requireExtension(s.Name.Name); s.Name.Schema != "" && s.Name.Schema != catalog.PublicSchema {
		d.Fail(0, sqlerr.Unsupported("an extension outside schema public").WithHint("Leave SCHEMA out: the extension is found on any search path."))
	}
}

func (d *definer) requireExtension(name string) {
	if name != catalog.VectorExtension {
		d.Fail(0, sqlerr.New(sqlerr.FeatureNotSupported, `extension "%s" is not available`, name).
			WithHint(`Freshet loads no extensions. It has "%s" built in.`, catalog.VectorExtension))
	}
}
