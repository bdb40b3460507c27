package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
)

// indirection converts a chain of subscripts and field selections.
func (c *converter) indirection(chain *pg.A_Indirection) ast.Expr {
	e := c.expr(chain.Arg)
	if e == nil {
		return nil
	}
	at := ast.At(e.Position())
	// open is the run of subscripts that e ends with, unless it is in parentheses.
	var open *ast.Subscript
	for _, step := range chain.Indirection {
		indices := step.GetAIndices()
		switch {
		case step.GetAStar() != nil:
			e = &ast.Star{At: at, Row: e}
		case indices == nil:
			e, open = &ast.FieldSelection{At: at, Arg: e, Name: stringOf(step)}, nil
		default:
			if open == nil {
				open = &ast.Subscript{At: at, Arg: e}
				e = open
			}
			open.Indexes = append(open.Indexes, ast.Index{Lower: c.expr(indices.Lidx), Upper: c.expr(indices.Uidx), Slice: indices.IsSlice})
		}
	}
	return e
}

// assignedIndexes converts the subscripts after a column in SET.
func (c *converter) assignedIndexes(target *pg.ResTarget) []ast.Index {
	return each(target.Indirection, func(step *pg.Node) ast.Index {
		indices := step.GetAIndices()
		c.refuseIf(indices == nil || indices.IsSlice, target.Location, "assignment to a qualified name, field or slice")
		return ast.Index{Upper: c.expr(indices.GetUidx())}
	})
}
