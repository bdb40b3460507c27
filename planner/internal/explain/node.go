package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
)

// Printer prints one plan.
type Printer struct {
	query   *logical.Query
	layouts map[plan.Node][]logical.ColumnID
	zone    *time.Location
	root    plan.Node
	// qualify says that several relations are read, so that columns need theirs named.
	qualify bool
	readers map[plan.Node]int
	// labels numbers the nodes with several readers that have been printed.
	labels map[plan.Node]int
	names  map[plan.Node][]string
	lines  []string
}

// New returns a printer of the plan lowered from query with the given layouts.
func New(root plan.Node, query *logical.Query, layouts map[plan.Node][]logical.ColumnID, zone *time.Location) *Printer {
	p := &Printer{query: query, layouts: layouts, zone: zone, root: root,
		readers: countReaders(root), labels: map[plan.Node]int{}, names: map[plan.Node][]string{}}
	plan.Walk(root, func(node plan.Node) {
		switch node.(type) {
		case *plan.Join, *plan.AsOfJoin, *plan.NearestJoin:
			p.qualify = true
		}
	})
	plan.Walk(root, func(node plan.Node) { p.names[node] = p.nameColumns(node) })
	return p
}

func countReaders(root plan.Node) map[plan.Node]int {
	readers := map[plan.Node]int{}
	plan.Walk(root, func(node plan.Node) {
		for _, input := range node.Inputs() {
			readers[input]++
		}
	})
	return readers
}

// NodesOfLines returns the node of each line that Lines gives after its headings, or nil for a label.
func NodesOfLines(root plan.Node) (nodes []plan.Node) {
	layOut(root, countReaders(root), map[plan.Node]int{}, 0, func(_ int, node plan.Node, _ string) { nodes = append(nodes, node) })
	return nodes
}

// Lines returns the plan, beneath the given headings.
func (p *Printer) Lines(headings ...string) []string {
	p.lines = nil
	clear(p.labels)
	for depth, heading := range headings {
		p.line(depth, heading)
	}
	layOut(p.root, p.readers, p.labels, len(headings), func(depth int, node plan.Node, text string) {
		if node != nil {
			text = p.describe(node) + p.forgetting(node)
		}
		p.line(depth, text)
	})
	return p.lines
}

// Order describes an order of the plan's rows.
func (p *Printer) Order(keys []plan.SortKey) string { return order(keys, p.names[p.root]) }

func (p *Printer) line(depth int, text string) {
	p.lines = append(p.lines, strings.Repeat("  ", depth)+text)
}

// nameColumns calls a column that is only passed on what its input calls it.
func (p *Printer) nameColumns(node plan.Node) []string {
	names := make([]string, len(node.Types()))
	for i := range names {
		column := logical.Column{}
		if layout := p.layouts[node]; layout != nil {
			if column = *p.query.Column(layout[i]); column.Name == "" || column.Name == "?column?" {
				column = logical.Column{Name: "#" + strconv.Itoa(int(layout[i]))}
			}
		}
		if names[i] = column.Name; p.qualify && column.Table != "" {
			names[i] = column.Table + "." + column.Name
		}
	}
	switch n := node.(type) {
	case *plan.Map:
		for i, output := range n.Outputs {
			if column, ok := output.(*plan.Column); ok && (names[i] == "" || names[i][0] == '#') {
				names[i] = p.names[n.Input][column.Index]
			}
		}
	case *plan.Join:
		both := slices.Concat(p.names[n.Left], p.names[n.Right])
		for i, output := range n.Outputs {
			names[i] = both[output]
		}
	case *plan.Reduce:
		copy(names, pick(p.names[n.Input], n.Keys))
	case *plan.OrderedReduce:
		copy(names, pick(p.names[n.Input], n.Keys))
	case *plan.AsOfJoin, *plan.NearestJoin:
		return slices.Concat(p.names[n.Inputs()[0]], p.names[n.Inputs()[1]])
	case *plan.TopK, *plan.Repeat, *plan.Window, *plan.Threshold, *plan.Generate, *plan.Await, *plan.Scoring:
		copy(names, p.names[n.Inputs()[0]])
	}
	return names
}

// layOut gives line each line of a plan, which is a node or else a label.
func layOut(node plan.Node, readers, labels map[plan.Node]int, depth int, line func(depth int, node plan.Node, label string)) {
	if label := labels[node]; label > 0 {
		line(depth, nil, fmt.Sprintf("Shared %d", label))
		return
	}
	if readers[node] > 1 {
		labels[node] = len(labels) + 1
		line(depth, nil, fmt.Sprintf("Shared %d:", labels[node]))
		depth++
	}
	line(depth, node, "")
	for _, input := range node.Inputs() {
		layOut(input, readers, labels, depth+1, line)
	}
}

func (p *Printer) describe(node plan.Node) string {
	switch n := node.(type) {
	case *plan.Values:
		return "Values " + cmp.Or(p.rows(n.Rows), "none")
	case *plan.Scan:
		if n.Relation == plan.ClockID {
			return "Clock " + tuple(p.names[n])
		}
		if p.query.Catalog.ByID(catalog.ID(n.Relation)) == nil {
			return "Scan read_files " + tuple(p.names[n])
		}
		return "Scan " + p.relation(n, n.Relation, n.Columns)
	case *plan.Lookup:
		by := "key"
		if n.Index != n.Relation {
			by = p.nameOf(n.Index)
		}
		if n.Spreads {
			by += " in"
		}
		return fmt.Sprintf("Lookup %s by %s %s", p.relation(n, n.Relation, n.Columns), by, p.rows(n.Keys))
	case *plan.Map:
		input := p.names[n.Input]
		outputs := make([]string, len(n.Outputs))
		for i, output := range n.Outputs {
			outputs[i] = named(p.Expr(output, input), p.names[n][i])
		}
		return "Map " + tuple(outputs) + p.where(n.Filters, input)
	case *plan.Join:
		return p.join(n)
	case *plan.Reduce:
		return p.reduce(n)
	case *plan.TopK:
		return p.topK(n)
	case *plan.Window:
		return p.window(n)
	case *plan.OrderedReduce:
		return p.orderedReduce(n)
	case *plan.Threshold:
		return p.threshold(n)
	case *plan.AsOfJoin:
		return p.asOfJoin(n)
	case *plan.NearestJoin:
		return p.nearestJoin(n)
	case *plan.Search:
		return p.search(n)
	case *plan.Scoring:
		return "Score by " + p.nameOf(n.Index)
	case *plan.Await:
		return "Await " + p.nameOf(n.Results) + " of " + p.names[n][n.Request]
	case *plan.Sessions:
		return p.sessions(n)
	case *plan.Generate:
		input, calls := p.names[n.Input], make([]string, len(n.Sets))
		for i, set := range n.Sets {
			calls[i] = named(set.Function.Name+tuple(pick(input, set.Args)), p.names[n][len(input)+i])
		}
		return "Generate " + tuple(calls)
	case *plan.Recursion:
		return p.recursion(n)
	case *plan.Working:
		return "Working Table " + tuple(p.names[n])
	case *plan.Repeat:
		return "Repeat " + p.names[n][n.CountColumn] + " times"
	}
	return "Union " + tuple(p.names[node])
}

func (p *Printer) recursion(n *plan.Recursion) string {
	text := "Recursive Union "
	if !n.Distinct {
		text += "All "
	}
	if text += tuple(p.names[n]); n.Rounds > 0 {
		text += fmt.Sprintf(" for %d rounds", n.Rounds)
	}
	return text
}

func tuple(items []string) string { return "(" + strings.Join(items, ", ") + ")" }

// named returns a definition with its name, unless the name says nothing more.
func named(definition, name string) string {
	if definition == name {
		return name
	}
	return definition + " AS " + name
}

func (p *Printer) relation(node plan.Node, id plan.ID, ordinals []int) string {
	object := p.query.Catalog.ByID(catalog.ID(id))
	columns, alias := make([]string, len(ordinals)), ""
	for i, ordinal := range ordinals {
		columns[i] = object.Columns[ordinal].Name
		if table, ok := strings.CutSuffix(p.names[node][i], "."+columns[i]); !ok {
			columns[i] = named(columns[i], p.names[node][i])
		} else if table != object.Name {
			alias = " " + table
		}
	}
	name := object.Name
	if object.Schema != catalog.PublicSchema {
		name = object.Schema + "." + name
	}
	return name + alias + " " + tuple(columns)
}

func (p *Printer) where(filters []plan.Expr, names []string) string {
	if len(filters) == 0 {
		return ""
	}
	if len(filters) == 1 {
		return " where " + p.Expr(filters[0], names)
	}
	return " where " + p.Expr(&plan.And{Terms: filters}, names)
}

var joinNames = map[plan.JoinKind]string{
	plan.Inner: "Join", plan.LeftOuter: "Left Join", plan.RightOuter: "Right Join", plan.FullOuter: "Full Join",
	plan.Semi: "Semi Join", plan.Anti: "Anti Join",
}

func equalities(pairs []plan.JoinKey, left, right []string) (keys []string) {
	for _, key := range pairs {
		operator := " = "
		if key.NullsMatch {
			operator = " IS NOT DISTINCT FROM "
		}
		keys = append(keys, left[key.Left]+operator+right[key.Right])
	}
	return keys
}

func (p *Printer) join(n *plan.Join) string {
	left, right := p.names[n.Left], p.names[n.Right]
	keys := equalities(n.Keys, left, right)
	for _, r := range n.Ranges {
		keys = append(keys, fmt.Sprintf("%s %s %s", p.Expr(r.Left, left), r.Inequality, p.Expr(r.Right, right)))
	}
	on := cmp.Or(strings.Join(keys, " AND "), "every pair")
	return fmt.Sprintf("%s %s on %s%s", joinNames[n.Kind], tuple(p.names[n]), on, p.where(n.Filters, slices.Concat(left, right)))
}

var aggregateNames = map[plan.AggregateFunc]string{
	plan.Count: "count", plan.Sum: "sum", plan.Avg: "avg", plan.Min: "min", plan.Max: "max",
	plan.CountRows: "count", plan.ExactSum: "exact_sum", plan.BitAnd: "bit_and", plan.BitOr: "bit_or", plan.BitXor: "bit_xor",
}

func aggregateCalls(aggregates []plan.Aggregate, input, names []string) []string {
	calls := make([]string, len(aggregates))
	for i, a := range aggregates {
		arg := "*"
		if a.Func != plan.CountRows {
			arg = input[a.Column]
		}
		calls[i] = named(aggregateNames[a.Func]+"("+arg+")", names[i])
	}
	return calls
}

func (p *Printer) reduce(n *plan.Reduce) string {
	names := p.names[n]
	keys := tuple(names[:len(n.Keys)])
	if len(n.Aggregates) == 0 {
		return "Distinct " + keys
	}
	calls := aggregateCalls(n.Aggregates, p.names[n.Input], names[len(n.Keys):])
	if len(n.Keys) == 0 {
		return "Reduce " + tuple(calls)
	}
	return "Reduce " + tuple(calls) + " by " + keys
}

func order(keys []plan.SortKey, names []string) string {
	items := make([]string, len(keys))
	for i, key := range keys {
		if items[i] = names[key.Column]; key.Descending {
			items[i] += " DESC"
		}
		if key.NullsFirst && !key.Descending {
			items[i] += " NULLS FIRST"
		} else if !key.NullsFirst && key.Descending {
			items[i] += " NULLS LAST"
		}
	}
	return tuple(items)
}
