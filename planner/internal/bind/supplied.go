package bind

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/functions"
)

// specialForms are written like calls, and are in no table of functions.
var specialForms = strings.Fields("nextval currval setval lastval pg_typeof coalesce nullif grouping tumble hop session read_files")

// IsBuiltIn reports whether a call of a name means something in every database.
func IsBuiltIn(name string) bool {
	return functions.Exists(name) || isAggregate(name) || windowFunctions[name].arities != nil ||
		keywordFunctions[name] != "" || slices.Contains(specialForms, name)
}
