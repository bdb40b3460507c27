package planner

import (
	"cmp"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// ParameterTypes resolves the types that PREPARE names.
func ParameterTypes(cat *catalog.Catalog, options Options, names []ast.TypeName) ([]types.Type, error) {
	p := newPlanner(cat, options)
	resolved := make([]types.Type, len(names))
	for i, name := range names {
		if name.Name != "unknown" {
			resolved[i] = p.Type(name).Plain()
		}
	}
	return resolved, p.Err()
}

// Arguments plans those of EXECUTE, one for each wanted type, and returns the
// types of the parameters that they have themselves.
func Arguments(cat *catalog.Catalog, options Options, arguments []ast.Expr, wanted []types.Type) ([]plan.Expr, []types.Type, error) {
	p := newPlanner(cat, options)
	bound := p.Arguments(arguments, wanted)
	planned := make([]plan.Expr, len(bound))
	for i, e := range bound {
		planned[i] = p.scalar(e)
	}
	return planned, p.Parameters(), cmp.Or(p.Err(), p.lowerer.Err)
}
