package planner

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/explain"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// keepNames has the next physical plan come with a printer.
func (p *planner) keepNames() { p.lowerer.Layouts = map[plan.Node][]logical.ColumnID{} }

func (p *planner) explain(s *ast.Explain) Statement {
	if _, command := s.Statement.(ast.Command); command {
		p.Fail(0, sqlerr.Unsupported("EXPLAIN of a statement that has no plan"))
		return nil
	}
	if _, reads := s.Statement.(*ast.Read); s.Analyze && !reads {
		p.Fail(0, sqlerr.Unsupported("EXPLAIN ANALYZE of anything but a query or a materialized view").
			WithHint("Nothing was run. Use EXPLAIN for the plan, or EXPLAIN ANALYZE with a SELECT of the same rows."))
		return nil
	}
	p.keepNames()
	statement := p.statement(s.Statement)
	if p.failed() {
		return nil
	}
	if p.printer == nil {
		p.Fail(0, sqlerr.Unsupported("EXPLAIN of a statement that has no plan"))
		return nil
	}
	var headings []string
	switch n := statement.(type) {
	case *Query:
		if n.Limit != nil {
			headings = append(headings, "Limit "+p.printer.Expr(n.Limit, nil))
		}
		if n.Offset != nil {
			headings = append(headings, "Offset "+p.printer.Expr(n.Offset, nil))
		}
		if len(n.Order) > 0 {
			headings = append(headings, "Sort by "+p.printer.Order(n.Order))
		}
	case *Insert:
		headings = append(headings, "Insert into "+n.Table.Name)
	case *Update:
		headings = append(headings, "Update "+n.Table.Name)
	case *Delete:
		headings = append(headings, "Delete from "+n.Table.Name)
	}
	explained := &Explain{Lines: p.printer.Lines(headings...)}
	if s.Analyze {
		explained.Query = statement.(*Query)
	}
	return explained
}

// explainView gives the plan that the view runs, which was printed when it was made.
func (p *planner) explainView(s *ast.ExplainView) Statement {
	object := p.Object(s.Name)
	if object == nil {
		return nil
	}
	view, ok := object.Bound.(*bind.MaterializedDefinition)
	if !ok {
		p.Fail(s.Name.Position, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a materialized view`, object.Name).
			WithHint("Use EXPLAIN with a query that reads it."))
		return nil
	}
	p.Require(object, catalog.Select)
	explained := &Explain{Lines: slices.Clone(view.Explained)}
	if s.Analyze {
		explained.View = object
	}
	return explained
}

// NodesOfLines returns the node that each of the last lines of a plan's EXPLAIN describes, or nil for a line that only labels one.
func NodesOfLines(root plan.Node) []plan.Node { return explain.NodesOfLines(root) }

// Explained returns the plan of a materialized view, and nothing for another object.
func Explained(object *catalog.Object) []string {
	if view, ok := object.Bound.(*bind.MaterializedDefinition); ok {
		return view.Explained
	}
	return nil
}

// RestoreExplained has a materialized view that Replan just returned show the plan that was stored with it.
func RestoreExplained(object *catalog.Object, lines []string) {
	if len(lines) > 0 {
		object.Bound.(*bind.MaterializedDefinition).Explained = lines
	}
}
