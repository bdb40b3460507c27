package rules

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
)

type rule struct {
	name  string
	apply func(*logical.Query)
}

// sequence is the order in which rules run. One may run again to take up what
// those after it uncovered.
var sequence = []rule{
	{"inline_ctes", inlineCTEs},
	{"fold_constants", foldConstants},
	{"simplify_outer_joins", simplifyOuterJoins},
	{"push_filters", pushFilters},
	{"order_joins", orderJoins},
	{"carry_constants", carryConstants},
	{"push_filters", pushFilters},
	{"fold_constants", foldConstants},
	{"extract_join_keys", extractJoinKeys},
	{"use_lookups", useLookups},
	{"prune_columns", pruneColumns},
	{"merge_maps", mergeMaps},
}

// Names returns the name of each rule, in the order in which they first run.
func Names() []string {
	var names []string
	for _, r := range sequence {
		if !slices.Contains(names, r.name) {
			names = append(names, r.name)
		}
	}
	return names
}

// Apply rewrites q by every rule that is not disabled.
func Apply(q *logical.Query, disabled []string) {
	for _, r := range sequence {
		if !slices.Contains(disabled, r.name) {
			r.apply(q)
		}
	}
}

func outputSet(node logical.Node) logical.ColumnSet { return logical.SetOf(node.Output()...) }
