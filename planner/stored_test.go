package planner

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// checkStored requires that a plan comes back as it was. DeepEqual holds for two
// functions only if they are one pointer, and equal bytes show equal sharing.
func checkStored(t testing.TB, cat *catalog.Catalog, label string, root plan.Node, exprs []plan.Expr) {
	t.Helper()
	encoded, err := EncodePlan(root, exprs)
	if err != nil {
		t.Fatalf("%.200s: %v", label, err)
	}
	decodedRoot, decodedExprs, err := DecodePlan(cat, encoded)
	if err != nil {
		t.Fatalf("%.200s: %v", label, err)
	}
	again, err := EncodePlan(decodedRoot, decodedExprs)
	if err != nil || !bytes.Equal(again, encoded) || !reflect.DeepEqual(decodedRoot, root) || !reflect.DeepEqual(decodedExprs, exprs) {
		t.Errorf("%.200s comes back changed (%v):\n%.2000s\n%.2000s", label, err, encoded, again)
	}
}

// checkStorable applies checkStored to a query as a view would have it, and to
// whatever a definition builds. It returns the number of plans.
func checkStorable(t testing.TB, w *world, sql string) (plans int) {
	t.Helper()
	planned, err := w.plan("CREATE MATERIALIZED VIEW stored AS SELECT ROW(q.*) FROM ("+sql+"\n) q", Options{})
	if err != nil {
		if planned, err = w.plan(sql, Options{}); err != nil {
			return 0
		}
	}
	definition, ok := planned.Statement.(*Definition)
	if !ok {
		return 0
	}
	for _, build := range definition.Builds {
		switch b := build.(type) {
		case *CreateMaterializedView:
			checkStored(t, w.catalog, sql, b.Plan, nil)
		case *CreateSink:
			checkStored(t, w.catalog, sql, b.Plan, nil)
		case *CreateIndex:
			checkStored(t, w.catalog, sql, nil, b.Key)
		default:
			continue
		}
		plans++
	}
	return plans
}

var twice = functions.Supplied{
	Name: "twice", Args: []types.Type{types.Of(types.Int8)}, Result: types.Of(types.Int8),
	Row: func(args []*types.Vector, out *types.Vector, row int) error {
		out.Words[row] = 2 * args[0].Words[row]
		return nil
	},
}

func suppliedFunctions(s functions.Supplied) []*functions.Function {
	return []*functions.Function{s.Function()}
}
