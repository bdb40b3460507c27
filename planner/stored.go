package planner

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/stored"
	"github.com/freshet-db/freshet/sql/catalog"
)

// EncodePlan returns the plan of a view or sink, or the key of an index, as JSON
// that every later version reads. Either argument may be nil. Plans of the same
// structure give the same bytes.
func EncodePlan(root plan.Node, exprs []plan.Expr) ([]byte, error) { return stored.Encode(root, exprs) }

// DecodePlan is the inverse of EncodePlan. The plan shares nodes as the original
// did, and has the functions that planning gives, pointer for pointer. The catalog
// is asked only for supplied functions. An error is a *sqlerr.Error: UndefinedFunction
// or InvalidFunctionDefinition for a function that is gone or has changed,
// FeatureNotSupported for the rest of what a later version wrote, and else DataCorrupted.
func DecodePlan(cat *catalog.Catalog, encoded []byte) (plan.Node, []plan.Expr, error) {
	return stored.Decode(encoded, cat.SuppliedNamed)
}
