package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Find returns the object of a kind with a name.
func Find(cat *catalog.Catalog, options Options, kind ast.ObjectKind, name ast.Name) (*catalog.Object, error) {
	object, err := newPlanner(cat, options).find(catalog.Kind(kind), name, nil)
	if err != nil {
		return nil, err
	}
	return object, nil
}

func (p *planner) find(kind catalog.Kind, name ast.Name, signature *ast.Signature) (*catalog.Object, *sqlerr.Error) {
	if name.Schema != "" && !p.cat().HasSchema(name.Schema) {
		return nil, sqlerr.New(sqlerr.InvalidSchemaName, `schema "%s" does not exist`, name.Schema)
	}
	if name.Schema != "" && !p.cat().AllowsInSchema(p.user(), name.Schema, catalog.Usage) {
		return nil, catalog.Denied(p.cat().Find(catalog.Schemas, nil, "", name.Schema))
	}
	if kind == catalog.Function {
		return p.findFunction(name, signature)
	}
	missing := sqlerr.UndefinedTable
	switch kind {
	case catalog.Schema:
		missing = sqlerr.InvalidSchemaName
	case catalog.Database:
		missing = sqlerr.InvalidCatalogName
	case catalog.Index, catalog.Sink, catalog.Type, catalog.Secret:
		missing = sqlerr.UndefinedObject
	}
	switch object := p.cat().Find(kind.Namespace(), p.SearchPath, name.Schema, name.Name); {
	case object == nil && kind == catalog.Schema && p.cat().HasSchema(name.Name):
		return nil, sqlerr.Unsupported("changing the built-in schema %s", name.Name)
	case object == nil:
		return nil, sqlerr.New(missing, "%s %q does not exist", kind, name)
	case object.InSystemSchema():
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system table", name)
	case object.Kind != kind:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not %s", name, kind.WithArticle()).WithHint("It is %s.", object.Kind.WithArticle())
	default:
		return object, nil
	}
}

func isMissing(err *sqlerr.Error) bool {
	return slices.Contains([]sqlerr.Code{sqlerr.UndefinedTable, sqlerr.UndefinedObject, sqlerr.UndefinedFunction, sqlerr.InvalidSchemaName}, err.Code)
}

// describe names an object as messages about dependencies do.
func (p *planner) describe(object *catalog.Object) string {
	switch on := p.cat().ByID(object.On); {
	case object.Kind.OfColumn():
		return fmt.Sprintf("%s for column %s of %s", object.Kind, on.Columns[object.Covers[0]].Name, p.describe(on))
	case object.Kind == catalog.Constraint || object.Constrains:
		return fmt.Sprintf("constraint %s on %s", object.Name, p.describe(on))
	case object.Kind == catalog.Function:
		return "function " + strings.ReplaceAll(bind.Signature(object.Label(), bind.FunctionOf(object).Parameters), ", ", ",")
	}
	return string(object.Kind) + " " + object.Label()
}

func (d *definer) drop(s *ast.Drop) {
	d.Tag = "DROP " + strings.ToUpper(string(s.Kind))
	var named, members []*catalog.Object
	for i, name := range s.Names {
		var signature *ast.Signature
		if i < len(s.Signatures) {
			signature = s.Signatures[i]
		}
		object, err := d.find(catalog.Kind(s.Kind), name, signature)
		if err != nil {
			d.failOrSkip(s.IfExists && isMissing(err), err)
			continue
		}
		d.checkDroppable(object)
		switch named = append(named, object); {
		case object.Kind == catalog.Schema:
			members = append(members, d.membersOf(object)...)
		case object.Kind == catalog.Table && d.options.IgnoreForeignKeys && !s.Cascade:
			d.awaitAgain(object)
		}
	}
	what := ""
	if len(named) == 1 {
		what = d.describe(named[0])
	}
	d.remove(named, members, what, s.Cascade)
}

// membersOf returns what is in an object, if it is a schema.
func (p *planner) membersOf(object *catalog.Object) []*catalog.Object {
	if object.Kind != catalog.Schema {
		return nil
	}
	return slices.DeleteFunc(p.cat().Objects(), func(o *catalog.Object) bool { return o.Schema != object.Name || o.On != 0 })
}

func (d *definer) checkDroppable(object *catalog.Object) {
	switch d.requireDroppable(object); {
	case object.IsBuiltIn():
		d.Fail(0, sqlerr.Unsupported("changing the built-in schema %s", object.Name))
	case object.Constrains:
		d.Fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop index %s because %s requires it", object.Label(), d.describe(object)).
			WithHint("You can drop %s instead.", d.describe(object)))
	case d.identityOf(object) != nil:
		table := d.cat().ByID(object.On)
		d.Failf(0, sqlerr.DependentObjectsStillExist, "cannot drop %s because column %s of %s requires it",
			d.describe(object), table.Columns[object.Covers[0]].Name, d.describe(table))
	}
}

// remove drops the named objects with their parts. What else depends on them goes
// only with cascade, as do those in needing. What names, if it is one thing, all that is being dropped.
func (d *definer) remove(named, needing []*catalog.Object, what string, cascade bool) {
	if d.failed() {
		return
	}
	dropped := d.cat().Downstream(slices.Concat(named, needing)...)
	byID := map[catalog.ID]*catalog.Object{}
	for _, object := range dropped {
		byID[object.ID] = object
	}
	var reasons []string
	for _, object := range dropped {
		if byID[object.On] != nil || slices.Contains(named, object) {
			continue
		}
		needed := what
		if i := slices.IndexFunc(object.DependsOn, func(id catalog.ID) bool { return byID[id] != nil }); i >= 0 {
			needed = d.describe(byID[object.DependsOn[i]])
		}
		if cascade && (object.Kind == catalog.Table || object.Kind == catalog.Generation) && !slices.Contains(needing, object) {
			table := cmp.Or(d.cat().ByID(object.On), object)
			d.Fail(0, sqlerr.Unsupported("CASCADE from %s to a column of %s", needed, d.describe(table)).WithHint("Drop the column first."))
		}
		reasons = append(reasons, d.describe(object)+" depends on "+needed)
		d.Notices = append(d.Notices, notice("drop cascades to %s", d.describe(object)))
	}
	if len(reasons) > 0 && !cascade {
		refusal := sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because other objects depend on it", what)
		if what == "" {
			refusal.Message = "cannot drop desired object(s) because other objects depend on them"
		}
		d.Fail(0, refusal.WithDetail("%s", strings.Join(reasons, "\n")).WithHint("Use DROP ... CASCADE to drop the dependent objects too."))
	}
	if len(dropped) > 0 {
		d.Plan.Catalog = d.cat().Without(dropped...)
	}
}
