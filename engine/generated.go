package engine

import (
	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// generator returns a projector that computes the generated columns of a table's
// rows. With no expressions, it leaves them as they are.
func generator(table *catalog.Object, row []plan.Expr, env *dataflow.Env) func(*batch.Batch) (out *batch.Batch, failedRow int, err error) {
	if row == nil {
		return func(b *batch.Batch) (*batch.Batch, int, error) { return b, 0, nil }
	}
	return dataflow.Projector(row, types.ColumnTypes(table.Columns), env)
}
