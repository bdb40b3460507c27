package bind

import (
	"strings"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// This file binds regclass and its kin, whose values are looked up in the catalog.

func holdsReferences(t types.Type) bool { return t.IsReference() || t.Element().IsReference() }

// textLike returns text, or an array of it if t is an array.
func textLike(t types.Type) types.Type {
	if t.Kind == types.Array {
		return types.ArrayOf(types.Of(types.Text))
	}
	return types.Of(types.Text)
}

// lookedUp completes a parameter, which arrives with either names or object ids.
func (b *Binder) lookedUp(parameter *logical.Expr) *logical.Expr {
	if !holdsReferences(parameter.Type) {
		return parameter
	}
	return b.cast(b.cast(parameter, textLike(parameter.Type), parameter.Position), parameter.Type, parameter.Position)
}

// referenceLiteral gives a literal a type that holdsReferences. A relation is found
// now, so that a definition depends on it and follows it through renames.
func (b *Binder) referenceLiteral(literal *logical.Expr, t types.Type) *logical.Expr {
	text := literal.Value.Bytes
	name, err := ast.ParseName(text)
	// The copy keeps the trace from taking the literal for text.
	byName := func() *logical.Expr {
		return b.cast(b.assume(placed(literal, literal.Position), textLike(t)), t, literal.Position)
	}
	if t.Kind != types.RegClass || err != nil || text == "-" || strings.Trim(text, "0123456789") == "" {
		return byName()
	}
	name.Position = literal.Position
	var oid uint32
	if object := b.resolve(catalog.Relations, name); object != nil {
		oid = object.ID.OID(catalog.Itself)
		b.trace.noteRelation(b.trace.literalOf(literal), object)
	} else if b.stored != nil || b.Plan.Catalog.KeyNamed(b.SearchPath, name.Schema, name.Name) != nil {
		// The index of a primary key is no object, so it is looked up by name each time.
		return byName()
	} else {
		b.Object(name)
	}
	return b.cast(objectID(oid), t, literal.Position)
}

func objectID(oid uint32) *logical.Expr {
	return logical.Constant(types.Of(types.OID), types.Value{Word: int64(oid)})
}

// namedObjectID returns the oid that a reference was made from, or nil. Comparing
// with it needs no name, and can be a key.
func namedObjectID(e *logical.Expr) *logical.Expr {
	if e.Type.IsReference() && e.Op == logical.OpCall && e.Function.Name == e.Type.Kind.ShortName() && e.Args[0].Type.Kind == types.OID {
		return e.Args[0]
	}
	return nil
}

// tableOID binds the column that every stored relation has without listing it. It
// is nil unless the reference is to that column of just one of the scope's tables.
func (b *Binder) tableOID(s *scope, ref *ast.ColumnRef) *logical.Expr {
	if ref.Name != "tableoid" {
		return nil
	}
	var found *table
	for i, t := range s.tables {
		if t.object == nil || t.object.Kind == catalog.View || ref.Table != "" && ref.Table != t.name {
			continue
		}
		if found != nil {
			return b.ambiguous(ref)
		}
		found = &s.tables[i]
	}
	if found == nil {
		return nil
	}
	return b.whereMatched(found, objectID(found.object.ID.OID(catalog.Itself)), ref.Position())
}

// typeReference returns the regtype that pg_typeof gives.
func (b *Binder) typeReference(t types.Type) *logical.Expr {
	name := t.Plain().String()
	if t.Kind == types.Enum || t.Element().Kind == types.Enum {
		name = catalog.Namer{Catalog: b.Plan.Catalog, Path: b.SearchPath}.TypeName(t)
	}
	return logical.Constant(types.Of(types.RegType), types.Reference(t.OID(), name))
}
