package bind

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// fromItem is a bound item of FROM, or all of them.
type fromItem struct {
	node  logical.Node
	scope *scope
	// order is that of a lone view or subquery.
	order []logical.SortKey
	// arrival is as in a Relation, and includes order.
	arrival []logical.SortKey
	// unordered has the columns of a first item that has no arrival, if later ones do.
	unordered logical.ColumnSet
}

func noItem() fromItem { return fromItem{node: logical.OneRow(), scope: &scope{}} }

func (b *Binder) fromClause(items []ast.TableExpr) fromItem {
	if len(items) == 0 {
		return noItem()
	}
	from := b.tableExpr(items[0])
	for _, item := range items[1:] {
		if b.err != nil {
			break
		}
		next, lateral := b.itemAfter(from, item)
		from = fromItem{node: &logical.Join{Left: from.node, Right: next.node, Lateral: lateral}, scope: b.combine(from.scope, next.scope)}.after(from, next)
	}
	return from
}

// itemAfter binds an item of FROM, and returns what its LATERAL subqueries read of left.
func (b *Binder) itemAfter(left fromItem, item ast.TableExpr) (fromItem, []logical.Item) {
	f := &frame{
		context: context{scope: left.scope, clause: "FROM clause of their own query level"},
		outer:   b.lateral, continued: b.lateral != b.outer, lateral: true,
	}
	b.lateral = f
	right := b.tableExpr(item)
	b.lateral = f.outer
	return right, f.parametersOf(right.node)
}

func (b *Binder) countRelation(position int) {
	if b.relations++; b.relations > maxRelations {
		b.tooComplex(position, "it reads too many relations")
	}
}

func (b *Binder) tableExpr(written ast.TableExpr) fromItem {
	item := b.anyItem(written)
	b.trace.noteItem(written, item.scope, b.unlisted)
	return item
}

func (b *Binder) anyItem(item ast.TableExpr) fromItem {
	if b.countRelation(0); b.err != nil {
		return noItem()
	}
	switch n := item.(type) {
	case *ast.Subquery:
		if n.Lateral {
			defer func(outer *frame) { b.outer = outer }(b.outer)
			b.outer = b.lateral
		}
		return b.aliased(b.Nested(n.Query), "", n.Alias, nil)
	case *ast.Functions:
		if item, found := b.userSetFunction(n); found {
			return item
		}
		return b.functionsInFrom(n)
	case *ast.Join:
		return b.join(n)
	}
	n := item.(*ast.Table)
	if c := b.findCTE(n.Name); c != nil {
		return b.aliased(b.readCTE(c, n.Name.Position), n.Name.Name, n.Alias, nil)
	}
	object := b.Object(n.Name)
	if object == nil {
		return noItem()
	}
	return b.aliased(b.readChecked(object, n.Name.Position), object.Name, n.Alias, object)
}

// aliased brings a relation into scope, under its alias or else its name.
func (b *Binder) aliased(r *Relation, name string, alias ast.Alias, object *catalog.Object) fromItem {
	name = cmp.Or(alias.Name, name)
	s := &scope{columns: b.renamed(r.Columns, alias.Columns, `table "`+name+`"`, 0)}
	if name != "" {
		s.tables = []table{{name: name, columns: s.columns, object: object, aliased: alias.Name != ""}}
	}
	if scan, ok := r.Node.(*logical.Scan); ok {
		s.scans = []*logical.Scan{scan}
	}
	for _, column := range s.columns {
		if described := b.Plan.Column(column.Expr.Column); described.Table == "" {
			described.Table = name
		}
	}
	return fromItem{node: r.Node, scope: s, order: r.Order, arrival: slices.Concat(r.Order, r.arrival)}
}

// ViewDefinition is the Bound of a view.
type ViewDefinition struct{ Query *ast.Query }

// MaterializedDefinition is the Bound of a materialized view.
type MaterializedDefinition struct {
	// Order is as much of the view's ORDER BY as is on its own columns.
	Order []plan.SortKey
	// Explained is the plan as EXPLAIN shows it.
	Explained []string
	// Times describes its dates and timestamps, by position.
	Times map[int]logical.EventTime
}

// EventTimes implements logical.Timed.
func (d *MaterializedDefinition) EventTimes() map[int]logical.EventTime { return d.Times }

func (b *Binder) readObject(object *catalog.Object, position int) *Relation {
	switch {
	case object.Kind == catalog.View:
		return b.expandView(object, position)
	case object.Kind == catalog.Status && b.Plan.Maintained:
		b.Fail(position, sqlerr.Unsupported("reading %s.%s in %s", object.Schema, object.Name, b.definition).
			WithDetail("It is computed when it is read, so it has no changes to follow."))
	case object.Kind != catalog.Status && !object.Stored():
		b.Failf(position, sqlerr.WrongObjectType, `"%s" is %s`, object.Name, object.Kind.WithArticle())
	}
	b.ReadsStatus = b.ReadsStatus || object.Kind == catalog.Status && object.Schema == catalog.SystemSchema
	if timed, ok := object.Bound.(logical.Timed); ok {
		for _, time := range timed.EventTimes() {
			b.Plan.HasWatermarks = b.Plan.HasWatermarks || len(time.Frontier) > 0
		}
	}
	scan := &logical.Scan{Relation: object}
	r := &Relation{Node: scan}
	for ordinal, column := range object.Columns {
		id := b.Plan.NewColumn(logical.Column{Name: column.Name, Type: column.Type})
		scan.Columns, scan.Ordinals = append(scan.Columns, id), append(scan.Ordinals, ordinal)
		r.Columns = append(r.Columns, Column{column.Name, b.Plan.Read(id)})
	}
	for _, ordinal := range object.Key {
		r.arrival = append(r.arrival, logical.SortKey{Column: scan.Columns[ordinal]})
	}
	if view, ok := object.Bound.(*MaterializedDefinition); ok {
		for _, key := range view.Order {
			r.Order = append(r.Order, logical.SortKey{Column: scan.Columns[key.Column], Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
	}
	return r
}

// expandView binds a view's query afresh, as it was meant when it was created.
func (b *Binder) expandView(view *catalog.Object, position int) (r *Relation) {
	if b.within(view, position, func() { r = b.Nested(view.Bound.(*ViewDefinition).Query) }); b.err != nil {
		return noRelation()
	}
	for i, column := range view.Columns {
		r.Columns[i].Name = column.Name
	}
	return r
}
