package unparse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// unnamed is the alias of a subquery that has none, which PostgreSQL 15 requires.
const unnamed = "unnamed_subquery"

// item writes an item of FROM and adds it to the scope. It returns the item's columns.
func (p *Printer) item(written ast.TableExpr) (text string, columns []column) {
	if join, ok := written.(*ast.Join); ok {
		return p.join(join)
	}
	var t table
	switch n := written.(type) {
	case *ast.Table:
		text, t = p.relation(n)
	case *ast.Subquery:
		p.scope.hidden = !n.Lateral
		text = when(n.Lateral, "LATERAL ") + "(" + p.subquery(n.Query) + ")"
		p.scope.hidden, t = false, p.derived(n)
		text += aliasOf(&t, n.Alias.Columns)
	case *ast.Functions:
		text, t = p.functions(n)
	}
	p.scope.tables, p.scope.columns = append(p.scope.tables, t), append(p.scope.columns, t.columns...)
	return text, t.columns
}

func columnList(names []string) string { return when(len(names) > 0, "("+quoteAll(names)+")") }

// derived returns an item whose columns keep the names that the definition knows.
func (p *Printer) derived(written ast.TableExpr) table {
	traced := p.trace.Items[written]
	t := table{known: traced.Name, name: p.scope.freeName(cmp.Or(traced.Name, unnamed))}
	for _, known := range traced.Columns {
		c := newColumn(known.Name, t.name, known.Name)
		c.t = known.Type
		t.columns = append(t.columns, c)
	}
	return t
}

// distinctNames renames, in place, the columns of t that could not be named singly. It returns all the names if it did.
func distinctNames(t *table) []string {
	taken, renamed := &scope{}, false
	var names []string
	for i, c := range t.columns {
		name := taken.freeName(c.name)
		taken.tables, names, renamed = append(taken.tables, table{name: name}), append(names, name), renamed || name != c.name
		t.columns[i].name, t.columns[i].text = name, newColumn(c.known, t.name, name).text
	}
	if !renamed {
		return nil
	}
	return names
}

// aliasOf writes the alias of a derived item.
func aliasOf(t *table, written []string) string {
	if names := distinctNames(t); names != nil {
		written = names
	}
	return " " + quote(t.name) + columnList(written)
}

func (p *Printer) relation(n *ast.Table) (string, table) {
	traced := p.trace.Items[n]
	object := p.namer.ByID(traced.Object)
	if object == nil || object.Kind == catalog.Sequence {
		t, text := p.derived(n), quote(n.Name.Name)
		if object != nil {
			text = p.relationName(object)
		}
		for i := range t.columns {
			t.columns[i].unlisted = slices.Contains(traced.Unlisted, i)
		}
		if alias := aliasOf(&t, n.Alias.Columns); alias != " "+text {
			text += alias
		}
		return text, t
	}
	t := table{known: traced.Name, name: p.scope.freeName(cmp.Or(n.Alias.Name, object.Name))}
	t.columns = p.knownColumns(object, t.name)
	for i := range t.columns {
		t.columns[i].known = traced.Columns[i].Name
		t.changed = t.changed || t.columns[i].known != t.columns[i].name
	}
	t.changed = t.changed || len(t.columns) != len(object.Columns)
	return p.relationName(object) + when(t.name != object.Name, " "+quote(t.name)), t
}

func (p *Printer) relationName(object *catalog.Object) string {
	if slices.Contains(p.ctes, object.Name) {
		return catalog.Qualified(object.Schema, object.Name)
	}
	return p.namer.Name(object)
}

func (p *Printer) functions(n *ast.Functions) (string, table) {
	if relation := p.trace.Windowed[n]; relation != nil {
		return p.timeWindow(n, relation)
	}
	definitions := func(columns []ast.ColumnDefinition) string {
		return "(" + joined(columns, ", ", func(c ast.ColumnDefinition) string { return quote(c.Name) + " " + p.typeName(c.Type) }) + ")"
	}
	var text string
	first := n.Calls[0]
	if len(n.Calls) == 1 && (first.Columns == nil || !n.Ordinality && n.Alias.Columns == nil) {
		text = p.expr(first.Call)
	} else {
		text = "ROWS FROM(" + joined(n.Calls, ", ", func(item ast.FunctionItem) string {
			return p.expr(item.Call) + when(item.Columns != nil, " AS "+definitions(item.Columns))
		}) + ")"
		first.Columns = nil
	}
	t := p.derived(n)
	if t.scalar = p.trace.Items[n].Scalar; first.Columns != nil {
		return text + " " + quote(t.name) + definitions(first.Columns), t
	}
	var names []string
	for _, c := range t.columns {
		names = append(names, c.name)
	}
	return text + when(n.Ordinality, " WITH ORDINALITY") + aliasOf(&t, names), t
}

// timeWindow writes tumble and its kin, whose columns are those that their relation has now.
func (p *Printer) timeWindow(n *ast.Functions, relation ast.TableExpr) (string, table) {
	call, outer := n.Calls[0].Call.(*ast.Call), p.scope
	// The arguments see only the relation, and need no qualifier.
	p.scope = &scope{}
	var source string
	var inner table
	if subquery, ok := relation.(*ast.Subquery); ok {
		p.scope = &scope{outer: outer.outer}
		source = "(" + p.subquery(subquery.Query) + ")"
		inner = p.derived(subquery)
	} else {
		source, inner = p.relation(relation.(*ast.Table))
	}
	for i, c := range inner.columns {
		inner.columns[i].text = when(c.text != "", quote(c.name))
	}
	p.scope = &scope{tables: []table{inner}, columns: inner.columns, outer: outer.outer}
	text := call.Name + "(" + source + ", " + p.list(call.Args[1:]) + ")"
	p.scope = outer
	t := p.derived(n)
	present := slices.DeleteFunc(slices.Clone(inner.columns), func(c column) bool { return c.known == "window_start" || c.known == "window_end" })
	present = append(present, column{name: "window_start"}, column{name: "window_end"})
	for i := range t.columns {
		t.columns[i].name, t.columns[i].text = present[i].name, newColumn("", t.name, present[i].name).text
	}
	t.changed = inner.changed || n.Alias.Columns != nil
	return text + " " + quote(t.name), t
}

var joinKeywords = map[ast.JoinKind]string{ast.InnerJoin: "JOIN", ast.LeftJoin: "LEFT JOIN", ast.RightJoin: "RIGHT JOIN", ast.FullJoin: "FULL JOIN"}

// join writes USING and NATURAL as ON, and leaves aliases out. Each could come to
// mean something else when a table's columns change.
func (p *Printer) join(n *ast.Join) (string, []column) {
	const indent = 5
	s, traced := p.scope, p.trace.Items[n]
	firstTable, firstColumn := len(s.tables), len(s.columns)
	left, leftColumns := p.item(n.Left)
	right, rightColumns := p.item(n.Right)
	if _, nested := n.Right.(*ast.Join); nested && p.pretty {
		right = "(" + right + ")"
	}
	var conditions []string
	if n.On != nil {
		p.scope = &scope{tables: s.tables[firstTable:], columns: s.columns[firstColumn:], outer: &scope{tables: s.tables, hidden: true, outer: s.outer}}
		conditions, p.scope = append(conditions, p.expr(n.On)), s
	}
	using := n.Using
	for _, c := range leftColumns {
		if n.Natural && named(rightColumns, c.known) != nil {
			using = append(slices.Clip(using), c.known)
		}
	}
	var merged []column
	for i, known := range using {
		l, r := named(leftColumns, known), named(rightColumns, known)
		conditions, merged = append(conditions, l.text+" = "+r.text), append(merged, p.merge(n.Kind, *l, *r, traced.Columns[i].Type))
	}
	columns := slices.Concat(merged, slices.DeleteFunc(slices.Concat(leftColumns, rightColumns), func(c column) bool { return slices.Contains(using, c.known) }))
	if n.UsingAlias != "" {
		s.tables = append(s.tables, table{known: n.UsingAlias, columns: merged})
	}
	if n.Alias.Name != "" {
		for i := range columns {
			columns[i].known = traced.Columns[i].Name
		}
		for i := firstTable; i < len(s.tables); i++ {
			s.tables[i].known = ""
		}
		s.tables = append(s.tables, table{known: n.Alias.Name, columns: columns})
	}
	s.columns = append(s.columns[:firstColumn:firstColumn], columns...)
	text := left + p.line(indent) + "CROSS JOIN " + right
	if len(conditions) > 0 || n.Kind != ast.InnerJoin {
		text = left + p.line(indent) + joinKeywords[n.Kind] + " " + right + " ON " + p.grouped(cmp.Or(strings.Join(conditions, " AND "), "true"))
	}
	return p.grouped(text), columns
}

// merge returns the one column that USING makes of two, which has type t.
func (p *Printer) merge(kind ast.JoinKind, left, right column, t types.Type) column {
	merged := left
	switch {
	case kind == ast.FullJoin:
		return column{known: left.known, text: "COALESCE(" + left.text + ", " + right.text + ")", t: t}
	case kind == ast.RightJoin, kind == ast.InnerJoin && left.t != t && right.t == t:
		merged = right
	}
	if merged.t != t {
		merged = column{known: left.known, text: "(" + merged.text + "::" + p.namer.TypeName(t) + ")", t: t}
	}
	return merged
}
