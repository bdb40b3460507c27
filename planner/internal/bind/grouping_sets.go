package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// keySets is a list of grouping sets.
type keySets [][]logical.ColumnID

// PostgreSQL's limits.
const (
	maxGroupingSets      = 4096
	maxCubeItems         = 12
	maxGroupingArguments = 31
)

// groupingMask is a call of GROUPING.
type groupingMask struct {
	id   logical.ColumnID
	args []*logical.Expr
}

// setsOfAll returns each way to take one set from every item, as one set.
func (b *Binder) setsOfAll(s *block, items []ast.Expr) keySets {
	sets := keySets{nil}
	for _, item := range items {
		var combined keySets
		for _, other := range b.setsOf(s, item) {
			for i := 0; i < len(sets) && !b.tooManySets(combined, item); i++ {
				combined = append(combined, appendNew(slices.Clone(sets[i]), other...))
			}
		}
		if sets = combined; b.tooManySets(sets, item) {
			return keySets{nil}
		}
	}
	return sets
}

func (b *Binder) tooManySets(sets keySets, item ast.Expr) bool {
	if len(sets) > maxGroupingSets {
		b.Failf(item.Position(), sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
	}
	return len(sets) > maxGroupingSets
}

func (b *Binder) setsOf(s *block, item ast.Expr) (sets keySets) {
	n, ok := item.(*ast.GroupingSet)
	switch {
	case !ok:
		return keySets{{b.groupKey(s, item)}}
	case n.Kind == ast.GroupingList:
		return b.setsOfAll(s, n.Items)
	case n.Kind == ast.Cube && len(n.Items) > maxCubeItems:
		b.Failf(n.Position(), sqlerr.TooManyColumns, "CUBE is limited to %d elements", maxCubeItems)
		return keySets{nil}
	case n.Kind != ast.GroupingSets:
		sets = keySets{nil}
	}
	for _, part := range n.Items {
		own := b.setsOf(s, part)
		if n.Kind == ast.GroupingSets {
			sets = append(sets, own...)
			continue
		}
		extended := sets
		if n.Kind == ast.Rollup {
			extended = sets[len(sets)-1:]
		}
		for _, set := range extended {
			sets = append(sets, appendNew(slices.Clone(set), own[0]...))
		}
	}
	slices.SortStableFunc(sets, func(a, b []logical.ColumnID) int { return len(b) - len(a) })
	return sets
}

func (sets keySets) distinct() (kept keySets) {
	for _, set := range sets {
		same := func(other []logical.ColumnID) bool {
			return len(other) == len(set) && logical.SetOf(set...).SubsetOf(logical.SetOf(other...))
		}
		if !slices.ContainsFunc(kept, same) {
			kept = append(kept, set)
		}
	}
	return kept
}

func (b *Binder) groupingCall(c context, n *ast.Grouping) *logical.Expr {
	reads := b.outerReads()
	args := b.exprs(context{scope: c.scope, clause: c.clause, inAggregate: true}, n.Args)
	if f := b.innermostReadSince(reads); f != nil && logical.ColumnsOf(args...).Empty() {
		return b.outerAggregate(f, n)
	}
	g := c.grouping
	switch {
	case len(args) > maxGroupingArguments:
		return b.Failf(n.Position(), sqlerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxGroupingArguments+1)
	case c.inAggregate:
		return b.Failf(n.Position(), sqlerr.GroupingError, "aggregate function calls cannot be nested")
	case g == nil:
		return b.Failf(n.Position(), sqlerr.GroupingError, "grouping operations are not allowed in %s", c.clause)
	}
	i := slices.IndexFunc(g.masks, func(other groupingMask) bool { return slices.EqualFunc(other.args, args, (*logical.Expr).Equal) })
	if i < 0 {
		i, g.masks = len(g.masks), append(g.masks, groupingMask{b.Plan.NewColumn(logical.Column{Name: "grouping", Type: types.Of(types.Int4)}), args})
		g.results.Add(g.masks[i].id)
	}
	return placed(b.Plan.Read(g.masks[i].id), n.Position())
}

// maskValue has a bit for each argument, which is set if the grouping set lacks it.
func (b *Binder) maskValue(g *grouping, mask groupingMask, set []logical.ColumnID) *logical.Expr {
	bits := int64(0)
	for _, arg := range mask.args {
		i := slices.IndexFunc(g.keyExprs, func(key logical.Item) bool { return key.Expr.Equal(arg) })
		if i < 0 {
			return b.Failf(arg.Position, sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
		}
		if bits <<= 1; !slices.Contains(set, g.keyExprs[i].ID) {
			bits++
		}
	}
	return integerConstant(bits)
}

// reduceSets is the union of one aggregation for each grouping set.
func (b *Binder) reduceSets(g *grouping, input *logical.Shared) logical.Node {
	union := &logical.Union{Columns: slices.Clone(g.keys)}
	for _, call := range g.calls {
		union.Columns = append(union.Columns, call.id)
	}
	for _, mask := range g.masks {
		union.Columns = append(union.Columns, mask.id)
	}
	for _, set := range g.sets {
		first, calls := b.reread(input), slices.Clone(g.calls)
		var values []*logical.Expr
		for _, key := range g.keys {
			value := b.Plan.Read(first.rename(key))
			if !slices.Contains(set, key) {
				value = logical.Constant(value.Type, types.Null)
			}
			values = append(values, value)
		}
		for i, call := range calls {
			calls[i].id = b.Plan.NewColumn(*b.Plan.Column(call.id))
			values = append(values, b.Plan.Read(calls[i].id))
		}
		for _, mask := range g.masks {
			values = append(values, b.maskValue(g, mask, set))
		}
		project := &logical.Project{Input: b.joinBranches(first, input, set, branchesOf(calls, set))}
		union.Parts = append(union.Parts, logical.Part{Input: project, Sources: b.computeAll(project, values)})
	}
	return union
}

// computeAll makes a projection give each value, and returns their columns.
func (b *Binder) computeAll(project *logical.Project, values []*logical.Expr) []logical.ColumnID {
	columns := make([]logical.ColumnID, len(values))
	for i, value := range values {
		columns[i] = b.Plan.Compute(project, "", value)
	}
	return columns
}
