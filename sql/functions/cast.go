package functions

import (
	"slices"

	"github.com/freshet-db/freshet/sql/types"
)

// CastContext says how plainly a conversion was asked for.
type CastContext uint8

// The contexts. Each allows the casts of those before it.
const (
	Implicit   CastContext = iota // an argument or operand
	Assignment                    // a value stored in a column
	Explicit                      // CAST or ::
)

const kindCount = len(categories)

// conversion is the cast from one kind to another. It has a function for each
// treatment of the target's modifier, since they differ in whether they can fail.
type conversion struct {
	context CastContext
	// free says that both kinds hold the value in the same form.
	free bool
	// plain is for a target without a modifier, and nil if there is no cast.
	plain *Function
	// fitting rounds to the modifier or fails, and cutting shortens a string.
	fitting, cutting *Function
}

type castTable [kindCount][kindCount]conversion

var casts = buildCasts()

// Cast returns the function that converts between two types, which is nil if
// values need no change, and whether the context allows the conversion. The
// function takes the target's modifier from the type of its output.
func Cast(from, to types.Type, context CastContext) (f *Function, ok bool) {
	switch c := &casts[from.Kind][to.Kind]; {
	case from == to:
		return nil, true
	case from.Kind == to.Kind && to.Kind.IsConstructed():
		return castParts(from, to, context)
	case from.Kind == types.Array && to.Kind == types.Embedding, from.Kind == types.Embedding && to.Kind == types.Array:
		return castEmbedding(from, to, context)
	case c.plain == nil || context < c.context:
		return nil, false
	case c.free && alreadyFits(from, to):
		return nil, true
	case !to.Limited:
		return c.plain, true
	case context == Explicit && c.cutting != nil:
		return c.cutting, true
	default:
		return c.fitting, true
	}
}

func alreadyFits(from, to types.Type) bool {
	return !to.Limited || from.Limited && from.Scale == to.Scale && from.Precision <= to.Precision &&
		!slices.Contains(kinds(types.Char, types.Bit, types.Embedding), to.Kind)
}

func castsImplicitly(from, to types.Type) bool {
	_, ok := Cast(from, to, Implicit)
	return ok
}

func buildCasts() *castTable {
	table := new(castTable)
	for kind := types.Bool; kind.Valid(); kind++ {
		table.addFree(kind, kind)
		table.add(Implicit, fromText(types.Unknown, kind))
		for _, str := range kinds(types.Text, types.Varchar, types.Char, types.Name) {
			if categoryOf(kind) != stringCategory {
				table.add(Explicit, fromText(str, kind))
				table.add(Assignment, toText(kind, str, false))
			}
		}
	}
	table.addFree(types.Text, types.Varchar)
	table.addFree(types.Varchar, types.Text)
	for _, str := range kinds(types.Text, types.Varchar) {
		table.add(Implicit, toText(types.Char, str, false))
		table.add(Implicit, toText(str, types.Char, false))
	}
	addNumberCasts(table)
	addTimeCasts(table)
	addJSONCasts(table)
	addBitCasts(table)
	addDatetimeCasts(table)
	addSystemCasts(table)
	for from := types.Unknown; from.Valid(); from++ {
		for _, to := range kinds(types.Varchar, types.Char) {
			table[from][to].cutting = toText(from, to, true).named(to.ShortName())
		}
	}
	return table
}

func (t *castTable) add(context CastContext, f *Function) {
	from, to := f.Args[0], f.Result
	plain, fitting := f.named(to.ShortName()), f.named(to.ShortName())
	if slices.Contains(kinds(types.Numeric, types.Varchar, types.Char, types.Interval, types.Bit, types.Varbit, types.Embedding), to) {
		fitting.Infallible = false
	}
	// The errors of text input quote it already.
	if from != types.Unknown && categoryOf(from) != stringCategory || categoryOf(to) == stringCategory {
		spell := func(args []string) string { return "CAST(" + args[0] + " AS " + to.String() + ")" }
		plain.explainFailures(spell)
		fitting.explainFailures(spell)
	}
	t[from][to] = conversion{context: context, plain: plain, fitting: fitting}
}

// addFree adds a cast that at most applies a modifier.
func (t *castTable) addFree(from, to types.Kind) {
	var f *Function
	switch {
	case to == types.Numeric:
		f = total1("", numeric, numeric, identity)
	case to == types.Interval:
		f = total1("", interval, interval, identity)
	case categoryOf(to) == bitCategory:
		f = total1("", varbit, varbit, identity)
	case to == types.Embedding:
		f = total1("", embedding, embedding, identity)
	case to.IsBytes():
		f = total1("", text, text, identity)
	default:
		f = total1("", bigint, bigint, identity)
	}
	f.Args, f.Result = kinds(from), to
	t.add(Implicit, f)
	t[from][to].free = true
}

func fromText(from, to types.Kind) *Function {
	if to == types.Interval {
		// A cast, unlike a literal, reads the text without regard to the fields of the type.
		return partial1("", sqlType[[]byte]{kind: from, get: text.get}, interval, func(s []byte) (types.Span, error) {
			return types.ParseSpan(string(s), 0)
		})
	}
	f := &Function{Args: kinds(from), Result: to, Kernel: func(c *Call) {
		for _, row := range c.Rows {
			if err := c.Out.SetText(int(row), c.Args[0].Bytes(int(row)), c.Env.Zone); err != nil {
				c.Fail(row, err)
			}
		}
	}}
	return f.zonedIf(to)
}

func toText(from, to types.Kind, cut bool) *Function {
	f := rowwise("", kinds(from), text, func(c *Call, row int) ([]byte, error) {
		result := appendAsText(c.scratch(), c, c.Args[0], row)
		if to == types.Name {
			// Only the casts to the other strings spell a boolean out.
			result = types.CutName(types.FormatText(result[:0], c.Args[0], row, c.Env.Zone))
		}
		if cut {
			result = result[:types.CharacterOffset(result, int64(c.Out.Type.Precision))]
		}
		return result, nil
	})
	f.Result = to
	return f.infallible().zonedIf(from)
}

// appendAsText appends a value cast to text, which for a boolean or a
// character(n) is not its text form.
func appendAsText(dst []byte, c *Call, v *types.Vector, row int) []byte {
	switch v.Type.Kind {
	case types.Bool:
		return append(dst, [...]string{"false", "true"}[v.Words[row]]...)
	case types.Char:
		return append(dst, bpchar.get(v, row)...)
	}
	return types.FormatText(dst, v, row, c.Env.Zone)
}
