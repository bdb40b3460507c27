package functions

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// category groups the kinds that may be converted to one another unasked.
type category uint8

const (
	noCategory category = iota
	booleanCategory
	numberCategory
	stringCategory
	binaryCategory
	datetimeCategory
	intervalCategory
)

var categories = [...]struct {
	category  category
	preferred bool
}{
	types.Bool:        {booleanCategory, true},
	types.Int2:        {numberCategory, false},
	types.Int4:        {numberCategory, false},
	types.Int8:        {numberCategory, false},
	types.Float4:      {numberCategory, false},
	types.Float8:      {numberCategory, true},
	types.Numeric:     {numberCategory, false},
	types.Text:        {stringCategory, true},
	types.Varchar:     {stringCategory, false},
	types.Bytea:       {binaryCategory, false},
	types.Date:        {datetimeCategory, false},
	types.Timestamp:   {datetimeCategory, false},
	types.TimestampTZ: {datetimeCategory, true},
	types.Interval:    {intervalCategory, true},
}

func categoryOf(kind types.Kind) category { return categories[kind].category }
func isPreferred(kind types.Kind) bool    { return categories[kind].preferred }

// ResolveFunction chooses the overload for arguments of the given kinds, where
// Unknown stands for a literal. A type's short name is a cast, as in date(x).
func ResolveFunction(name string, args []types.Kind) (*Function, error) {
	if target, isType := types.KindByName(name); isType && len(args) == 1 {
		if c := casts[args[0]][target]; c.plain != nil {
			return c.plain, nil
		}
	}
	wanted := args
	if _, unifies := extremes[name]; unifies && len(args) > 0 {
		common, clash, ok := commonKind(args)
		if !ok {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch,
				"%s types %s and %s cannot be matched", strings.ToUpper(name), common, clash)
		}
		wanted = kinds(common)
	}
	switch best := bestOverloads(overloads[name], wanted); len(best) {
	case 1:
		return best[0], nil
	case 0:
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(names(args), ", ")).
			WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
	}
	return nil, sqlerr.New(sqlerr.AmbiguousFunction, "function %s(%s) is not unique", name, strings.Join(names(args), ", ")).
		WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
}

// ResolveOperator is ResolveFunction for a prefix or an infix operator.
func ResolveOperator(symbol string, args []types.Kind) (*Function, error) {
	if len(args) == 2 && (args[0] == types.Unknown) != (args[1] == types.Unknown) {
		// A literal is first taken to be of the other operand's kind.
		known := max(args[0], args[1])
		for _, f := range overloads[symbol] {
			if slices.Equal(f.Args, kinds(known, known)) {
				return f, nil
			}
		}
	}
	switch best := bestOverloads(overloads[symbol], args); len(best) {
	case 1:
		return best[0], nil
	case 0:
		hint := "No operator matches the given name and argument types. You might need to add explicit type casts."
		if len(args) == 1 {
			hint = "No operator matches the given name and argument type. You might need to add an explicit type cast."
		}
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", spellOperator(symbol, names(args))).
			WithHint("%s", hint)
	}
	return nil, sqlerr.New(sqlerr.AmbiguousFunction, "operator is not unique: %s", spellOperator(symbol, names(args))).
		WithHint("Could not choose a best candidate operator. You might need to add explicit type casts.")
}

func names(list []types.Kind) []string {
	result := make([]string, len(list))
	for i, kind := range list {
		result[i] = kind.String()
	}
	return result
}

// bestOverloads follows the steps in the "Type Conversion" chapter of
// PostgreSQL's manual. More than one result means that the call is ambiguous.
func bestOverloads(candidates []*Function, args []types.Kind) []*Function {
	candidates = keep(candidates, func(f *Function) bool { return f.accepts(args) })
	candidates = keepMostMatches(candidates, args, func(arg, parameter types.Kind) bool { return arg == parameter })
	candidates = keepMostMatches(candidates, args, func(arg, parameter types.Kind) bool {
		return arg == parameter || isPreferred(parameter) && categoryOf(arg) == categoryOf(parameter)
	})
	if len(candidates) > 1 {
		candidates = narrowByLiterals(candidates, args)
	}
	if len(candidates) > 1 {
		known := slices.Compact(keep(args, func(kind types.Kind) bool { return kind != types.Unknown }))
		if len(known) == 1 {
			assumed := slices.Repeat(known, len(args))
			if fitting := keep(candidates, func(f *Function) bool { return f.accepts(assumed) }); len(fitting) == 1 {
				return fitting
			}
		}
	}
	return candidates
}

func (f *Function) accepts(args []types.Kind) bool {
	if len(args) < len(f.Args) || len(args) > len(f.Args) && !f.Variadic {
		return false
	}
	for i, arg := range args {
		if parameter := f.ArgKind(i); parameter != types.Unknown && !castsImplicitly(arg, parameter) {
			return false
		}
	}
	return true
}

func keep[T any](list []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func keepMostMatches(candidates []*Function, args []types.Kind, matches func(arg, parameter types.Kind) bool) []*Function {
	var best []*Function
	most := 0
	for _, f := range candidates {
		count := 0
		for i, arg := range args {
			if arg != types.Unknown && matches(arg, f.ArgKind(i)) {
				count++
			}
		}
		if count > most {
			best, most = nil, count
		}
		if count == most {
			best = append(best, f)
		}
	}
	return best
}

// narrowByLiterals reads each literal as a string if some candidate allows it,
// or else as the one category that all agree on, and favours preferred kinds.
func narrowByLiterals(candidates []*Function, args []types.Kind) []*Function {
	narrowed := candidates
	for i, arg := range args {
		if arg != types.Unknown {
			continue
		}
		takes := func(wanted category) []*Function {
			return keep(candidates, func(f *Function) bool { return categoryOf(f.ArgKind(i)) == wanted })
		}
		fitting := takes(stringCategory)
		if len(fitting) == 0 {
			if fitting = takes(categoryOf(candidates[0].ArgKind(i))); len(fitting) < len(candidates) {
				return candidates
			}
		}
		if preferred := keep(fitting, func(f *Function) bool { return isPreferred(f.ArgKind(i)) }); len(preferred) > 0 {
			fitting = preferred
		}
		narrowed = keep(narrowed, func(f *Function) bool { return slices.Contains(fitting, f) })
	}
	if len(narrowed) == 0 {
		return candidates
	}
	return narrowed
}

// CommonKind returns the kind that the branches of a UNION, CASE, COALESCE,
// VALUES or IN are converted to, if there is one. Literals alone give text.
func CommonKind(kinds []types.Kind) (types.Kind, bool) {
	common, _, ok := commonKind(kinds)
	return common, ok
}

func commonKind(kinds []types.Kind) (common, clash types.Kind, ok bool) {
	for _, next := range kinds {
		switch {
		case next == types.Unknown:
		case common == types.Unknown:
			common = next
		case categoryOf(next) != categoryOf(common):
			return common, next, false
		case !isPreferred(common) && castsImplicitly(common, next) && !castsImplicitly(next, common):
			common = next
		}
	}
	if common == types.Unknown {
		common = types.Text
	}
	return common, types.Unknown, true
}
