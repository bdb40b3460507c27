package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var notWritable = map[catalog.Kind]string{
	catalog.Source:           "A source holds what its upstream holds. Change the data there.",
	catalog.View:             "A view follows the relations that it reads. Change those.",
	catalog.MaterializedView: "A materialized view follows the relations that it reads. Change those.",
}

// Writable returns the table with a name, or nil after an error. The verb is
// such as "insert into".
func (b *Binder) Writable(name ast.Name, verb string) *catalog.Object {
	object := b.Object(name)
	if object == nil || object.Kind == catalog.Table {
		return object
	}
	err := sqlerr.New(sqlerr.WrongObjectType, `cannot %s %s "%s"`, verb, object.Kind, object.Name)
	if !object.InSystemSchema() {
		err.Hint = notWritable[object.Kind]
	}
	b.Fail(name.Position, err)
	return nil
}

// Fields returns the position in table of each named column, or of every column
// if none is named.
func (b *Binder) Fields(table *catalog.Object, names []ast.Identifier) (fields []int) {
	if len(names) == 0 {
		for i := range table.Columns {
			fields = append(fields, i)
		}
	}
	for _, name := range names {
		switch i := b.Ordinal(table, name); {
		case i < 0:
		case slices.Contains(fields, i):
			b.Failf(name.Position(), sqlerr.DuplicateColumn, `column "%s" specified more than once`, name.Name)
		default:
			fields = append(fields, i)
		}
	}
	return fields
}

// Ordinal returns the position of a column of table, or -1 after an error.
func (b *Binder) Ordinal(table *catalog.Object, name ast.Identifier) int {
	i := table.Ordinal(name.Name)
	if i < 0 {
		b.Fail(name.Position(), NoSuchColumn(table, name.Name))
	}
	return i
}

// NoSuchColumn is the error for a name that is not that of a relation's column.
func NoSuchColumn(relation *catalog.Object, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, relation.Name)
}

func (b *Binder) identity(table *catalog.Object, ordinal int) ast.IdentityKind {
	if stored := b.Plan.Catalog.DefaultOf(table.ID, ordinal); stored != nil {
		return stored.Identity
	}
	return ""
}

func generatedAlways(message, column string) *sqlerr.Error {
	return sqlerr.New(sqlerr.GeneratedAlways, message, column).WithDetail(`Column "%s" is an identity column defined as GENERATED ALWAYS.`, column)
}

// computed returns the relation of the given columns over input.
func (b *Binder) computed(input logical.Node, columns []Column) *Relation {
	project := &logical.Project{Input: input}
	r := &Relation{Node: project, Columns: make([]Column, len(columns))}
	for i, column := range columns {
		r.Columns[i] = Column{column.Name, b.Plan.Read(b.Plan.Compute(project, column.Name, column.Expr))}
	}
	return r
}

// restartWith brings a write's CTEs into scope for one more of its plans.
func (b *Binder) restartWith(definitions []ast.CTE) {
	b.ctes = nil
	b.with(definitions)
}

func (b *Binder) returning(s *scope, targets []ast.Target) []Column {
	b.guardReads(s)
	list := &block{scope: s}
	b.selectList(list, context{scope: s, clause: "RETURNING"}, targets)
	for i, column := range list.targets {
		list.targets[i].Expr = b.typed(column.Expr)
	}
	return list.targets
}
