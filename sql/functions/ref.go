package functions

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Ref names a function in a way that outlasts the process. Refs are kept on disk,
// so every later version must resolve those that this one gives.
type Ref struct {
	Origin Origin `json:"origin"`
	// Name is empty for a cast and for a function that is made from another.
	Name string `json:"name,omitempty"`
	// Args and Result are declared kinds, or for a cast of parts, encoded types.
	Args   []string `json:"args,omitempty"`
	Result string   `json:"result,omitempty"`
	// SeesNulls is kept only for a supplied function, which may come back changed.
	SeesNulls bool `json:"seesNulls,omitempty"`
	// Of is the function that this one is made from.
	Of *Ref `json:"of,omitempty"`
}

// Origin says where a function is found, or how it is made.
type Origin string

const (
	builtInOrigin  Origin = "builtin"
	internalOrigin Origin = "internal"
	suppliedOrigin Origin = "supplied"

	plainCast        Origin = "cast"
	fittingCast      Origin = "fitting_cast"
	cuttingCast      Origin = "cutting_cast"
	partsCast        Origin = "parts_cast"
	cuttingPartsCast Origin = "cutting_parts_cast"

	quantifiedAny Origin = "any"
	quantifiedAll Origin = "all"
	spreadOrigin  Origin = "variadic"
	lenientOrigin Origin = "try"
)

// adapters make one function from another.
var adapters = map[Origin]func(*Function) *Function{
	quantifiedAny: func(f *Function) *Function { return f.Quantified(false) },
	quantifiedAll: func(f *Function) *Function { return f.Quantified(true) },
	spreadOrigin:  (*Function).Spread,
	lenientOrigin: (*Function).Lenient,
}

// internals are the functions that cannot be called by name.
var internals = []*Function{
	BuildRow, SelectField, RowIsNull, RowIsNotNull, BuildArray, StackArrays, Subscript, Slice,
	AssignElement, AssignMember, NameByte, ProductHigh, ProductLow,
	VectorElements, JoinSums, JoinAverages, SumVectors, AverageVectors, Request, StrictRequest,
}

// Internal gives a Ref to a function that is written elsewhere and cannot be called
// by name, and returns it. It may be called only while packages are initialised.
func Internal(f *Function) *Function {
	internals = append(internals, f)
	return f
}

func (r Ref) String() string {
	if r.Of != nil {
		return string(r.Origin) + " of " + r.Of.String()
	}
	return string(r.Origin) + " " + r.signature()
}

func (r Ref) signature() string {
	signature := r.Name + "(" + strings.Join(r.Args, ", ") + ") " + r.Result
	if r.SeesNulls {
		signature += ", called on NULL"
	}
	return signature
}

// Ref returns the Ref of f. A function that was made for one statement has none.
func (f *Function) Ref() (Ref, bool) {
	switch r := f.recipe; {
	case r.origin == "":
		ref, ok := fixed().refs[f]
		return ref, ok
	case r.origin == suppliedOrigin:
		ref := f.declaration(suppliedOrigin, f.Name)
		ref.SeesNulls = f.SeesNulls
		return ref, true
	case r.of != nil:
		of, ok := r.of.Ref()
		return Ref{Origin: r.origin, Of: &of}, ok
	default:
		return Ref{Origin: r.origin, Args: []string{r.from.Encode()}, Result: r.to.Encode()}, true
	}
}

// Resolve returns the very function that planning would choose for r. It asks
// supplied for a supplied function by name, which gives nil if there is none.
func (r Ref) Resolve(supplied func(name string) *Function) (*Function, error) {
	var f *Function
	switch adapt := adapters[r.Origin]; {
	case r.Origin == suppliedOrigin:
		return r.resolveSupplied(supplied(r.Name))
	case adapt != nil && r.Of != nil:
		of, err := r.Of.Resolve(supplied)
		if err != nil {
			return nil, err
		}
		if len(of.Args) > 0 {
			f = adapt(of)
		}
	case r.Origin == partsCast || r.Origin == cuttingPartsCast:
		f = r.resolvePartsCast()
	default:
		f = fixed().functions[r.String()]
	}
	if f == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, `this version of Freshet has no function "%s"`, r).
			WithHint("Open the data directory with the version that wrote it, or a later one.")
	}
	return f, nil
}

func (r Ref) resolveSupplied(f *Function) (*Function, error) {
	const hint = "Open the database with the function that it had before."
	if f == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", r.Name, strings.Join(r.Args, ", ")).
			WithDetail("It was supplied by the program that opened the database.").WithHint(hint)
	}
	now, _ := f.Ref()
	signature := now.signature()
	if f.Volatility == Volatile {
		signature += ", volatile"
	}
	if signature != r.signature() {
		return nil, sqlerr.New(sqlerr.InvalidFunctionDefinition, "supplied function %s has changed", r.Name).
			WithDetail("It was %s, and is now %s.", r.signature(), signature).WithHint(hint)
	}
	return f, nil
}

func (r Ref) resolvePartsCast() *Function {
	if len(r.Args) != 1 {
		return nil
	}
	from, knownFrom := types.DecodeType(r.Args[0])
	to, knownTo := types.DecodeType(r.Result)
	if !knownFrom || !knownTo {
		return nil
	}
	context := Explicit
	if r.Origin == partsCast && hasModifier(to) {
		context = Assignment
	}
	f, _ := Cast(from, to, context)
	return f
}

// FixedRefs returns, in order, the Ref of every function that is neither supplied nor made on demand.
func FixedRefs() (refs []Ref) {
	for _, ref := range fixed().refs {
		refs = append(refs, ref)
	}
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Compare(a.String(), b.String()) })
	return refs
}

// refTable pairs functions with their Refs, both ways.
type refTable struct {
	refs      map[*Function]Ref
	functions map[string]*Function
}

// fixed is built at first use, when Register and Internal have had their calls.
var fixed = sync.OnceValue(func() refTable {
	t := refTable{map[*Function]Ref{}, map[string]*Function{}}
	for _, byName := range []map[string][]*Function{overloads, mysqlOverloads} {
		for name, named := range byName {
			for _, f := range named {
				t.add(f, f.declaration(builtInOrigin, name))
			}
		}
	}
	unnamed := slices.Clone(internals)
	for _, statistic := range Statistics {
		if unnamed = append(unnamed, statistic.OfFloats); statistic.OfNumerics != nil {
			unnamed = append(unnamed, statistic.OfNumerics)
		}
	}
	for _, f := range unnamed {
		t.add(f, f.declaration(internalOrigin, f.Name))
	}
	for from := types.Unknown; from.Valid(); from++ {
		for to := types.Unknown; to.Valid(); to++ {
			if c := casts[from][to]; c.plain != nil {
				t.addCast(c.plain, plainCast, from, to)
				t.addCast(c.fitting, fittingCast, from, to)
				t.addCast(c.cutting, cuttingCast, from, to)
			}
		}
	}
	return t
})

func (t refTable) addCast(f *Function, origin Origin, from, to types.Kind) {
	if f != nil {
		t.add(f, Ref{Origin: origin, Args: []string{from.ShortName()}, Result: to.ShortName()})
	}
}

func (t refTable) add(f *Function, ref Ref) {
	if t.functions[ref.String()] != nil {
		panic("two functions are " + ref.String())
	}
	t.refs[f], t.functions[ref.String()] = ref, f
}

func (f *Function) declaration(origin Origin, name string) Ref {
	ref := Ref{Origin: origin, Name: name, Result: declaredName(f.Result)}
	for _, kind := range f.Args {
		ref.Args = append(ref.Args, declaredName(kind))
	}
	return ref
}

// declaredName spells a kind of a function's Args or Result.
func declaredName(kind types.Kind) string {
	switch {
	case kind&arrayBit != 0:
		return declaredName(kind&^arrayBit) + "[]"
	case kind.Valid():
		return kind.ShortName()
	case kind == numberedElement:
		return "numbered_element"
	}
	return PseudoTypes[pseudoOIDs[kind]]
}
