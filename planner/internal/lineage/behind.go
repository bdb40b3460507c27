package lineage

import (
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// behind lists the input rows that lead to some rows of a node, which have all its columns.
func (t *tracer) behind(at place, node logical.Node, wanted rows) {
	if !wanted.any() || t.err != nil {
		return
	}
	switch n := node.(type) {
	case *logical.Scan:
		t.behindScan(at, n, wanted)
	case *logical.Ref:
		t.behindShared(at, n.Shared, wanted.as(n.Columns, n.Sources))
	case *logical.Working:
		l := at.loops[n.Loop]
		l.reached.values = append(l.reached.values, wanted.as(n.Columns, nil).values...)
	case *logical.Union:
		for _, part := range n.Parts {
			t.behindPart(at, part, wanted.as(n.Columns, n.Columns))
		}
	case *logical.Project:
		t.behindProject(at, n, wanted)
	case *logical.Join:
		t.behindJoin(at, n, wanted)
	case *logical.Reduce, *logical.OrderedReduce:
		t.behindGroups(at, n, wanted)
	case *logical.Window:
		// A rank is of its own row, and anything else reads the others too.
		if slices.ContainsFunc(n.Calls, func(call logical.WindowCall) bool { return call.Func >= plan.Lag }) {
			t.behindGroups(at, n, wanted)
		} else {
			t.behind(at, n.Input, wanted.of(n.Input.Output()))
		}
	default:
		for _, input := range node.Inputs() {
			t.behind(at, *input, wanted.of((*input).Output()))
		}
		t.behindSubqueries(at, logical.Expressions(node), wanted)
	}
}

// behindMatches is behind for rows that have only some of the columns, or may not be the node's at all.
func (t *tracer) behindMatches(at place, node logical.Node, wanted rows) {
	if wanted.any() {
		t.behind(at, node, t.rowsOf(at, t.among(node, wanted), mostRows))
	}
}

func (t *tracer) behindScan(at place, n *logical.Scan, wanted rows) {
	if n.Relation.Kind == catalog.MaterializedView {
		inside, definition := t.expand(at, n)
		t.behind(inside, definition, wanted)
		return
	}
	project := t.q.Keep(t.among(n, wanted), n.Columns)
	t.q.Compute(project, "row", t.JSON(n))
	found, fresh := t.rowsOf(at, project, mostRows), map[string]int{}
	for i, values := range found.values {
		f := Finding{Relation: n.Relation, Values: values[:len(n.Columns)], JSON: values[len(n.Columns)].Bytes, Copies: found.copies[i], Note: t.note}
		key := fmt.Sprint(n.Relation.ID, f.JSON, f.Note)
		if place, again := fresh[key]; again {
			t.findings[place].Copies += f.Copies
		} else if !t.listed[key] {
			t.listed[key], fresh[key], t.findings = true, len(t.findings), append(t.findings, f)
		}
	}
}

// behindPart takes rows with a value for each of the part's sources.
func (t *tracer) behindPart(at place, part logical.Part, wanted rows) {
	project := t.q.Keep(part.Input, nil)
	for _, source := range part.Sources {
		project.Items = append(project.Items, logical.Item{ID: t.q.NewColumn(*t.q.Column(source)), Expr: t.q.Read(source)})
	}
	wanted.columns = project.Output()
	t.behindProject(at, project, wanted)
}

func (t *tracer) behindProject(at place, n *logical.Project, wanted rows) {
	// The input's own columns go beside those that are computed from them.
	both, inputs := t.q.Keep(n.Input, n.Input.Output()), logical.SetOf(n.Input.Output()...)
	for _, item := range n.Items {
		if !inputs.Has(item.ID) {
			both.Items = append(both.Items, item)
		}
	}
	found := t.rowsOf(at, t.q.Keep(t.among(both, wanted), n.Input.Output()), mostRows)
	t.behind(at, n.Input, found)
	t.behindSubqueries(at, logical.Expressions(n), found)
}

func (t *tracer) behindGroups(at place, node logical.Node, wanted rows) {
	t.behindMatches(at, *node.Inputs()[0], wanted.of(*logical.GroupKeys(node)))
}

func (t *tracer) behindJoin(at place, n *logical.Join, wanted rows) {
	if n.KeepsRight() {
		t.behindMatches(at, n.Left, t.unpadded(at, n, n.Left, wanted).of(n.Left.Output()))
	} else {
		t.behind(at, n.Left, wanted.of(n.Left.Output()))
	}
	t.behindSubqueries(at, n.Conditions, wanted)
	if n.FiltersLeft() {
		return
	}
	if n.KeepsLeft() {
		wanted = t.unpadded(at, n, n.Right, wanted)
	}
	var parameters []logical.ColumnID
	var args []*logical.Expr
	for _, item := range n.Lateral {
		parameters, args = append(parameters, item.ID), append(args, item.Expr)
	}
	t.eachCall(at, wanted, parameters, args, func(inside place, rows rows) {
		t.behindMatches(inside, n.Right, rows.of(n.Right.Output()))
	})
}

// unpadded returns those of some rows of an outer join in which one side is a row of its own, even if that is all NULLs.
func (t *tracer) unpadded(at place, n *logical.Join, side logical.Node, wanted rows) rows {
	own, doubtful, columns := rows{columns: wanted.columns}, rows{columns: wanted.columns}, logical.SetOf(side.Output()...)
	for _, values := range wanted.values {
		// Where both sides are padded, a row of nothing but NULLs may be either's.
		hasValue, eithers := false, n.KeepsLeft() && n.KeepsRight()
		for i, v := range values {
			hasValue, eithers = hasValue || !v.Null && columns.Has(wanted.columns[i]), eithers && v.Null
		}
		if hasValue || eithers {
			own.values = append(own.values, values)
		} else {
			doubtful.values = append(doubtful.values, values)
		}
	}
	if doubtful.any() {
		pairs := *n
		pairs.Kind = plan.Inner
		own.values = append(own.values, t.rowsOf(at, t.among(&pairs, doubtful), mostRows).as(own.columns, own.columns).values...)
	}
	return own
}

// eachCall divides rows by the arguments that they give to a subquery.
func (t *tracer) eachCall(at place, outer rows, parameters []logical.ColumnID, args []*logical.Expr, visit func(inside place, rows rows)) {
	if len(args) == 0 || !outer.any() {
		visit(at, outer)
		return
	}
	all, ids := t.computed(at, outer, args)
	calls := all.as(ids, ids).values
	t.cut = t.cut || len(calls) > mostArguments
	for _, arguments := range calls[:min(len(calls), mostArguments)] {
		own := rows{columns: all.columns}
		for _, values := range all.values {
			if slices.Equal(values[len(outer.columns):], arguments) {
				own.values = append(own.values, values)
			}
		}
		visit(t.given(at, parameters, arguments), own)
	}
}

// behindSubqueries follows those in some expressions over rows. Under IN only the equal rows count, and otherwise all.
func (t *tracer) behindSubqueries(at place, exprs []*logical.Expr, outer rows) {
	for i := 0; i < len(exprs) && outer.any(); i++ {
		exprs[i].Walk(func(e *logical.Expr) {
			if e.Op != logical.OpSubquery {
				return
			}
			s := e.Subquery
			t.eachCall(at, outer, s.Parameters, e.Args[:len(s.Parameters)], func(inside place, rows rows) {
				node := s.Root
				if s.Kind == logical.Any && s.Comparison.Name == "=" {
					operands, ids := t.computed(at, rows, e.Args[len(s.Parameters):])
					node = t.among(node, operands.as(ids, []logical.ColumnID{s.Result}))
				}
				t.behind(inside, s.Root, t.rowsOf(inside, node, mostRows))
			})
		})
	}
}

// behindShared follows a recursion back through all the derivations of the rows, until it reaches no new ones.
func (t *tracer) behindShared(at place, shared *logical.Shared, wanted rows) {
	n, recurs := shared.Root.(*logical.Recursion)
	if !recurs {
		t.behindMatches(at, shared.Root, wanted)
		return
	}
	l, seen := &loop{whole: shared, reached: wanted.of(n.Columns)}, map[string]bool{}
	at.loops = maps.Collect(maps.All(at.loops))
	for at.loops[n.Loop] = l; l.reached.any() && t.err == nil; {
		next := l.reached
		next.values, l.reached.values = slices.DeleteFunc(next.values, func(values []types.Value) bool {
			key := fmt.Sprintf("%#v", values)
			defer func() { seen[key] = true }()
			return seen[key]
		}), nil
		if next.any() {
			t.behindPart(at, n.Base, next)
			t.behindPart(at, n.Step, next)
		}
	}
}
