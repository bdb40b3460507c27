package rules

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/planner/internal/unnest"
)

type rule struct {
	name  string
	apply func(*logical.Query)
}

// useSemiJoins is the rule that package unnest applies, before all others.
const useSemiJoins = "use_semi_joins"

// required stands for the name of a rewrite that cannot be turned off.
const required = ""

// sequence is the order in which rules run. One may run again to take up what
// those after it uncovered.
var sequence = []rule{
	{"inline_ctes", inlineCTEs},
	{"limit_recursion", limitRecursion},
	{"group_sessions", groupSessions},
	{required, joinSessions},
	{"fold_constants", foldConstants},
	{"factor_disjunctions", factorDisjunctions},
	{"simplify_outer_joins", simplifyOuterJoins},
	{"push_filters", pushFilters},
	{"order_joins", orderJoins},
	{"imply_filters", implyFilters},
	{"carry_constants", carryConstants},
	{"push_filters", pushFilters},
	{"fold_constants", foldConstants},
	{required, noteFacts},
	{"place_semi_joins", placeSemiJoins},
	{"weigh_joins", weighJoins},
	{"use_top_k", useTopK},
	{"extract_join_keys", extractJoinKeys},
	{"use_as_of_joins", useAsOfJoins},
	{"use_nearest_joins", useNearestJoins},
	{"use_extremes", useExtremes},
	{"use_ranges", useRanges},
	{"push_time_filters", pushTimeFilters},
	{"use_lookups", useLookups},
	{"aggregate_early", aggregateEarly},
	{"share_subplans", shareSubplans},
	{"prune_columns", pruneColumns},
	{"probe_tables", probeTables},
	{"share_arrangements", shareArrangements},
	{"merge_maps", mergeMaps},
	{"use_searches", useSearches},
}

// Names returns the name of each rule, in the order in which they first run.
func Names() []string {
	names := []string{useSemiJoins}
	for _, r := range sequence {
		if r.name != required && !slices.Contains(names, r.name) {
			names = append(names, r.name)
		}
	}
	return names
}

// Apply turns the subqueries of q into joins, and then rewrites it by every rule
// that is not disabled.
func Apply(q *logical.Query, disabled []string) error {
	if err := unnest.Subqueries(q, !slices.Contains(disabled, useSemiJoins)); err != nil {
		return err
	}
	if q.Scores {
		if err := findCorpora(q); err != nil {
			return err
		}
	}
	for _, r := range sequence {
		if !slices.Contains(disabled, r.name) {
			r.apply(q)
		}
	}
	return nil
}

// noteFacts keeps a view's key and NOT NULLs from depending on the sizes of its inputs.
func noteFacts(q *logical.Query) {
	if q.Maintained && q.Sample != nil {
		q.Known = logical.Derive(q.Root)
	}
}

func outputSet(node logical.Node) logical.ColumnSet { return logical.SetOf(node.Output()...) }
