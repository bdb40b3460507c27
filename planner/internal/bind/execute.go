package bind

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Arguments binds those of EXECUTE, one for each wanted type.
func (b *Binder) Arguments(arguments []ast.Expr, wanted []types.Type) (bound []*logical.Expr) {
	for i, argument := range arguments {
		e := b.expr(withoutColumns("EXECUTE parameters"), argument)
		b.refuseSubquery(e, "EXECUTE parameter")
		converted, ok := b.convert(e, wanted[i], functions.Assignment)
		if !ok {
			b.Fail(start(argument), sqlerr.New(sqlerr.DatatypeMismatch, "parameter $%d of type %s cannot be coerced to the expected type %s",
				i+1, e.Type.Plain(), wanted[i].Plain()).WithHint("You will need to rewrite or cast the expression."))
		}
		bound = append(bound, converted)
	}
	return bound
}
