package plan

import "github.com/freshet-db/freshet/sql/functions/distance"

// SearchMethod says how an index ranks rows by its one key. It has either a Metric or a Language. Its form in JSON is stored.
type SearchMethod struct {
	// Metric is that of an HNSW graph. Links is how many neighbours a vector is given, and
	// BuildBreadth how many candidates it chooses them from.
	Metric       distance.Metric `json:"metric,omitempty"`
	Links        int             `json:"links,omitempty"`
	BuildBreadth int             `json:"build_breadth,omitempty"`
	// Language, K1 and B are those of BM25.
	Language string  `json:"language,omitempty"`
	K1       float64 `json:"k1,omitempty"`
	B        float64 `json:"b,omitempty"`
}

// Search is a Scan, under Filters, of the rows that an index ranks first for Query. It gives at least Offset
// plus Limit of them if there are so many, and perhaps more, in no order. It serves one-off statements, never views.
type Search struct {
	Schema
	Relation, Index ID
	Columns         []int
	// Query, Offset and Limit read no column. A nil Offset is none, and a nil Limit all.
	Query, Offset, Limit Expr
	Filters              []Expr
	// OnlyMatches says that Filters pass no row whose BM25 score is zero.
	OnlyMatches bool
}

// Scoring gives the rows of its input, whose expressions may ask for scores by a BM25 index.
// It serves one-off statements, at the top of their plans.
type Scoring struct {
	Schema
	Input           Node
	Relation, Index ID
}

// NearestJoin pairs each left row with the Limit right rows whose vectors are nearest to its own, of those
// that have equal keys and pass Filters. Equal distances go by Ties, and then by whole-row order. Its output
// is the columns of both inputs.
type NearestJoin struct {
	Schema
	Left, Right Node
	Keys        []JoinKey
	// Filters number the left columns first, then the right ones, and cannot fail.
	Filters []Expr
	Metric  distance.Metric
	// LeftVector and RightVector are columns of one declared length. A NULL in either is farther than any distance.
	LeftVector, RightVector int
	Ties                    []SortKey
	Limit                   int64
}

// Inputs implements Node.
func (*Search) Inputs() []Node { return nil }

// Inputs implements Node.
func (n *Scoring) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *NearestJoin) Inputs() []Node { return []Node{n.Left, n.Right} }
