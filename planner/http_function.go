package planner

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// service binds where a function in LANGUAGE http sends its calls.
func (p *planner) service(c *ast.Connection) *catalog.Service {
	p.Define("a function in LANGUAGE http")
	p.requireConnectors("create a function in LANGUAGE http")
	connection := p.connection(*c)
	return &catalog.Service{Address: c.Address, Options: connection.Options, Secrets: connection.Secrets}
}

// results makes a function that has a Service the input in which its results are stored. It is nil for any other.
func results(function *catalog.Object) Build {
	if function.Service == nil {
		return nil
	}
	function.Key, function.Columns = []int{plan.ResultKey}, []types.Column{
		plan.ResultKey:     {Name: "key", Type: types.Of(types.Bytea)},
		plan.ResultValue:   {Name: "value", Type: FunctionOf(function).Result[0].Type},
		plan.ResultFailure: {Name: "failure", Type: types.Of(types.Text)},
	}
	return &CreateTable{Create{function}}
}

// keepsResults reports whether those of a function hold for the one that replaces it.
func (p *planner) keepsResults(old, next *catalog.Object) bool {
	return old.Service != nil && next.Service != nil && FunctionOf(old).Syntax.Strict == FunctionOf(next).Syntax.Strict &&
		p.options.SameAnswers != nil && p.options.SameAnswers(old.Service, next.Service)
}
