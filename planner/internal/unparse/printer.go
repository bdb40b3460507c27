package unparse

import (
	"strings"

	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Printer writes the parts of one definition, once its binder has bound them.
type Printer struct {
	binder *bind.Binder
	trace  *bind.Trace
	namer  catalog.Namer
	// pretty leaves out the parentheses that precedence makes needless.
	pretty bool
	// scope is that of the innermost query, and depth counts the queries around it.
	scope *scope
	depth int
	// margin is added to every indent.
	margin int
	// ctes has the name of every query of a WITH clause so far.
	ctes []string
}

// New returns a printer of what a binder goes on to bind. The binder must be rebinding a definition.
func New(binder *bind.Binder, path []string, pretty bool) *Printer {
	return &Printer{binder: binder, trace: binder.StartTrace(), namer: catalog.Namer{Catalog: binder.Plan.Catalog, Path: path}, pretty: pretty, scope: &scope{}}
}

// View writes a query whose columns must have the given names.
func (p *Printer) View(q *ast.Query, names []string) string {
	text, named := p.query(q, names)
	if !named {
		return " SELECT *\n   FROM (" + text + ") " + quote(unnamed) + "(" + quoteAll(names) + ")"
	}
	return text
}

// OverRow writes an expression about one row of a relation, which may be nil.
func (p *Printer) OverRow(relation *catalog.Object, e ast.Expr) string {
	if p.scope = (&scope{}); relation != nil {
		columns := p.knownColumns(relation, "")
		p.scope = &scope{columns: columns, tables: []table{{known: p.bindingOf(relation.ID).Name, name: relation.Name, columns: columns}}}
	}
	return p.expr(e)
}

// IndexKey is OverRow with the parentheses that CREATE INDEX needs.
func (p *Printer) IndexKey(relation *catalog.Object, e ast.Expr) string {
	text := p.OverRow(relation, e)
	switch p.chosen(e).(type) {
	case *ast.ColumnRef, *ast.Call, *ast.Coalesce, *ast.NullIf, *ast.Extreme:
		return text
	}
	return "(" + text + ")"
}

// Body writes the query of a function. With asValue, it writes only its one expression.
func (p *Printer) Body(f *ast.CreateFunction, asValue bool) string {
	parameters := table{known: f.Name.Name, name: f.Name.Name}
	for _, parameter := range f.Parameters {
		// Within a query, a column that a table gains must not take the parameter's place.
		c := newColumn(parameter.Name, f.Name.Name, parameter.Name)
		if asValue && !bind.HasSubquery(f.Body) {
			c = newColumn(parameter.Name, "", parameter.Name)
		}
		parameters.columns = append(parameters.columns, c)
	}
	if p.scope = (&scope{columns: parameters.columns, tables: []table{parameters}}); asValue {
		return p.expr(f.Body.Body.(*ast.Select).Targets[0].Expr)
	}
	p.margin = 1
	return p.subquery(f.Body)
}

// Keyed lists the tables whose primary keys the definition relies on.
func (p *Printer) Keyed() []catalog.ID { return p.trace.Keyed }

func (p *Printer) refuse(node any) string {
	p.binder.Failf(0, sqlerr.InternalError, "a node of type %T cannot be written as SQL", node)
	return ""
}

// line starts a new line, on which a keyword is indented by so many spaces.
func (p *Printer) line(indent int) string {
	const perQuery = 8
	return "\n" + strings.Repeat(" ", perQuery*max(p.depth-1, 0)+p.margin+indent)
}

func quote(name string) string { return functions.QuoteIdentifier(name) }

func quoteAll(names []string) string { return joined(names, ", ", quote) }

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func joined[T any](list []T, separator string, write func(T) string) string {
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = write(item)
	}
	return strings.Join(texts, separator)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
