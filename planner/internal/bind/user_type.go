package bind

import (
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

// userType returns the type in the catalog that has a name's Schema and Name, and
// records that the statement depends on it. It is asked after the built-in types.
func (b *Binder) userType(ast.TypeName) (types.Type, bool) { return types.Type{}, false }
