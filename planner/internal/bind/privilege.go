package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// access checks privileges as names are bound, so that running a plan costs no check.
type access struct {
	// Role is whom the statement runs for. Nothing is checked if it is zero.
	Role catalog.ID
	// Needs has what has been checked and could be revoked.
	Needs []catalog.Need
	// guarded has the columns of a write's table, which take SELECT only if they are read.
	guarded map[logical.ColumnID]*catalog.Object
}

// checksNeeds is false for a view or a function, which is checked when it is used.
func (b *Binder) checksNeeds() bool {
	return b.Role != 0 && b.err == nil && b.definition != "a view" && b.definition != "a function"
}

func (b *Binder) need(needs ...catalog.Need) {
	if !b.checksNeeds() {
		return
	}
	if err := b.Plan.Catalog.Check(needs...); err != nil {
		b.Fail(0, err)
	}
	b.Needs = append(b.Needs, needs...)
}

// Require fails unless the role holds one of some privileges on an object.
func (b *Binder) Require(object *catalog.Object, privileges catalog.Privileges) {
	if b.Role != catalog.SuperuserID {
		b.need(catalog.Need{Role: b.Role, Object: object.ID, Privileges: privileges})
	}
}

// RequireOwner fails unless the role may alter an object.
func (b *Binder) RequireOwner(object *catalog.Object) {
	if err := b.Plan.Catalog.CheckOwner(b.Role, object); err != nil && b.Role != 0 {
		b.Fail(0, err)
	}
}

// RequireInSchema is Require for the schema with a name, if there is one.
func (b *Binder) RequireInSchema(name string, privileges catalog.Privileges) {
	if b.Role == 0 || name == "" {
		return
	}
	if schema := b.Plan.Catalog.Find(catalog.Schemas, nil, "", name); schema != nil && !b.Plan.Catalog.Allows(b.Role, schema, privileges) {
		b.Fail(0, catalog.Denied(schema))
	} else if schema != nil && privileges == catalog.Usage {
		b.Require(schema, privileges)
	}
}

// listedObjects has the system tables whose rows show something of the data or the
// address of the object in their first column.
var listedObjects = map[string]struct {
	// kind is empty for any relation, index or sink.
	kind catalog.Kind
	// orSelect shows a row to those who may read the object, besides its owner.
	orSelect bool
}{
	"source_errors":   {kind: catalog.Source},
	"sources":         {kind: catalog.Source, orSelect: true},
	"sinks":           {kind: catalog.Sink},
	"functions":       {kind: catalog.Function},
	"calls":           {kind: catalog.Function},
	"document_errors": {kind: catalog.MaterializedView},
	"operators":       {orSelect: true},
}

// readChecked is readNamed for a relation in FROM. Inside a view, it is the view's owner who reads.
func (b *Binder) readChecked(object *catalog.Object, position int) *Relation {
	if !b.checksNeeds() {
		return b.readNamed(object, position)
	}
	cat, need := b.Plan.Catalog, catalog.Need{Role: b.Role, Object: object.ID, Privileges: catalog.Select}
	if b.stored != nil && b.stored.Kind == catalog.View {
		need.Role, need.Via = cat.OwnerOf(b.stored), b.stored.ID
	}
	if _, lists := listedObjects[object.Name]; lists && object.Schema == catalog.SystemSchema && !b.Plan.Maintained {
		return b.visibleRows(object, b.readNamed(object, position), need.Role)
	}
	if object.Kind.Privileges() != 0 && (need.Via != 0 || need.Role != catalog.SuperuserID) {
		b.need(need)
	}
	if object.Kind == catalog.MaterializedView {
		b.need(cat.NeedsOf(object)...)
	}
	return b.readNamed(object, position)
}

// RequireAllRows fails if some rows of an object may be hidden from the role.
func (b *Binder) RequireAllRows(object *catalog.Object) {
	if object.Stored() {
		b.Require(object, catalog.Select)
	}
	_, lists := listedObjects[object.Name]
	if lists && object.Schema == catalog.SystemSchema && b.checksNeeds() && !b.Plan.Catalog.Inherits(b.Role, catalog.ReadAllDataID) {
		b.Fail(0, catalog.Denied(object).WithDetail("This would show its rows about other roles' objects.").WithHint("It takes membership in pg_read_all_data."))
	}
}

// visibleRows leaves out of a system table the rows about objects that are none of a role's business.
func (b *Binder) visibleRows(table *catalog.Object, r *Relation, role catalog.ID) *Relation {
	cat, listed := b.Plan.Catalog, listedObjects[table.Name]
	if b.err != nil || cat.Inherits(role, catalog.ReadAllDataID) {
		return r
	}
	visible := []*logical.Expr{logical.Bool(false)}
	for _, object := range cat.Objects() {
		isListed := object.Kind == listed.kind || listed.kind == "" && (object.Stored() || object.Kind == catalog.Index || object.Kind == catalog.Sink)
		if isListed && (cat.Owns(role, object) || listed.orSelect && object.Kind.Privileges() != 0 && cat.Allows(role, object, catalog.Select)) {
			visible = append(visible, b.operator("=", 0, r.Columns[0].Expr, textConstant(object.Label())))
		}
	}
	r.Node = logical.Filtered(r.Node, []*logical.Expr{logical.Predicate(logical.OpOr, visible...)})
	return r
}

// guardReads makes reading the columns of the first table in a scope, which is being written, take SELECT.
func (b *Binder) guardReads(s *scope) {
	if b.Role == 0 || b.Role == catalog.SuperuserID {
		return
	}
	if b.guarded == nil {
		b.guarded = map[logical.ColumnID]*catalog.Object{}
	}
	for _, column := range s.tables[0].columns {
		b.guarded[column.Expr.Column] = s.tables[0].object
	}
}

func (b *Binder) checkRead(e *logical.Expr) {
	if table := b.guarded[e.Column]; table != nil && e.Op == logical.OpColumn {
		b.Require(table, catalog.Select)
	}
}

var sequencePrivileges = map[string]catalog.Privileges{
	"nextval": catalog.Usage | catalog.Update, "currval": catalog.Usage | catalog.Select, "setval": catalog.Update,
}

// checkedSequence makes find refuse a sequence on which the role may not call a
// function. It is checked only when called, as the name may be computed.
func (b *Binder) checkedSequence(function string, find func([]byte) (*catalog.Object, error)) func([]byte) (*catalog.Object, error) {
	cat, role := b.Plan.Catalog, b.Role
	if role == 0 || cat.IsSuperuser(role) {
		return find
	}
	return func(name []byte) (*catalog.Object, error) {
		sequence, err := find(name)
		if err == nil && !cat.Allows(role, sequence, sequencePrivileges[function]) {
			return nil, catalog.Denied(sequence)
		}
		return sequence, err
	}
}

// UsablePath returns the schemas of a search path that the role may use.
func (b *Binder) UsablePath(path []string) []string {
	if b.Role == 0 || b.Plan.Catalog.IsSuperuser(b.Role) {
		return path
	}
	return slices.DeleteFunc(slices.Clone(path), func(schema string) bool { return !b.Plan.Catalog.AllowsInSchema(b.Role, schema, catalog.Usage) })
}

// Secret returns the id of the secret with a name, which the role must be allowed to use.
func (b *Binder) Secret(name ast.Name) catalog.ID {
	secret := b.resolve(catalog.Secrets, name)
	if secret == nil {
		b.Failf(name.Position, sqlerr.UndefinedObject, "secret %q does not exist", name)
		return 0
	}
	b.Require(secret, catalog.Usage)
	return secret.ID
}
