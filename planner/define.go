package planner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Definition is a planned CREATE, ALTER, DROP or COMMENT: the catalog that it
// leads to, and what the data needs in order to follow.
type Definition struct {
	Tag               string
	Notices, Warnings []*sqlerr.Error
	Catalog           *catalog.Catalog
	// Builds has the objects that need operators, each after those that it reads.
	// One that has them already gives them up.
	Builds []Build
	// Replanned lists the objects whose plans are new, and Redefines says that
	// the views among them may now have other rows.
	Replanned []catalog.ID
	Redefines bool
	// Reshape, Fill and Validation may be nil.
	Reshape    *Reshape
	Fill       *Write
	Validation *Validation
	// Restarts has the next value of each sequence that starts again.
	Restarts map[catalog.ID]int64
}

// Reshape carries the rows of a table over to its new columns or key.
type Reshape struct {
	Table catalog.ID
	// Sources has the former position of each column, or Added.
	Sources []int
	// Defaults has for each column what rows get in place of NULL, or nil.
	Defaults []plan.Expr
	// Conversions has the columns whose type changes, which count as added.
	Conversions []Conversion
	// Generated then computes the row again with its new generated columns, or is nil.
	Generated []plan.Expr
	// Loosens says that plans may have relied on a column or a constraint that is gone.
	Loosens bool
}

// Conversion computes a column from the table's row as it was.
type Conversion struct {
	Column int
	Value  plan.Expr
}

// Added is the source of a new column.
const Added = -1

// Validation is what every row of a table must pass, besides NOT NULL.
type Validation struct {
	Table       *catalog.Object
	Checks      []Check
	ForeignKeys []*catalog.Object
}

func (*Definition) planned() {}

// definer plans a Definition, by editing the planner's catalog step by step.
type definer struct {
	*planner
	*Definition
	statement ast.Statement
	// before is the catalog that it began with.
	before *catalog.Catalog
	// altered is the object of an ALTER, as it was.
	altered *catalog.Object
	// stale has the objects to plan again, along with whatever reads them.
	stale []catalog.ID
	// unchecked has the table whose rows must be checked, and its constraints to check them by.
	unchecked   catalog.ID
	constraints []catalog.ID
}

func (p *planner) define(statement ast.Definition) Statement {
	d := &definer{planner: p, Definition: &Definition{}, statement: statement, before: p.cat()}
	switch s := statement.(type) {
	case *ast.Alter:
		d.alter(s)
	case *ast.Drop:
		d.drop(s)
	case ast.Access:
		d.access(s)
	case *ast.SetSecret:
		d.setSecret(s)
	case *ast.Comment:
		d.comment(s)
	default:
		d.createAny(s)
	}
	if !d.failed() {
		d.replanStale()
		d.planAddedGenerated()
		d.planValidation()
	}
	d.Catalog = d.cat()
	return d.Definition
}

func (d *definer) createAny(statement ast.Statement) {
	switch s := statement.(type) {
	case *ast.CreateTable:
		d.createTable(s)
	case *ast.CreateTableAs:
		d.createTableAs(s)
	case *ast.CreateView:
		if s.Materialized {
			d.createOrReplaceMaterialized(s)
		} else if view := d.createView(s); s.OrReplace && d.namesake(view) != nil {
			d.replaceView(d.namesake(view), view)
		} else {
			d.addNamed(s.Create, view)
		}
	case *ast.CreateIndex:
		d.createIndex(s)
	case *ast.CreateSource:
		d.addBuild(s.Create, d.createSource(s))
	case *ast.CreateSink:
		d.addBuild(s.Create, d.createSink(s))
	case *ast.CreateSchema:
		d.createSchema(s)
	case *ast.CreateExtension:
		d.createExtension(s)
	case *ast.CreateSequence:
		d.createSequence(s)
	case *ast.CreateEnum:
		d.createEnum(s)
	case *ast.CreateFunction:
		d.createFunction(s)
	}
}

func (p *planner) cat() *catalog.Catalog { return p.Plan.Catalog }

func (p *planner) put(objects ...*catalog.Object) { p.Plan.Catalog = p.cat().With(objects...) }

// edit changes the object with an id, and returns its new version.
func (p *planner) edit(id catalog.ID, change func(*catalog.Object)) *catalog.Object {
	object := p.cat().ByID(id).Copy()
	change(object)
	p.put(object)
	return object
}

// annotate is edit for grants and comments, on which no plan rests.
func (p *planner) annotate(id catalog.ID, change func(*catalog.Object)) {
	object := p.cat().ByID(id).Annotated()
	change(object)
	p.put(object)
}

func notice(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.SuccessfulCompletion, format, args...)
}

// failOrSkip fails, unless the statement said IF EXISTS or IF NOT EXISTS.
func (d *definer) failOrSkip(skip bool, err *sqlerr.Error) {
	if !skip {
		d.Fail(0, err)
		return
	}
	d.Notices = append(d.Notices, notice("%s, skipping", err.Message))
}

// create returns the object that a CREATE names, once its definition is bound.
func (p *planner) create(s ast.Create, kind catalog.Kind, columns []types.Column) Create {
	if stored := p.Rebinding(); stored != nil {
		object := stored.Copy()
		for i := 0; i < len(columns) && kind != catalog.Source; i++ {
			columns[i].Name = stored.Columns[i].Name
		}
		object.Columns, object.Key = columns, nil
		return Create{object}
	}
	p.checkColumns(columns)
	object := &catalog.Object{Kind: kind, Schema: p.targetSchema(s.Name), Name: s.Name.Name, Columns: columns}
	p.TakeNames(object)
	return Create{object}
}

func (p *planner) checkColumns(columns []types.Column) {
	const maxColumns = 1600
	if len(columns) > maxColumns {
		p.Failf(0, sqlerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[column.Name] {
			p.Failf(0, sqlerr.DuplicateColumn, `column "%s" specified more than once`, column.Name)
		}
		seen[column.Name] = true
	}
}

// targetSchema returns the schema in which an object with a name is to be.
func (p *planner) targetSchema(name ast.Name) string {
	schema := cmp.Or(name.Schema, p.CurrentSchema())
	switch {
	case schema == "":
		p.Failf(name.Position, sqlerr.InvalidSchemaName, "no schema has been selected to create in")
	case schema == catalog.SystemSchema || catalog.IsPostgresSchema(schema):
		p.Fail(name.Position, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for schema %s", schema).
			WithHint("Create objects in schema public, or in one of your own."))
	case !p.cat().HasSchema(schema):
		p.Failf(name.Position, sqlerr.InvalidSchemaName, `schema "%s" does not exist`, schema)
	}
	p.RequireInSchema(schema, catalog.Create)
	return schema
}

// namesake returns the object that has the name of the given one, or nil.
func (p *planner) namesake(object *catalog.Object) *catalog.Object {
	return p.cat().Find(object.Kind.Namespace(), nil, object.Schema, object.Name)
}

func alreadyExists(object *catalog.Object) *sqlerr.Error {
	code := map[catalog.Namespace]sqlerr.Code{
		catalog.Relations: sqlerr.DuplicateTable, catalog.Schemas: sqlerr.DuplicateSchema, catalog.Types: sqlerr.DuplicateObject,
		catalog.Secrets: sqlerr.DuplicateObject,
	}[object.Kind.Namespace()]
	return sqlerr.New(code, `%s "%s" already exists`, object.Kind.Namespace(), object.Name)
}

// addNamed adds the object that a CREATE names, and reports whether it did.
func (d *definer) addNamed(s ast.Create, object *catalog.Object) bool {
	if d.Tag = "CREATE " + strings.ToUpper(string(object.Kind)); d.failed() {
		return false
	}
	if object.Kind != catalog.Function && d.namesake(object) != nil {
		d.failOrSkip(s.IfNotExists, alreadyExists(object))
		return false
	}
	object.ID = d.options.ID
	d.add(object)
	return true
}

func (d *definer) addBuild(s ast.Create, build Build) {
	if !d.failed() && d.addNamed(s, build.Built()) {
		d.Builds = append(d.Builds, build)
	}
}

func (d *definer) add(object *catalog.Object) {
	object.ID, object.Statement, object.Zone = cmp.Or(object.ID, d.cat().LastID()+1), d.statement, d.options.Zone
	d.giveOwner(object)
	d.put(object)
}

// newPart returns an object that will be part of a relation.
func newPart(kind catalog.Kind, on *catalog.Object, name string, covers ...int) *catalog.Object {
	return &catalog.Object{Kind: kind, Schema: on.Schema, Name: name, On: on.ID, Covers: covers, DependsOn: []catalog.ID{on.ID}}
}

// positions returns the place of each of the statement's expressions in ast.Expressions.
func (d *definer) positions(exprs ...ast.Expr) (positions []int) {
	all := ast.Expressions(d.statement)
	for _, e := range exprs {
		positions = append(positions, slices.Index(all, e))
	}
	return positions
}

// replace puts a new definition in the place of a view or a function.
func (d *definer) replace(old, object *catalog.Object) {
	if d.Tag = "CREATE " + strings.ToUpper(string(object.Kind)); d.failed() {
		return
	}
	if slices.Contains(d.cat().Upstream(object.DependsOn...), old) {
		d.Fail(0, sqlerr.New(sqlerr.InvalidObjectDefinition, "%s would depend on itself", d.describe(old)))
		return
	}
	object.ID, object.Comments = old.ID, old.Comments
	d.add(object)
	d.stale, d.Redefines = append(d.stale, old.ID), true
}

// freeName derives a name that is not taken, as PostgreSQL does for what a statement leaves unnamed.
func freeName(taken func(string) bool, suffix string, parts ...string) string {
	const maxName = 63
	stem := strings.Join(parts, "_")
	for n, ending := 1, suffix; ; n, ending = n+1, suffix+strconv.Itoa(n) {
		if name := strings.ToValidUTF8(stem[:min(len(stem), maxName-len(ending))], "") + ending; !taken(name) {
			return name
		}
	}
}

// takenBeside reports whether a name is that of a constraint of table, or of a relation in its schema.
func (p *planner) takenBeside(table *catalog.Object) func(string) bool {
	return func(name string) bool {
		return p.constraint(table, name) != nil || p.cat().ByName(table.Schema, name) != nil
	}
}

func (d *definer) planValidation() {
	table := d.cat().ByID(d.unchecked)
	if table == nil {
		return
	}
	constraints := slices.DeleteFunc(d.cat().Dependents(table.ID), func(c *catalog.Object) bool { return !slices.Contains(d.constraints, c.ID) })
	d.Validation = &Validation{Table: table, Checks: d.checks(table, constraints)}
	if !d.options.IgnoreForeignKeys {
		d.Validation.ForeignKeys = slices.DeleteFunc(constraints, func(c *catalog.Object) bool { return c.References == nil })
	}
}
