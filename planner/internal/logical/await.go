package logical

import (
	"slices"

	"github.com/freshet-db/freshet/sql/catalog"
)

// Await adds to its input the column Result, which Function gives for the column Request.
type Await struct {
	Input           Node
	Function        *catalog.Object
	Request, Result ColumnID
}

// Output implements Node.
func (n *Await) Output() []ColumnID { return append(slices.Clip(n.Input.Output()), n.Result) }

// Inputs implements Node.
func (n *Await) Inputs() []*Node { return []*Node{&n.Input} }

// IsAwaited reports whether e is a call that an Await will make.
func (e *Expr) IsAwaited() bool { return e.Op == OpSubquery && e.Subquery.Kind == Awaited }
