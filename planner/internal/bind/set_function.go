package bind

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// allowSet fails unless a set-returning function may be called in the context.
// The call stays in its expression until withSets takes it out.
func (b *Binder) allowSet(c context, n *ast.Call) {
	switch {
	case c.inAggregate:
		b.Fail(n.Position(), sqlerr.New(sqlerr.FeatureNotSupported, "aggregate function calls cannot contain set-returning function calls").
			WithHint("Move the set-returning function into a LATERAL item of FROM."))
	case !c.allowsSets:
		b.Failf(n.Position(), sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", c.clause)
	}
}

// generatingRow returns as a query the one row of an INSERT that calls a
// set-returning function. For other VALUES it is nil.
func generatingRow(values *ast.Values) *ast.Query {
	block, generates := &ast.Select{}, false
	for i := 0; len(values.Rows) == 1 && i < len(values.Rows[0]); i++ {
		switch e := values.Rows[0][i].(type) {
		case *ast.Default:
			return nil
		case *ast.Literal, *ast.Parameter:
		default:
			generates = generates || anySyntax(e, func(part any) bool {
				call, ok := part.(*ast.Call)
				return ok && functions.ReturnsSet(call.Name)
			})
		}
		block.Targets = append(block.Targets, ast.Target{Expr: values.Rows[0][i]})
	}
	if !generates {
		return nil
	}
	return &ast.Query{Body: block}
}

func hasSet(e *logical.Expr) bool { return e.Any((*logical.Expr).ReturnsSet) }

// withSets puts a projection over input, and between the two whatever generates
// the values of its set-returning calls. Those at one depth go side by side.
func (b *Binder) withSets(project *logical.Project, input logical.Node) logical.Node {
	for slices.ContainsFunc(project.Items, func(item logical.Item) bool { return hasSet(item.Expr) }) {
		args := b.Plan.Keep(input, input.Output())
		generate := &logical.Generate{Input: args, Ordinal: b.newOrdinal("ordinality", bigint)}
		var calls []*logical.Expr
		var extract func(e *logical.Expr) *logical.Expr
		extract = func(e *logical.Expr) *logical.Expr {
			if construct := conditionals[e.Op]; construct != "" && hasSet(e) {
				return b.Fail(e.Position, sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).
					WithHint("Move the set-returning function into a LATERAL item of FROM."))
			}
			if !e.ReturnsSet() || slices.ContainsFunc(e.Args, hasSet) {
				return e.MapArgs(extract)
			}
			i := slices.IndexFunc(calls, e.Equal)
			if i < 0 {
				id := b.Plan.NewColumn(logical.Column{Name: e.Function.Name, Type: e.Type})
				i, calls = len(calls), append(calls, e)
				generate.Sets = append(generate.Sets, logical.SetCall{ID: id, Function: e.Function, Args: b.computeAll(args, e.Args)})
			}
			return b.Plan.Read(generate.Sets[i].ID)
		}
		logical.RewriteExpressions(project, extract)
		input = generate
	}
	project.Input = input
	return project
}

var conditionals = map[logical.Op]string{logical.OpCase: "CASE", logical.OpCoalesce: "COALESCE"}

// generated returns the ordinals of the sets that withSets put under a projection, outermost first.
func generated(project *logical.Project, input logical.Node) (order []logical.SortKey) {
	for node := project.Input; node != input; node = *node.Inputs()[0] {
		if generate, ok := node.(*logical.Generate); ok {
			order = slices.Insert(order, 0, logical.SortKey{Column: generate.Ordinal})
		}
	}
	return order
}

// functionsInFrom binds a call in FROM, or the calls of ROWS FROM.
func (b *Binder) functionsInFrom(n *ast.Functions) fromItem {
	if call, ok := n.Calls[0].Call.(*ast.Call); ok && len(n.Calls) == 1 && call.Schema == "" && timeWindows[call.Name] > 0 {
		return b.timeWindow(n, call)
	} else if ok && len(n.Calls) == 1 && call.Schema == "" && call.Name == readFilesName {
		return b.readFiles(n, call)
	}
	defer func(outer *frame) { b.outer = outer }(b.outer)
	b.outer = b.lateral
	values := b.functionValues(n)
	if b.err != nil {
		return noItem()
	}
	project, source := &logical.Project{}, logical.OneRow()
	for _, value := range values {
		project.Items = append(project.Items, logical.Item{ID: b.Plan.NewColumn(logical.Column{Name: value.Name, Type: value.Expr.Type}), Expr: value.Expr})
	}
	r, ordinal := &Relation{Node: b.withSets(project, source)}, logical.Constant(bigint, types.Value{Word: 1})
	if r.arrival = generated(project, source); len(r.arrival) > 0 {
		ordinal = b.Plan.Read(r.arrival[0].Column)
		b.Plan.Compute(project, "", ordinal)
	}
	for i, value := range values {
		e := b.Plan.Read(project.Items[i].ID)
		switch {
		case e.Type.Kind == types.Row:
			r.Columns = append(r.Columns, b.fieldsOf(e)...)
		case value.Expr.Op == logical.OpCall && value.Expr.Function.ResultName != "":
			r.Columns = append(r.Columns, Column{value.Expr.Function.ResultName, e})
		case len(values) == 1:
			r.Columns = append(r.Columns, Column{cmp.Or(n.Alias.Name, value.Name), e})
		default:
			r.Columns = append(r.Columns, Column{value.Name, e})
		}
	}
	if n.Ordinality {
		r.Columns = append(r.Columns, Column{"ordinality", ordinal})
	}
	item := b.aliased(b.settled(r), values[0].Name, n.Alias, nil)
	item.scope.tables[0].scalar = len(r.Columns) == 1 && values[0].Expr.Type.Kind != types.Row
	return item
}

// functionValues binds each call under its name. One of unnest is a call for each argument.
func (b *Binder) functionValues(n *ast.Functions) (values []Column) {
	c := context{scope: &scope{}, clause: "functions in FROM", allowsSets: true}
	for _, item := range n.Calls {
		calls := []ast.Expr{item.Call}
		if call, ok := item.Call.(*ast.Call); ok && call.Name == "unnest" && len(call.Args) > 1 {
			calls = nil
			for i := range call.Args {
				single := *call
				single.Args = call.Args[i : i+1]
				calls = append(calls, &single)
			}
		}
		for _, call := range calls {
			e := b.functionValue(c, call, item.Columns)
			if slices.ContainsFunc(e.Args, hasSet) {
				b.Failf(call.Position(), sqlerr.FeatureNotSupported, "set-returning functions must appear at top level of FROM")
			}
			if values = append(values, Column{b.resultName(call), e}); e.ReturnsSet() != values[0].Expr.ReturnsSet() {
				b.Fail(call.Position(), sqlerr.Unsupported("ROWS FROM with both set-returning and other functions"))
			}
		}
	}
	return values
}

// functionValue binds one call in FROM, with its column definition list.
func (b *Binder) functionValue(c context, call ast.Expr, columns []ast.ColumnDefinition) *logical.Expr {
	if plain, ok := call.(*ast.Call); ok && b.err == nil {
		return b.defineFields(b.typed(b.call(c, plain)), columns, call.Position())
	}
	return b.defineFields(b.typed(b.expr(c, call)), columns, call.Position())
}
