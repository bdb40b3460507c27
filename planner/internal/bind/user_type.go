package bind

import (
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// userType returns the type in the catalog that has a name's Schema and Name, and
// records that the statement depends on it. It is asked after the built-in types.
func (b *Binder) userType(name ast.TypeName) (types.Type, bool) {
	object := b.resolve(catalog.Types, ast.Name{Schema: name.Schema, Name: name.Name})
	if object == nil {
		return types.Type{}, false
	}
	if b.definition != "" && !b.Plan.Maintained && b.stored == nil {
		b.Require(object, catalog.Usage)
	}
	return object.Bound.(types.Type), true
}
