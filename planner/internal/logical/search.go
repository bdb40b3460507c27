package logical

import (
	"slices"

	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/functions/distance"
	"github.com/freshet-db/freshet/sql/types"
)

// Ranking makes a Scan a plan.Search of its index. The last rule sets it, and only lowering reads it.
type Ranking struct {
	Query, Offset, Limit *Expr
	Conditions           []*Expr
	OnlyMatches          bool
}

// Corpus is a BM25 index that a query scores by, with the function that does.
type Corpus struct {
	Index    *catalog.Object
	Function *functions.Function
}

// NearestJoin gives the columns of both inputs.
type NearestJoin struct {
	Left, Right             Node
	Keys                    []JoinKey
	Conditions              []*Expr
	Metric                  distance.Metric
	LeftVector, RightVector ColumnID
	Ties                    []SortKey
	Limit                   int64
}

// Output implements Node.
func (n *NearestJoin) Output() []ColumnID { return slices.Concat(n.Left.Output(), n.Right.Output()) }

// Inputs implements Node.
func (n *NearestJoin) Inputs() []*Node { return []*Node{&n.Left, &n.Right} }

// Distance returns what e measures between two vectors, and nothing if it is anything else.
func (e *Expr) Distance() distance.Metric {
	if e.Op != OpCall || len(e.Args) != 2 || !slices.Equal(e.Function.Args, []types.Kind{types.Embedding, types.Embedding}) {
		return ""
	}
	return distance.MetricOf(e.Function.Name)
}

// isSafeDistance reports whether e is a distance between vectors that are declared to have one length.
func (e *Expr) isSafeDistance() bool {
	return e.Distance() != "" && e.Args[0].Bare().Type.Limited && e.Args[0].Bare().Type == e.Args[1].Bare().Type
}
