package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
)

// frame is an enclosing query, as a subquery sees it.
type frame struct {
	// context is where the subquery stands.
	context context
	outer   *frame
	// continued says that outer is more of the same FROM clause.
	continued bool
	// lateral says that the subquery is an item of FROM.
	lateral bool
	// parameters are the values that the subquery takes from the context.
	parameters []logical.Item
	// reads counts the uses of parameters.
	reads int
}

// outerValue returns what stands, inside a subquery, for a value of f's context.
func (b *Binder) outerValue(f *frame, value *logical.Expr, position int) *logical.Expr {
	b.Plan.HasSubqueries = true
	f.reads++
	i := slices.IndexFunc(f.parameters, func(parameter logical.Item) bool { return parameter.Expr.Equal(value) })
	if i < 0 {
		column := logical.Column{Type: value.Type}
		if value.Op == logical.OpColumn {
			column = *b.Plan.Column(value.Column)
		}
		i, f.parameters = len(f.parameters), append(f.parameters, logical.Item{ID: b.Plan.NewColumn(column), Expr: placed(value, position)})
	}
	return &logical.Expr{Op: logical.OpOuter, Type: value.Type, Column: f.parameters[i].ID, Position: position}
}

// parametersOf returns the parameters that a plan reads. It leaves out those
// that only served an aggregate of the enclosing query, or an unread CTE.
func (f *frame) parametersOf(node logical.Node) []logical.Item {
	return slices.DeleteFunc(slices.Clone(f.parameters), func(parameter logical.Item) bool { return !logical.Reading(parameter.ID).In(node) })
}

// outerReads returns how often each enclosing query has been read, from the innermost.
func (b *Binder) outerReads() (reads []int) {
	for f := b.outer; f != nil; f = f.outer {
		reads = append(reads, f.reads)
	}
	return reads
}

// innermostReadSince compares with an earlier result of outerReads, and may return nil.
func (b *Binder) innermostReadSince(reads []int) *frame {
	f := b.outer
	for i := 0; f != nil && f.reads == reads[i]; i++ {
		f = f.outer
	}
	return f
}
