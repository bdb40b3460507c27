package bind

import (
	"strings"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// checkSignature finishes the definition of a function in LANGUAGE http. Its results are stored, and so keep their modifier.
func (b *Binder) checkSignature(f *FunctionDefinition) {
	f.Result[0].Type = b.Type(f.Syntax.Returns)
	for _, t := range append([]types.Type{f.Result[0].Type}, f.Parameters...) {
		if t.Contains(func(part types.Type) bool {
			return part.Kind == types.Enum || part.Kind == types.Row || part.IsReference()
		}) {
			b.Fail(0, sqlerr.Unsupported("type %s in a function in LANGUAGE http", t).WithHint("Use text or jsonb, and convert it in an SQL function."))
		}
	}
}

// serviceCall binds a call of such a function. A view waits for its result as for a subquery's, and a statement makes it.
func (b *Binder) serviceCall(function *catalog.Object, args []*logical.Expr) *logical.Expr {
	f, write := FunctionOf(function), functions.Request
	// A model has no use for NULL.
	if f.Syntax.Strict || strings.HasPrefix(strings.ToLower(function.Service.Options["api"]), "openai") {
		write = functions.StrictRequest
	}
	// Calls that are written alike must come out Equal.
	call := b.services[function.ID]
	if call == nil {
		if call = b.newServiceCall(function, f.Result[0].Type); b.services == nil {
			b.services = map[catalog.ID]*logical.Expr{}
		}
		b.services[function.ID] = call
	}
	return call.WithArgs([]*logical.Expr{{Op: logical.OpCall, Type: types.Of(types.Text), Function: write, Args: args}})
}

func (b *Binder) newServiceCall(function *catalog.Object, result types.Type) *logical.Expr {
	if b.Plan.Maintained {
		return &logical.Expr{Op: logical.OpSubquery, Type: result, Subquery: &logical.Subquery{Kind: logical.Awaited, Root: logical.OneRow(), Function: function}}
	}
	return &logical.Expr{Op: logical.OpCall, Type: result, Function: &functions.Function{
		Name: function.Name, Args: []types.Kind{types.Text}, Result: result.Kind, Volatility: functions.PerStatement,
		Kernel: func(c *functions.Call) {
			if c.Env.Services != nil {
				c.Env.Services.Answer(uint32(function.ID), c)
				return
			}
			for _, row := range c.Rows {
				c.Fail(row, sqlerr.Unsupported("a call of function %s outside a statement or a view", function.Name))
			}
		},
	}}
}
