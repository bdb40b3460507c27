package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// generator draws one scenario.
type generator struct {
	*rand.Rand
	tables []*table
	// relations are what a FROM can name: tables, live views, and CTEs in scope.
	relations []*relation
	indexes   []string
	names     int
	// rowBudget bounds the estimated size of a join.
	rowBudget int
	theme     int
	// elapsed is how far the clock has been moved.
	elapsed time.Duration

	// The rest describes the statement being drawn.
	depth int
	risk  risk
	// outer has the columns of the queries around a correlated subquery.
	outer scope
	// mayFail allows fallible forms in the expression being drawn.
	mayFail  bool
	failures failures
	optional []string
	parts    []*query
}

// risk says where a query may have expressions that can fail.
type risk int

const (
	nowhere risk = iota
	// outermost is the final select list, which every plan evaluates on the same rows.
	outermost
	anywhere
)

// failures describes how a statement can fail.
type failures struct {
	// codes are the possible SQLSTATEs. Of several that arise, any may be reported.
	codes []string
	// byPlan says that whether it fails at all depends on the order of evaluation.
	byPlan bool
}

func (f *failures) add(codes ...string) {
	for _, code := range codes {
		if !f.allows(code) {
			f.codes = append(f.codes, code)
		}
	}
}

func (f failures) allows(code string) bool { return slices.Contains(f.codes, code) }
func (f failures) possible() bool          { return len(f.codes) > 0 }

const (
	tooLong        = "22001"
	outOfRange     = "22003"
	divisionByZero = "22012"
	invalidText    = "22P02"
	nullViolation  = "23502"
	missingParent  = "23503"
	duplicateKey   = "23505"
	checkViolation = "23514"
)

// production is one way to draw a T. It returns nil where it does not apply.
type production[T any] struct {
	weight int
	draw   func() *T
}

func produce[T any](g *generator, productions []production[T]) *T {
	total := 0
	for _, p := range productions {
		total += p.weight
	}
	for {
		i, ticket := 0, g.IntN(total)
		for ; ticket >= productions[i].weight; i++ {
			ticket -= productions[i].weight
		}
		if drawn := productions[i].draw(); drawn != nil {
			return drawn
		}
	}
}

func pick[T any](g *generator, choices []T) T { return choices[g.IntN(len(choices))] }

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func (g *generator) oneOf(choices ...string) string { return pick(g, choices) }
func (g *generator) chance(percent int) bool        { return g.IntN(100) < percent }
func (g *generator) between(least, most int) int    { return least + g.IntN(most-least+1) }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) beginStatement(r risk) {
	g.risk, g.mayFail, g.failures, g.optional, g.parts = r, r == anywhere, failures{}, nil, nil
}

// removable notes text that the shrinker may try to delete.
func (g *generator) removable(text string) string {
	g.optional = append(g.optional, text)
	return text
}
