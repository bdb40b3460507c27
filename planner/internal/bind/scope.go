package bind

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Column is a name for an expression, which is most often one column of a plan.
type Column struct {
	Name string
	Expr *logical.Expr
}

// table is a name that can qualify columns.
type table struct {
	name    string
	columns []Column
	// object is set if the name stands for a relation in the catalog.
	object  *catalog.Object
	aliased bool
	// scalar is set for a function of one column, whose whole row is that column.
	scalar bool
	// side is set if an outer join may give NULLs in place of the table's rows.
	side *nullableSide
}

// scope is what the FROM clause lets an expression name.
type scope struct {
	tables []table
	// columns can be named without a qualifier, and are what * stands for.
	columns []Column
	// scans are the tables read directly, whose keys determine their columns.
	scans []*logical.Scan
	// subqueries are those bound in this scope so far.
	subqueries []writtenSubquery
}

// context is the place in which an expression stands.
type context struct {
	scope *scope
	// clause names the place in messages.
	clause string
	// grouping collects aggregates, and is nil where they are not allowed.
	grouping *grouping
	// inAggregate is set for the arguments of an aggregate.
	inAggregate bool
	// windows collects window functions, and is nil where they are not allowed.
	windows *windowing
	// allowsSets says that set-returning functions may be called.
	allowsSets bool
}

// withoutColumns returns a context in which no column can be named.
func withoutColumns(clause string) context { return context{scope: &scope{}, clause: clause} }

// columnRef looks in the context's scope, and then in those of the enclosing queries.
func (b *Binder) columnRef(c context, ref *ast.ColumnRef) *logical.Expr {
	if found, settled := b.findColumn(c.scope, ref); settled {
		return placed(found, ref.Position())
	}
	for f := b.outer; f != nil; f = f.outer {
		found, settled := b.findColumn(f.context.scope, ref)
		if !settled {
			continue
		}
		for sibling := f; sibling.continued; sibling = sibling.outer {
			if _, again := b.findColumn(sibling.outer.context.scope, ref); again {
				return b.ambiguous(ref)
			}
		}
		return b.outerValue(f, found, ref.Position())
	}
	if ref.Schema == "" {
		if row := b.wholeRow(c.scope, ref.Table, ref.Name, ref.Position()); row != nil {
			return row
		}
	}
	if ref.Table != "" {
		return b.Fail(ref.Position(), c.scope.missingTable(ref.Table))
	}
	return b.Fail(ref.Position(), c.scope.missingColumn(ref))
}

// findColumn also reports whether the scope settles the name, if only as an error.
func (b *Binder) findColumn(s *scope, ref *ast.ColumnRef) (found *logical.Expr, settled bool) {
	candidates := s.columns
	if ref.Table != "" {
		t := s.table(ref.Schema, ref.Table)
		if t == nil {
			return nil, false
		}
		candidates = t.columns
	}
	for _, column := range candidates {
		if column.Name != ref.Name {
			continue
		}
		if found != nil {
			return b.ambiguous(ref), true
		}
		found = b.noteRead(column.Expr)
	}
	if found == nil {
		found = b.tableOID(s, ref)
	}
	if found == nil && ref.Table != "" {
		return b.Fail(ref.Position(), s.missingColumn(ref)), true
	}
	return found, found != nil
}

func (b *Binder) ambiguous(ref *ast.ColumnRef) *logical.Expr {
	return b.Failf(ref.Position(), sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, ref.Name)
}

// placed returns a copy of e that stands at a position.
func placed(e *logical.Expr, position int) *logical.Expr {
	e = e.WithArgs(e.Args)
	e.Position = position
	return e
}

// table returns the table with a name, or nil.
func (s *scope) table(schema, name string) *table {
	for i, t := range s.tables {
		if t.name == name && (schema == "" || !t.aliased && t.object != nil && t.object.Schema == schema) {
			return &s.tables[i]
		}
	}
	return nil
}

// qualifiedStar returns the columns of a table of this query or of an enclosing one.
func (b *Binder) qualifiedStar(s *scope, star *ast.Star) (columns []Column) {
	if t := s.table(star.Schema, star.Table); t != nil {
		return b.noteReads(t.columns)
	}
	for f := b.outer; f != nil; f = f.outer {
		if t := f.context.scope.table(star.Schema, star.Table); t != nil {
			for _, column := range b.noteReads(t.columns) {
				columns = append(columns, Column{column.Name, b.outerValue(f, column.Expr, star.Position())})
			}
			return columns
		}
	}
	b.Fail(star.Position(), s.missingTable(star.Table))
	return nil
}

func (s *scope) missingTable(name string) error {
	err := sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name)
	for _, t := range s.tables {
		if t.aliased && t.object != nil && t.object.Name == name {
			err = sqlerr.New(sqlerr.UndefinedTable, `invalid reference to FROM-clause entry for table "%s"`, name).
				WithHint(`Perhaps you meant to reference the table alias "%s".`, t.name)
		}
	}
	return err
}

func (s *scope) missingColumn(ref *ast.ColumnRef) error {
	err := sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, ref.Name)
	if ref.Table != "" {
		err = sqlerr.New(sqlerr.UndefinedColumn, "column %s.%s does not exist", ref.Table, ref.Name)
	}
	const farthest = 3
	var nearest []any
	least := min(farthest, len(ref.Name)/2)
	for _, t := range s.tables {
		for _, column := range t.columns {
			distance := editDistance(ref.Name, column.Name)
			if ref.Table != "" {
				distance += editDistance(ref.Table, t.name)
			}
			if distance < least {
				least, nearest = distance, nil
			}
			if distance == least {
				nearest = append(nearest, t.name+"."+column.Name)
			}
		}
	}
	switch len(nearest) {
	case 1:
		return err.WithHint(`Perhaps you meant to reference the column "%s".`, nearest...)
	case 2:
		return err.WithHint(`Perhaps you meant to reference the column "%s" or the column "%s".`, nearest...)
	}
	return err
}

// editDistance counts the insertions, deletions and replacements from a to b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// describe returns a column's name as the query would qualify it.
func (s *scope) describe(q *logical.Query, id logical.ColumnID) string {
	for _, t := range s.tables {
		for _, column := range t.columns {
			if column.Expr.Op == logical.OpColumn && column.Expr.Column == id {
				return t.name + "." + column.Name
			}
		}
	}
	return cmp.Or(q.Column(id).Table, "unnamed_subquery") + "." + q.Column(id).Name
}

// combine returns the scope of two items side by side.
func (b *Binder) combine(left, right *scope) *scope {
	for _, t := range right.tables {
		if slices.ContainsFunc(left.tables, func(other table) bool { return other.name == t.name }) {
			b.Failf(0, sqlerr.DuplicateAlias, `table name "%s" specified more than once`, t.name)
		}
	}
	if len(left.tables)+len(right.tables) > maxJoined {
		b.tooComplex(0, "it joins too many relations")
	}
	return &scope{
		tables:  slices.Concat(left.tables, right.tables),
		columns: slices.Concat(left.columns, right.columns),
		scans:   slices.Concat(left.scans, right.scans),
	}
}

// renamed returns columns with the first of them given other names.
func (b *Binder) renamed(columns []Column, names []string, owner string, position int) []Column {
	if len(names) > len(columns) {
		b.Failf(position, sqlerr.InvalidColumnReference, "%s has %d columns available but %d columns specified",
			owner, len(columns), len(names))
		return columns
	}
	columns = slices.Clone(columns)
	for i, name := range names {
		columns[i].Name = name
	}
	return columns
}
