package catalog

import (
	"slices"

	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// Namer writes names as SQL, with a schema only where a search path needs it.
type Namer struct {
	*Catalog
	Path []string
}

// Visible reports whether the object's name alone finds it. Functions that share
// a name are taken to hide those in later schemas, whatever their parameters.
func (n Namer) Visible(o *Object) bool {
	if _, builtIn := types.Named(o.Name); builtIn && o.Kind == Type {
		return false
	}
	found := n.Find(o.Kind.Namespace(), n.Path, "", o.Name)
	return found != nil && found.Schema == o.Schema
}

// Name writes that of an object.
func (n Namer) Name(o *Object) string {
	if n.Visible(o) && (o.Kind != Function || !functions.Exists(o.Name)) {
		return functions.QuoteIdentifier(o.Name)
	}
	return Qualified(o.Schema, o.Name)
}

// NameIn writes the name of something that has no Object.
func (n Namer) NameIn(schema, name string) string {
	if slices.Contains(n.Path, schema) {
		return functions.QuoteIdentifier(name)
	}
	return Qualified(schema, name)
}

// Qualified writes a name with its schema.
func Qualified(schema, name string) string {
	return functions.QuoteIdentifier(schema) + "." + functions.QuoteIdentifier(name)
}

// TypeName writes a type so that it reads back the same.
func (n Namer) TypeName(t types.Type) string {
	switch {
	case t.IsVector():
	case t.Kind == types.Array:
		return n.TypeName(t.Element()) + "[]"
	case t.Kind == types.Enum && n.ByID(ID(t.EnumID())) != nil:
		return n.Name(n.ByID(ID(t.EnumID())))
	// The usual spellings of these two imply a length of 1.
	case t == types.Of(types.Char):
		return "bpchar"
	case t == types.Of(types.Bit):
		return `"bit"`
	}
	return t.String()
}
