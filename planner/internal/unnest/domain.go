package unnest

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// domain is the distinct values for which a subquery is evaluated. With no
// parameters it is a gate: one row while any outer row asks, and else none.
type domain struct {
	*unnester
	// values has a column for each parameter, and then any that tell equal ones apart.
	values     *logical.Shared
	parameters []logical.ColumnID
	// dependent finds the plans that the domain must go beneath: those that read
	// a parameter or, for a gate, those that can fail.
	dependent *logical.Search
	gate      *domain
	// ungated lets a plan that can fail run while the domain is empty.
	ungated bool
	shared  map[*logical.Shared]sharedCopy
	// loops has, for each recursion whose rows carry the domain, the one that replaces it.
	loops map[*logical.Loop]*logical.Loop
}

// sharedCopy is a shared plan with a domain beneath it, and the domain's columns there.
type sharedCopy struct {
	plan    *logical.Shared
	columns []logical.ColumnID
}

// newDomain takes the values of the parameters from the leading keys of rows.
func (u *unnester) newDomain(rows logical.Node, keys, parameters []logical.ColumnID) *domain {
	d := &domain{unnester: u, parameters: parameters, dependent: logical.Reading(parameters...), shared: map[*logical.Shared]sharedCopy{}}
	if len(parameters) == 0 {
		marked := &logical.Project{Input: rows}
		rows, keys, d.dependent = marked, []logical.ColumnID{u.define(marked, "any_rows", logical.Bool(true))}, u.fallible
	}
	d.values = &logical.Shared{Root: &logical.Reduce{Input: rows, Keys: keys}}
	return d
}

// identify returns node with keys that are equal only where the given columns
// cannot be told apart. They are the columns, and then the text of each in which
// equal values can differ, as 1.0 and 1.00 do.
func (u *unnester) identify(node logical.Node, columns []logical.ColumnID) (logical.Node, []logical.ColumnID) {
	keys, project := slices.Clone(columns), u.q.Keep(node, node.Output())
	for _, id := range columns {
		if value := u.q.Read(id); !value.Type.Kind.KeyIsExact() {
			text, _ := functions.Cast(value.Type, types.Of(types.Text), functions.Explicit)
			if value.Type.Kind == types.Char {
				// The cast would drop the padding, which is where such values differ.
				text, _ = functions.ResolveFunction("octet_length", logical.TypesOf(value))
			}
			node, keys = project, append(keys, u.define(project, "", logical.Call(text, value)))
		}
	}
	return node, keys
}

// copyTree returns a copy of a plan that rules can change apart from the original.
func (u *unnester) copyTree(node logical.Node) logical.Node {
	if u.tooLarge() {
		return node
	}
	return logical.RewriteInputs(logical.Copy(node), u.copyTree)
}

func (u *unnester) tooLarge() bool {
	if u.copies++; u.copies > maxCopies {
		u.fail(sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex: its subqueries come to too much"))
	}
	return u.err != nil
}

// independent copies a plan that reads no parameter. If it can fail, it is kept
// empty while the domain is.
func (d *domain) independent(node logical.Node) logical.Node {
	if d.ungated || !d.fallible.In(node) {
		return d.copyTree(node)
	}
	if d.gate == nil {
		d.gate = d.newDomain(&logical.Ref{Shared: d.values}, nil, nil)
	}
	gated, _ := d.gate.push(node)
	return gated
}

// push returns a new plan that has, for each row of the domain, the rows that node
// gives for it. It also returns the further columns that hold the domain's row.
func (d *domain) push(node logical.Node) (logical.Node, []logical.ColumnID) {
	if d.tooLarge() {
		return node, d.values.Root.Output()
	}
	if !d.dependent.In(node) {
		values := d.q.NewRef(d.values)
		if list, ok := node.(*logical.Values); ok && len(list.Columns) == 0 && len(list.Rows) == 1 {
			return values, values.Columns
		}
		return &logical.Join{Left: values, Right: d.independent(node)}, values.Columns
	}
	switch n := logical.Copy(node).(type) {
	case *logical.Values:
		return d.pushUnion(d.separateRows(n, d.dependent.InExpr))
	case *logical.Union:
		return d.pushUnion(n)
	case *logical.Ref:
		return d.pushRef(n)
	case *logical.Join:
		return d.pushJoin(n)
	case *logical.Threshold:
		return d.pushThreshold(n)
	case *logical.Recursion:
		return d.pushRecursion(n)
	case *logical.Working:
		return d.pushWorking(n)
	default:
		return d.pushUnary(n)
	}
}

func (d *domain) pushUnary(node logical.Node) (logical.Node, []logical.ColumnID) {
	input, columns := d.push(*node.Inputs()[0])
	*node.Inputs()[0] = input
	if keys := logical.GroupKeys(node); keys != nil {
		*keys = slices.Concat(columns, *keys)
	}
	switch n := node.(type) {
	case *logical.Filter:
		d.supplyAll(n.Conditions, columns)
	case *logical.Project:
		for i, item := range n.Items {
			n.Items[i].Expr = d.supply(item.Expr, columns)
		}
		n.Items = append(n.Items, d.q.Keep(input, columns).Items...)
	case *logical.Reduce:
		if len(n.Keys) == len(columns) {
			return d.withEmptyGroups(n)
		}
	}
	return node, columns
}

// supply returns e with the domain's columns in place of its parameters.
func (d *domain) supply(e *logical.Expr, columns []logical.ColumnID) *logical.Expr {
	return substitute(e, d.parameters, func(i int) *logical.Expr { return d.q.Read(columns[i]) })
}

func (d *domain) supplyAll(exprs []*logical.Expr, columns []logical.ColumnID) {
	for i, e := range exprs {
		exprs[i] = d.supply(e, columns)
	}
}

func substitute(e *logical.Expr, parameters []logical.ColumnID, value func(i int) *logical.Expr) *logical.Expr {
	return e.Replace(func(part *logical.Expr) bool {
		return part.Op == logical.OpOuter && slices.Contains(parameters, part.Column)
	},
		func(outer *logical.Expr) *logical.Expr { return value(slices.Index(parameters, outer.Column)) })
}

// withEmptyGroups completes an aggregation that had no keys of its own: it gives
// a row even for a value with no input, in which counts are zero.
func (d *domain) withEmptyGroups(n *logical.Reduce) (logical.Node, []logical.ColumnID) {
	values := d.q.NewRef(d.values)
	project := d.q.Keep(leftJoin(values, n, alike(values.Columns, n.Keys)), values.Columns)
	for i, a := range n.Aggregates {
		n.Aggregates[i].ID = d.q.NewColumn(*d.q.Column(a.ID))
		value := d.q.Read(n.Aggregates[i].ID)
		if a.Func == plan.CountRows || a.Func == plan.Count {
			value = coalesce(value, logical.Constant(value.Type, types.Value{}))
		}
		project.Items = append(project.Items, logical.Item{ID: a.ID, Expr: value})
	}
	return project, values.Columns
}

func coalesce(value, otherwise *logical.Expr) *logical.Expr {
	return &logical.Expr{Op: logical.OpCoalesce, Type: value.Type, Args: []*logical.Expr{value, otherwise}}
}

func (d *domain) pushPart(part logical.Part) logical.Part {
	input, columns := d.push(part.Input)
	return logical.Part{Input: input, Sources: slices.Concat(part.Sources, columns)}
}

func (d *domain) pushUnion(n *logical.Union) (logical.Node, []logical.ColumnID) {
	for i, part := range n.Parts {
		n.Parts[i] = d.pushPart(part)
	}
	columns := d.fresh(d.values.Root.Output())
	n.Columns = slices.Concat(n.Columns, columns)
	return n, columns
}

func (d *domain) pushRef(n *logical.Ref) (logical.Node, []logical.ColumnID) {
	pushed, ok := d.shared[n.Shared]
	if !ok {
		root, columns := d.push(n.Shared.Root)
		pushed = sharedCopy{&logical.Shared{Root: root, Fenced: n.Shared.Fenced}, columns}
		d.shared[n.Shared] = pushed
	}
	columns := d.fresh(pushed.columns)
	return &logical.Ref{Shared: pushed.plan, Columns: slices.Concat(n.Columns, columns), Sources: slices.Concat(n.Sources, pushed.columns)}, columns
}

// pushJoin puts the domain beneath each side that depends on it or whose rows
// are kept alone, and beneath one side at least.
func (d *domain) pushJoin(n *logical.Join) (logical.Node, []logical.ColumnID) {
	var left, right []logical.ColumnID
	intoRight := n.KeepsRight() || d.dependent.In(n.Right)
	if !intoRight || n.KeepsLeft() || n.FiltersLeft() || d.dependent.In(n.Left) {
		n.Left, left = d.push(n.Left)
	} else {
		n.Left = d.independent(n.Left)
	}
	if intoRight {
		n.Right, right = d.push(n.Right)
	} else {
		n.Right = d.independent(n.Right)
	}
	if left != nil && right != nil {
		n.Keys = append(n.Keys, alike(left, right)...)
	}
	columns := left
	if left == nil || n.Kind == plan.RightOuter {
		columns = right
	}
	if d.supplyAll(n.Conditions, columns); n.Kind != plan.FullOuter {
		return n, columns
	}
	project, either := d.q.Keep(n, n.Output()), make([]logical.ColumnID, len(left))
	for i := range left {
		either[i] = d.define(project, d.q.Column(left[i]).Name, coalesce(d.q.Read(left[i]), d.q.Read(right[i])))
	}
	return project, either
}
