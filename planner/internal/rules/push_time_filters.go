package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/frontier"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// pushTimeFilters moves a filter such as ts > now() - interval '1 hour' beneath the
// operators that would otherwise keep for ever the rows of a source that keeps none,
// and carries it across joins that bound one side's time by the other's. Where the
// rows are stored anyway it stays on top, where there are fewer to expire.
func pushTimeFilters(q *logical.Query) {
	if !q.Maintained {
		return
	}
	p := &timePusher{q: q, Analysis: frontier.New(q), placed: map[*logical.Threshold]bool{}, endless: map[logical.Node]bool{}}
	q.RewriteTrees(p.visit)
}

type timePusher struct {
	q *logical.Query
	*frontier.Analysis
	// placed has the thresholds that are as far down as they go, and endless the answers of isEndless.
	placed  map[*logical.Threshold]bool
	endless map[logical.Node]bool
}

// recency is the condition that a column is after a limit, which is an expression over the clock.
type recency struct {
	column, clock logical.ColumnID
	limit         *logical.Expr
	strict        bool
}

func (r recency) on(column logical.ColumnID) recency {
	r.column = column
	return r
}

// recencyOf returns what a filter directly over a threshold asks of it, and the place of that condition.
func (p *timePusher) recencyOf(n *logical.Filter) (r recency, condition int, ok bool) {
	threshold, ok := n.Input.(*logical.Threshold)
	if !ok || !threshold.Greater {
		return r, 0, false
	}
	r = recency{column: threshold.Column, strict: threshold.Strict}
	r.limit, r.clock, ok = p.ClockLimit(threshold)
	condition = slices.IndexFunc(n.Conditions, func(e *logical.Expr) bool { return e.Op == logical.OpColumn && e.Column == threshold.Result })
	return r, condition, ok && condition >= 0
}

func (p *timePusher) visit(node logical.Node) logical.Node {
	switch n := node.(type) {
	case *logical.Filter:
		if r, condition, ok := p.recencyOf(n); ok {
			if threshold := n.Input.(*logical.Threshold); !p.placed[threshold] && p.piles(threshold.Input) {
				// Pruning takes the threshold away, unless its result has another reader.
				threshold.Input = p.enforce(threshold.Input, r)
				return p.visit(logical.Filtered(threshold, slices.Delete(slices.Clone(n.Conditions), condition, condition+1)))
			}
		}
	case *logical.Join:
		logical.RewriteInputs(n, p.visit)
		p.carryAcross(n)
		return n
	}
	return logical.RewriteInputs(node, p.visit)
}

// isEndless reports whether a node reads a source that keeps no rows.
func (p *timePusher) isEndless(node logical.Node) bool {
	endless, known := p.endless[node]
	if known {
		return endless
	}
	switch n := node.(type) {
	case *logical.Scan:
		stream, ok := n.Relation.Bound.(*logical.Stream)
		endless = ok && stream.Unstored
	case *logical.Ref:
		endless = p.isEndless(n.Shared.Root)
	default:
		endless = slices.ContainsFunc(n.Inputs(), func(input *logical.Node) bool { return p.isEndless(*input) })
	}
	p.endless[node] = endless
	return endless
}

// piles reports whether a node, or one beneath it, keeps endless rows that no watermark lets go.
func (p *timePusher) piles(node logical.Node) bool {
	if !p.isEndless(node) {
		return false
	}
	if n, ok := node.(*logical.Join); ok {
		if left, right := p.JoinHorizons(n); left.Marks == nil || right.Marks == nil {
			return true
		}
	} else if logical.GroupKeys(node) != nil && p.Horizon(node).Marks == nil {
		return true
	}
	return slices.ContainsFunc(node.Inputs(), func(input *logical.Node) bool { return p.piles(*input) })
}

// enforce returns node without the rows that are not recent.
func (p *timePusher) enforce(node logical.Node, r recency) logical.Node {
	if !p.piles(node) {
		return p.place(node, r)
	}
	var input *logical.Node
	switch n := node.(type) {
	case *logical.Filter, *logical.Threshold, *logical.Generate:
		input = n.Inputs()[0]
	case *logical.Project:
		e := n.Definitions()[r.column]
		if e.Op == logical.OpColumn {
			n.Input = p.enforce(n.Input, r.on(e.Column))
			return n
		}
		if shift, ok := p.Shift(e); ok {
			n.Input = p.enforceImplied(n.Input, r, shift.Column, -shift.High)
		}
	case *logical.Union:
		for i, part := range n.Parts {
			n.Parts[i].Input = p.enforce(part.Input, r.on(part.Sources[slices.Index(n.Columns, r.column)]))
		}
		return n
	case *logical.Join:
		if input = &n.Left; outputSet(n.Right).Has(r.column) {
			input = &n.Right
		}
		if input == &n.Left && n.KeepsRight() || input == &n.Right && n.KeepsLeft() {
			input = nil
		}
	default:
		if keys := logical.GroupKeys(n); keys != nil && slices.Contains(*keys, r.column) {
			input = n.Inputs()[0]
		}
	}
	if input == nil || !outputSet(*input).Has(r.column) {
		return p.place(node, r)
	}
	*input = p.enforce(*input, r)
	return node
}

// enforceImplied may drop the rows of node in which a column is not at least the limit plus some microseconds.
func (p *timePusher) enforceImplied(node logical.Node, r recency, column logical.ColumnID, excess int64) logical.Node {
	if p.q.Column(column).Type.Kind != r.limit.Type.Kind || excess != 0 && r.limit.Type.Kind == types.Date {
		return node
	}
	if excess != 0 {
		length := logical.Constant(types.Of(types.Interval), types.Value{Bytes: string(types.AppendSpan(nil, types.Span{Micros: excess}))})
		plus, _ := functions.ResolveOperator("+", logical.TypesOf(r.limit, length))
		r.limit = logical.Call(plus, r.limit, length)
	}
	return p.enforce(node, r.on(column))
}

// place filters node where it stands.
func (p *timePusher) place(node logical.Node, r recency) logical.Node {
	clock := &logical.Clock{Column: p.q.NewColumn(*p.q.Column(r.clock))}
	limits := &logical.Project{Input: clock}
	threshold := &logical.Threshold{
		Input: node, Limits: limits, Column: r.column, Inequality: plan.Inequality{Greater: true, Strict: r.strict},
		Limit:  p.q.Compute(limits, "", r.limit.Substitute(map[logical.ColumnID]*logical.Expr{r.clock: p.q.Read(clock.Column)})),
		Result: p.q.NewColumn(logical.Column{Type: types.Of(types.Bool)}),
	}
	p.placed[threshold] = true
	return p.q.Keep(logical.Filtered(threshold, []*logical.Expr{p.q.Read(threshold.Result)}), node.Output())
}

// recencies returns conditions that every row of a node meets, on columns that it may no longer have.
func (p *timePusher) recencies(node logical.Node) (held []recency) {
	switch n := node.(type) {
	case *logical.Filter:
		if r, _, ok := p.recencyOf(n); ok {
			held = append(held, r)
		}
		return append(held, p.recencies(n.Input)...)
	case *logical.Project:
		for _, r := range p.recencies(n.Input) {
			for _, item := range n.Items {
				if e := item.Expr.Bare(); e.Op == logical.OpColumn && e.Column == r.column && item.ID != r.column {
					held = append(held, r.on(item.ID))
				}
			}
			held = append(held, r)
		}
	case *logical.Join:
		if !n.KeepsRight() {
			held = p.recencies(n.Left)
		}
		if !n.KeepsLeft() {
			held = append(held, p.recencies(n.Right)...)
		}
	case *logical.Threshold, *logical.Generate, *logical.Reduce, *logical.TopK, *logical.Window, *logical.OrderedReduce:
		return p.recencies(*n.Inputs()[0])
	}
	return held
}

// carryAcross filters a side of a join whose old rows could match only rows that the other side has dropped.
func (p *timePusher) carryAcross(n *logical.Join) {
	left, right := p.JoinHorizons(n)
	for side, input := range n.Inputs() {
		forgets, keeps := [2]frontier.Horizon{left, right}[side].Marks != nil, [2]bool{n.KeepsLeft(), n.KeepsRight()}[side]
		if keeps || forgets && !p.piles(*input) || !p.isEndless(*input) || len(p.recencies(*input)) > 0 {
			continue
		}
		if r, link, ok := p.linkedRecency(n, *n.Inputs()[1-side]); ok {
			*input = p.visit(p.enforceImplied(*input, r, link.To, link.Excess))
		}
	}
}

// linkedRecency returns a recency of one side of a join, and a link from its column.
func (p *timePusher) linkedRecency(n *logical.Join, side logical.Node) (recency, frontier.Link, bool) {
	for _, r := range p.recencies(side) {
		for _, link := range p.Links(n) {
			if excess, ok := p.Times(side).Excess(link.From, r.column); ok {
				link.Excess += excess
				return r, link, true
			}
		}
	}
	return recency{}, frontier.Link{}, false
}
