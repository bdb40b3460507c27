package aggregate

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// apply adds each batch in a step of its own, passing through both encodings.
func apply(batches ...*batch.Batch) State {
	var arena Arena
	state, inputs := arena.Load(nil), []Input{{Column: 0, Summed: true}}
	for _, b := range batches {
		local, owner := NewPartial(inputs), NewPartial(inputs)
		local.Grow(1)
		local.Add(b, make([]int32, b.Len()))
		owner.Grow(1)
		owner.Merge(0, local.Append(nil, 0))
		_, state, _ = arena.Advance(state.Stored(), owner, 0)
		state = arena.Load(state.Stored())
	}
	return state
}

func sum(out *types.Vector, state State, mean bool) (err error) {
	new(Summer).appendSums(out, []State{state}, 0, mean, func(_ int, overflow error) { err = overflow })
	return err
}

func TestFloatSumsAreRoundedOnce(t *testing.T) {
	random, float := rand.New(rand.NewPCG(1, 1)), []types.Type{types.Of(types.Float8)}
	for range 2000 {
		inserted, retracted, exact := batch.New(float), batch.New(float), new(big.Float).SetPrec(4000)
		base, spread := random.IntN(2000)-1080, 1+random.IntN(80)
		for i := range 1 + random.IntN(20) {
			value, copies := math.Ldexp(random.Float64()-0.5, base+random.IntN(spread)), 1+random.Int64N(1000)
			word := types.Value{Word: int64(math.Float64bits(value))}
			if inserted.AppendValues(copies, word); i > 0 && random.IntN(3) == 0 {
				retracted.AppendValues(-copies, word)
			} else {
				exact.Add(exact, new(big.Float).SetPrec(4000).Mul(big.NewFloat(value), big.NewFloat(float64(copies))))
			}
		}
		out := types.Vector{Type: float[0]}
		want, _ := exact.Float64()
		if err := sum(&out, apply(inserted, retracted), false); err != nil || out.Floats()[0] != want {
			t.Fatalf("got %v, want %v: %v", out.Floats(), want, err)
		}
	}
}

func TestSumsAfterRetraction(t *testing.T) {
	const huge, maxBigint = "123456789012345678901234567890123456789012345678901234567890.5", "9223372036854775807"
	for _, c := range []struct {
		input, result       types.Kind
		mean                bool
		inserted, retracted []string
		want                string
	}{
		{types.Numeric, types.Numeric, false, []string{"1.5", "2.250"}, []string{"2.250"}, "1.5"},
		{types.Numeric, types.Numeric, false, []string{"1.50", "-1.50", "2"}, nil, "2.00"},
		{types.Numeric, types.Numeric, false, []string{huge, "-" + huge, huge, "NaN"}, []string{"NaN"}, huge},
		{types.Numeric, types.Numeric, false, []string{"Infinity", "-Infinity"}, nil, "NaN"},
		{types.Int8, types.Numeric, false, []string{maxBigint, maxBigint}, nil, "18446744073709551614"},
		{types.Int8, types.Int8, false, []string{maxBigint, "1"}, nil, "bigint out of range"},
		{types.Int4, types.Numeric, true, []string{"1", "2", "9"}, []string{"9"}, "1.5000000000000000"},
		{types.Float8, types.Float8, false, []string{"-0", "1"}, []string{"1"}, "-0"},
		{types.Float8, types.Float8, false, []string{"1e308", "1e308"}, nil, "value out of range: overflow"},
		{types.Float4, types.Float4, false, []string{"16777216", "1", "1"}, nil, "1.6777218e+07"},
		{types.Interval, types.Interval, true, []string{"1 month", "1 day", "1 year"}, []string{"1 year"}, "15 days 12:00:00"},
	} {
		var batches []*batch.Batch
		for i, texts := range [][]string{c.inserted, c.retracted} {
			b := batch.New([]types.Type{types.Of(c.input)})
			for _, text := range texts {
				if err := b.Columns[0].AppendText([]byte(text), time.UTC); err != nil {
					t.Fatal(err)
				}
				b.Diffs = append(b.Diffs, int64(1-2*i))
			}
			batches = append(batches, b)
		}
		var got string
		out := types.Vector{Type: types.Of(c.result)}
		if err := sum(&out, apply(batches...), c.mean); err != nil {
			got = err.Error()
		} else {
			got = string(types.FormatText(nil, &out, 0, time.UTC))
		}
		if got != c.want {
			t.Errorf("%v less %v: got %s, want %s", c.inserted, c.retracted, got, c.want)
		}
	}
}
