package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
)

func (c *converter) call(f *pg.FuncCall) ast.Expr {
	schema, name := c.qualified(f.Funcname, f.Location)
	call := &ast.Call{At: c.at(f.Location), Schema: schema, Name: name, Args: each(f.Args, c.expr), Variadic: f.FuncVariadic,
		Star: f.AggStar, Distinct: f.AggDistinct, OrderBy: each(f.AggOrder, c.sortKey), WithinGroup: f.AggWithinGroup,
		Filter: c.expr(f.AggFilter)}
	if f.Over != nil {
		call.Over = c.window(f.Over)
		if f.Over.Name != "" {
			call.Over.Name, call.Over.Base, call.Over.Whole = "", f.Over.Name, true
		}
	}
	return call
}

// The bits of a window's frame options, in PostgreSQL's grammar.
const (
	frameWritten = 1 << iota
	frameRange
	frameRows
	frameGroups
	_
	startUnboundedPreceding
	_
	_
	endUnboundedFollowing
	startCurrentRow
	endCurrentRow
	startPreceding
	endPreceding
	startFollowing
	endFollowing
	excludeCurrentRow
	excludeGroup
	excludeTies
)

func (c *converter) window(w *pg.WindowDef) *ast.Window {
	window := &ast.Window{At: c.at(w.Location), Name: w.Name, Base: w.Refname,
		PartitionBy: each(w.PartitionClause, c.expr), OrderBy: each(w.OrderClause, c.sortKey)}
	if options := w.FrameOptions; options&frameWritten != 0 {
		start := firstSet(options, startUnboundedPreceding, startPreceding, startCurrentRow, startFollowing)
		end := firstSet(options, 0, endPreceding, endCurrentRow, endFollowing, endUnboundedFollowing)
		window.Frame = &ast.Frame{
			Unit:    ast.FrameUnit(firstSet(options, frameRange, frameRows, frameGroups)),
			Start:   ast.FrameBound{Kind: ast.BoundKind(start), Offset: c.expr(w.StartOffset)},
			End:     ast.FrameBound{Kind: ast.BoundKind(end), Offset: c.expr(w.EndOffset)},
			Exclude: ast.FrameExclusion(firstSet(options, 0, excludeCurrentRow, excludeGroup, excludeTies)),
		}
	}
	return window
}

// firstSet returns the index of the first of bits that options has, or 0.
func firstSet(options int32, bits ...int32) int {
	for i, bit := range bits {
		if options&bit != 0 {
			return i
		}
	}
	return 0
}
