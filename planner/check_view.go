package planner

import (
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// CheckView compares a materialized view with a recomputation.
type CheckView struct{ View *catalog.Object }

func (*CheckView) planned() {}

// Result returns the columns of the differences.
func (c *CheckView) Result() []types.Column {
	return append([]types.Column{{Name: "_diff", Type: types.Of(types.Int8)}}, c.View.Columns...)
}

func (p *planner) checkView(s *ast.CheckView) Statement {
	object := p.Object(s.Name)
	if object == nil {
		return nil
	}
	if object.Kind != catalog.MaterializedView {
		p.Failf(s.Name.Position, sqlerr.WrongObjectType, `"%s" is not a materialized view`, object.Name)
		return nil
	}
	// It takes the privileges that reading the view does.
	p.All(s.Name)
	return &CheckView{View: object}
}
