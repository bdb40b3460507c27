package functions

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// ResolveFunction chooses the overload for arguments of the given types, where
// Unknown stands for a literal. A type's short name is a cast, as in date(x).
func ResolveFunction(name string, args []types.Type) (*Function, error) {
	if target, isType := types.KindByName(name); isType && len(args) == 1 {
		if c := casts[args[0].Kind][target]; c.plain != nil {
			return c.plain, nil
		}
	}
	if slices.Contains(missingFunctions, name) {
		return nil, sqlerr.Unsupported("the function %s", name)
	}
	wanted := args
	if _, unifies := extremes[name]; unifies && len(args) > 0 {
		common, clash, ok := commonType(args)
		if !ok {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch,
				"%s types %s and %s cannot be matched", strings.ToUpper(name), common, clash)
		}
		for _, arg := range args {
			if !castsImplicitly(arg, common) {
				return nil, sqlerr.New(sqlerr.CannotCoerce, "%s could not convert type %s to %s", strings.ToUpper(name), arg.Plain(), common)
			}
		}
		wanted = []types.Type{common}
	}
	switch best := bestOverloads(overloadsOf(name), wanted); len(best) {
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
func ResolveOperator(symbol string, args []types.Type) (*Function, error) {
	if len(args) == 2 && isLiteral(args[0]) != isLiteral(args[1]) {
		// A literal is first taken to be of the other operand's kind.
		known := max(args[0].Kind, args[1].Kind)
		for _, f := range overloads[symbol] {
			if !known.IsConstructed() && slices.Equal(f.Args, kinds(known, known)) {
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

func names(list []types.Type) []string {
	result := make([]string, len(list))
	for i, t := range list {
		result[i] = t.Plain().String()
	}
	return result
}

// bestOverloads follows the steps in the "Type Conversion" chapter of
// PostgreSQL's manual. More than one result means that the call is ambiguous.
func bestOverloads(candidates []*Function, args []types.Type) []*Function {
	candidates = keep(candidates, func(f *Function) bool { return f.accepts(args) })
	candidates = keepMostMatches(candidates, args, isExactly)
	candidates = keepMostMatches(candidates, args, func(arg types.Type, parameter types.Kind) bool {
		return isExactly(arg, parameter) || isPreferred(parameter) && categoryOf(arg.Kind) == categoryOf(parameter)
	})
	if len(candidates) > 1 {
		candidates = narrowByLiterals(candidates, args)
	}
	if len(candidates) > 1 {
		known := slices.CompactFunc(keep(args, func(t types.Type) bool { return !isLiteral(t) }),
			func(a, b types.Type) bool { return a.Plain() == b.Plain() })
		if len(known) == 1 {
			assumed := slices.Repeat(known, len(args))
			if fitting := keep(candidates, func(f *Function) bool { return f.accepts(assumed) }); len(fitting) == 1 {
				return fitting
			}
		}
	}
	return candidates
}

func (f *Function) accepts(args []types.Type) bool {
	if len(args) < len(f.Args) || len(args) > len(f.Args) && !f.Variadic {
		return false
	}
	for i, arg := range args {
		if !takes(f.argKind(i), arg) {
			return false
		}
	}
	_, agreed := f.element(args)
	return agreed
}

func isLiteral(t types.Type) bool { return t.Kind == types.Unknown }

func keep[T any](list []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func keepMostMatches(candidates []*Function, args []types.Type, matches func(arg types.Type, parameter types.Kind) bool) []*Function {
	var best []*Function
	most := 0
	for _, f := range candidates {
		count := 0
		for i, arg := range args {
			if !isLiteral(arg) && matches(arg, f.argKind(i)) {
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
func narrowByLiterals(candidates []*Function, args []types.Type) []*Function {
	narrowed := candidates
	for i, arg := range args {
		if !isLiteral(arg) {
			continue
		}
		taking := func(wanted category) []*Function {
			return keep(candidates, func(f *Function) bool { return categoryOf(f.argKind(i)) == wanted })
		}
		fitting := taking(stringCategory)
		if len(fitting) == 0 {
			if fitting = taking(categoryOf(candidates[0].argKind(i))); len(fitting) < len(candidates) {
				return candidates
			}
		}
		if preferred := keep(fitting, func(f *Function) bool { return isPreferred(f.argKind(i)) }); len(preferred) > 0 {
			fitting = preferred
		}
		narrowed = keep(narrowed, func(f *Function) bool { return slices.Contains(fitting, f) })
	}
	if len(narrowed) == 0 {
		return candidates
	}
	return narrowed
}
