package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// Trace has what the binder made of the parts of a syntax tree, for writing it
// back as SQL. Its methods do nothing on nil, which is what a statement has.
type Trace struct {
	// Items has the items of FROM.
	Items map[ast.TableExpr]TracedItem
	// Windowed has the relation under each time window.
	Windowed map[*ast.Functions]ast.TableExpr
	// Names has that of each item of a select list, but for stars.
	Names map[ast.Expr]string
	// Results has the names of the columns of each set operation.
	Results map[*ast.Query][]string
	// Constants has the value that each string or NULL came to, or nil if it came to several.
	Constants map[*ast.Literal]*logical.Expr
	// Objects has the function of a call, or the relation that a string names.
	Objects map[ast.Expr]catalog.ID
	// Chosen has what each node of ast/deferred.go stood for.
	Chosen map[ast.Expr]ast.Expr
	// Keyed lists the tables whose primary keys let a GROUP BY leave columns out.
	Keyed []catalog.ID

	literals map[*logical.Expr]*ast.Literal
}

// TracedItem is an item of FROM.
type TracedItem struct {
	// Name qualifies its columns, unless it is a join.
	Name    string
	Columns []types.Column
	// Object is zero unless it is a relation in the catalog.
	Object catalog.ID
	// Unlisted has the positions of the columns that * leaves out.
	Unlisted []int
	// Scalar is set for a function whose whole row is its one column.
	Scalar bool
}

// StartTrace returns a trace of all that is bound from now on.
func (b *Binder) StartTrace() *Trace {
	b.trace = &Trace{
		Items: map[ast.TableExpr]TracedItem{}, Windowed: map[*ast.Functions]ast.TableExpr{}, Names: map[ast.Expr]string{},
		Constants: map[*ast.Literal]*logical.Expr{}, Objects: map[ast.Expr]catalog.ID{}, Chosen: map[ast.Expr]ast.Expr{},
		Results: map[*ast.Query][]string{}, literals: map[*logical.Expr]*ast.Literal{},
	}
	return b.trace
}

func (t *Trace) noteItem(written ast.TableExpr, s *scope, unlisted logical.ColumnSet) {
	if t == nil {
		return
	}
	item := TracedItem{Columns: (&Relation{Columns: s.columns}).Describe()}
	for i, column := range s.columns {
		if column.Expr.Op == logical.OpColumn && unlisted.Has(column.Expr.Column) {
			item.Unlisted = append(item.Unlisted, i)
		}
	}
	if len(s.tables) == 1 {
		if item.Name, item.Scalar = s.tables[0].name, s.tables[0].scalar; s.tables[0].object != nil {
			item.Object = s.tables[0].object.ID
		}
	}
	t.Items[written] = item
}

func (t *Trace) noteWindowed(window *ast.Functions, relation ast.TableExpr) {
	if t != nil {
		t.Windowed[window] = relation
	}
}

func (t *Trace) noteName(target ast.Expr, name string) {
	if t != nil {
		t.Names[target] = name
	}
}

func (t *Trace) noteResults(q *ast.Query, r *Relation) {
	if t == nil {
		return
	}
	t.Results[q] = nil
	for _, column := range r.Columns {
		t.Results[q] = append(t.Results[q], column.Name)
	}
}

func (t *Trace) noteLiteral(written *ast.Literal, untyped *logical.Expr) {
	if t != nil {
		t.literals[untyped] = written
	}
}

func (t *Trace) literalOf(untyped *logical.Expr) *ast.Literal {
	if t == nil {
		return nil
	}
	return t.literals[untyped]
}

func (t *Trace) noteConstant(untyped, typed *logical.Expr) {
	written := t.literalOf(untyped)
	if written == nil {
		return
	}
	if earlier, seen := t.Constants[written]; seen && (earlier == nil || earlier.Type != typed.Type) {
		typed = nil
	}
	t.Constants[written] = typed
}

func (t *Trace) noteRelation(written *ast.Literal, relation *catalog.Object) {
	if written != nil {
		t.noteObject(written, relation)
	}
}

func (t *Trace) noteObject(written ast.Expr, object *catalog.Object) {
	if t != nil && object != nil {
		t.Objects[written] = object.ID
	}
}

// chose returns chosen.
func (t *Trace) chose(written, chosen ast.Expr) ast.Expr {
	if t != nil {
		t.Chosen[written] = chosen
	}
	return chosen
}

func (t *Trace) noteKeyed(table *catalog.Object) {
	if t != nil && !slices.Contains(t.Keyed, table.ID) {
		t.Keyed = append(t.Keyed, table.ID)
	}
}
