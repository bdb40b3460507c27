package unparse

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
)

// The indents that put the ends of the clauses' keywords under that of SELECT.
const (
	selectIndent = 1
	clauseIndent = 2
	fromIndent   = 3
	listIndent   = 4
)

func (p *Printer) subquery(q *ast.Query) string {
	text, _ := p.query(q, nil)
	return text
}

// query writes q, with a space in front. It reports whether it could give the columns the wanted names, if any.
func (p *Printer) query(q *ast.Query, names []string) (text string, named bool) {
	p.depth++
	defer func() { p.depth-- }()
	return p.queryHere(q, names)
}

func (p *Printer) queryHere(q *ast.Query, names []string) (text string, named bool) {
	outer := p.scope
	p.scope = &scope{outer: outer}
	defer func() { p.scope = outer }()
	with := p.with(q.With)
	// results has what ORDER BY writes for each name of a result column.
	var results []column
	switch body := q.Body.(type) {
	case *ast.Select:
		text, results, named = p.selectBlock(body, names)
	case *ast.Values:
		text = " VALUES " + joined(body.Rows, ", ", func(row []ast.Expr) string { return "(" + p.list(row) + ")" })
	case *ast.SetOperation:
		var left string
		left, named = p.operand(body.Left, body, names)
		right, _ := p.operand(body.Right, nil, nil)
		text = left + p.line(0) + string(body.Operator) + when(body.All, " ALL") + p.line(0) + right
		for i, name := range p.trace.Results[q] {
			results = append(results, column{known: name, text: strconv.Itoa(i + 1)})
		}
	}
	if len(q.OrderBy) > 0 {
		text += p.line(clauseIndent) + "ORDER BY " + joined(q.OrderBy, ", ", func(key ast.SortKey) string {
			return p.resultOr(key.Expr, results) + direction(key)
		})
	}
	if p.scope = outer; q.Offset != nil {
		text += p.line(selectIndent) + "OFFSET " + p.operandText(q.Offset, atom)
	}
	if q.WithTies {
		text += p.line(selectIndent) + "FETCH FIRST (" + p.expr(q.Limit) + ") ROWS WITH TIES"
	} else if q.Limit != nil {
		text += p.line(selectIndent) + "LIMIT " + p.expr(q.Limit)
	}
	return with + text, named
}

// operand writes one side of a set operation. The left one is given its parent, as a chain needs no parentheses.
func (p *Printer) operand(q *ast.Query, parent *ast.SetOperation, names []string) (string, bool) {
	text, named := p.queryHere(q, names)
	inner, nested := q.Body.(*ast.SetOperation)
	if nested && (parent == nil || inner.Operator != parent.Operator) || len(q.With)+len(q.OrderBy) > 0 || q.Limit != nil || q.Offset != nil {
		text = "(" + text + ")"
	}
	return text, named
}

func (p *Printer) with(ctes []ast.CTE) string {
	if len(ctes) == 0 {
		return ""
	}
	for _, cte := range ctes {
		p.ctes = append(p.ctes, cte.Name)
	}
	const queryIndent = 8
	sharing := map[ast.Sharing]string{ast.Materialized: "MATERIALIZED ", ast.NotMaterialized: "NOT MATERIALIZED "}
	return " WITH " + when(ctes[0].Recursive, "RECURSIVE ") + joined(ctes, ", ", func(cte ast.CTE) string {
		text := quote(cte.Name) + columnList(cte.Columns) + " AS " + sharing[cte.Sharing] + "(" + p.line(queryIndent) + p.subquery(cte.Query) + p.line(queryIndent) + ")"
		if s := cte.Search; s != nil {
			text += " SEARCH " + map[bool]string{true: "BREADTH", false: "DEPTH"}[s.BreadthFirst] + " FIRST BY " + quoteAll(s.By) + " SET " + quote(s.Set)
		}
		if c := cte.Cycle; c != nil {
			text += " CYCLE " + quoteAll(c.By) + " SET " + quote(c.Set) + " TO " + p.mark(c.Marked) + " DEFAULT " + p.mark(c.Unmarked) + " USING " + quote(c.Using)
		}
		return text
	}) + p.line(0)
}

// mark writes a constant where the grammar takes nothing else.
func (p *Printer) mark(e ast.Expr) string {
	switch n := e.(type) {
	case *ast.Cast:
		return p.typeName(n.Type) + " " + p.mark(n.Arg)
	case *ast.Literal:
		return bareLiteral(n)
	}
	return p.expr(e)
}

func (p *Printer) selectBlock(n *ast.Select, names []string) (text string, results []column, named bool) {
	var from string
	if len(n.From) > 0 {
		from = p.line(fromIndent) + "FROM " + joined(n.From, ","+p.line(listIndent), func(item ast.TableExpr) string {
			text, _ := p.item(item)
			return text
		})
	}
	targets, results, named := p.targets(n.Targets, names)
	text = " SELECT" + when(n.Distinct, " DISTINCT")
	if len(n.DistinctOn) > 0 {
		text += " DISTINCT ON (" + joined(n.DistinctOn, ", ", func(e ast.Expr) string { return p.resultOr(e, results) }) + ")"
	}
	text += when(len(targets) > 0, " ") + strings.Join(targets, ","+p.line(listIndent)) + from
	if n.Where != nil {
		text += p.line(clauseIndent) + "WHERE " + p.expr(n.Where)
	}
	if len(n.GroupBy) > 0 {
		text += p.line(clauseIndent) + "GROUP BY " + when(n.GroupDistinct, "DISTINCT ") + p.groupingItems(n.GroupBy, results)
	}
	if n.Having != nil {
		text += p.line(selectIndent) + "HAVING " + p.expr(n.Having)
	}
	if len(n.Windows) > 0 {
		text += p.line(clauseIndent) + "WINDOW " + joined(n.Windows, ", ", func(w *ast.Window) string { return quote(w.Name) + " AS " + p.window(w) })
	}
	return text, results, named
}

// targets writes a select list, whose columns get the given names or else keep those that the definition knows.
func (p *Printer) targets(list []ast.Target, names []string) (texts []string, results []column, named bool) {
	// The columns of (row).* are not counted, so after one positions are unknown.
	named = !slices.ContainsFunc(list, func(t ast.Target) bool { star, ok := t.Expr.(*ast.Star); return ok && star.Row != nil })
	var written []string
	add := func(c column) {
		name, reference := c.known, c.text
		if named && len(texts) < len(names) {
			name = names[len(texts)]
		}
		// A column is written again, unless it could be taken for another of the list.
		if named && (c.name == "" || slices.Contains(written, c.text)) {
			reference = strconv.Itoa(len(texts) + 1)
		}
		texts, written = append(texts, c.text+when(name != c.name, " AS "+quote(name))), append(written, c.text)
		results = append(results, column{known: c.known, text: reference})
	}
	for _, target := range list {
		switch n := p.chosen(target.Expr).(type) {
		case *ast.Star:
			if n.Row != nil {
				texts = append(texts, p.expr(n))
				continue
			}
			for _, c := range p.star(n) {
				add(c)
			}
		case *ast.ColumnRef:
			c := column{known: p.trace.Names[target.Expr], text: p.expr(n)}
			if read := p.scope.column(n); read != nil {
				c.name = read.name
			}
			add(c)
		default:
			add(column{known: p.trace.Names[target.Expr], text: p.expr(n)})
		}
	}
	return texts, results, named
}

// resultOr writes an expression in which a bare name may be that of a result column.
func (p *Printer) resultOr(e ast.Expr, results []column) string {
	if ref, ok := e.(*ast.ColumnRef); ok && ref.Table == "" && named(results, ref.Name) != nil {
		return named(results, ref.Name).text
	}
	return p.expr(e)
}

func (p *Printer) groupingItems(items []ast.Expr, results []column) string {
	keywords := map[ast.GroupingKind]string{ast.Rollup: "ROLLUP", ast.Cube: "CUBE", ast.GroupingSets: "GROUPING SETS "}
	return joined(items, ", ", func(item ast.Expr) string {
		switch n := item.(type) {
		case *ast.GroupingSet:
			return keywords[n.Kind] + "(" + p.groupingItems(n.Items, results) + ")"
		case *ast.ColumnRef:
			// Here a column of FROM comes before one of the result.
			if named(p.scope.columns, n.Name) == nil {
				return p.resultOr(n, results)
			}
		}
		return p.expr(item)
	})
}

func direction(key ast.SortKey) string {
	nulls := map[bool]string{true: " NULLS FIRST", false: " NULLS LAST"}
	return when(key.Descending, " DESC") + when(key.NullsFirst != key.Descending, nulls[key.NullsFirst])
}

func (p *Printer) sortKeys(keys []ast.SortKey) string {
	return "ORDER BY " + joined(keys, ", ", func(key ast.SortKey) string { return p.expr(key.Expr) + direction(key) })
}

func (p *Printer) window(w *ast.Window) string {
	if w.Whole {
		return quote(w.Base)
	}
	var parts []string
	if w.Base != "" {
		parts = append(parts, quote(w.Base))
	}
	if len(w.PartitionBy) > 0 {
		parts = append(parts, "PARTITION BY "+p.list(w.PartitionBy))
	}
	if len(w.OrderBy) > 0 {
		parts = append(parts, p.sortKeys(w.OrderBy))
	}
	if f := w.Frame; f != nil {
		units := [...]string{ast.FrameRange: "RANGE", ast.FrameRows: "ROWS", ast.FrameGroups: "GROUPS"}
		exclusions := [...]string{ast.ExcludeCurrentRow: " EXCLUDE CURRENT ROW", ast.ExcludeGroup: " EXCLUDE GROUP", ast.ExcludeTies: " EXCLUDE TIES"}
		parts = append(parts, units[f.Unit]+" BETWEEN "+p.frameBound(f.Start)+" AND "+p.frameBound(f.End)+exclusions[f.Exclude])
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func (p *Printer) frameBound(bound ast.FrameBound) string {
	keyword := [...]string{
		ast.UnboundedPreceding: "UNBOUNDED PRECEDING", ast.Preceding: "PRECEDING", ast.CurrentRow: "CURRENT ROW",
		ast.Following: "FOLLOWING", ast.UnboundedFollowing: "UNBOUNDED FOLLOWING",
	}[bound.Kind]
	if bound.Offset == nil {
		return keyword
	}
	return p.operandText(bound.Offset, additive) + " " + keyword
}
