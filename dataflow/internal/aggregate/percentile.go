package aggregate

import (
	"math"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Percentile computes percentile_disc or percentile_cont from rows that it reads by rank.
type Percentile struct {
	call                           plan.OrderedCall
	values, fraction, found, array types.Vector
}

// NewPercentile returns the percentile of a call over rows with the given types.
func NewPercentile(call plan.OrderedCall, input []types.Type, result types.Type) *Percentile {
	p := &Percentile{call: call}
	p.values.Type, p.found.Type = input[call.Args[0]], input[call.Args[0]]
	p.fraction.Type, p.array.Type = input[call.Args[1]], result
	return p
}

// AppendResult appends the packed result for count rows, at least one. RowAt
// returns a packed row, or nil if it cannot be read.
func (p *Percentile) AppendResult(dst []byte, count int64, rowAt func(rank int64) []byte) ([]byte, error) {
	p.fraction.Reset()
	p.found.Reset()
	if unpackField(&p.fraction, rowAt(0), p.call.Args[1]); p.fraction.IsNull(0) {
		return batch.PackNull(dst), nil
	}
	fractions, shape := &p.fraction, types.ArrayValue{}
	if p.fraction.Type.Kind == types.Array {
		shape = types.DecodeArray(p.fraction.Bytes(0))
		fractions = shape.Elements(p.fraction.Type.Element())
	}
	for i, fraction := range fractions.Floats() {
		if fractions.IsNull(i) {
			p.found.AppendNull()
		} else if err := p.find(fraction, count, rowAt); err != nil {
			return batch.PackNull(dst), err
		}
	}
	if fractions == &p.fraction {
		return batch.PackValue(dst, &p.found, 0), nil
	}
	shape.Items = p.found.Items()
	p.array.Resize(1)
	if err := p.array.SetArray(0, shape); err != nil {
		return batch.PackNull(dst), err
	}
	return batch.PackValue(dst, &p.array, 0), nil
}

func unpackField(v *types.Vector, row []byte, column int) {
	if row == nil {
		v.AppendNull()
	} else {
		batch.UnpackValue(v, batch.Field(row, column))
	}
}

// find adds the value at a fraction to p.found.
func (p *Percentile) find(fraction float64, count int64, rowAt func(int64) []byte) error {
	if !(fraction >= 0 && fraction <= 1) {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %.6g is not between 0 and 1", fraction)
	}
	place := max(math.Ceil(fraction*float64(count))-1, 0)
	if p.call.Continuous {
		place = fraction * float64(count-1)
	}
	rank, part := math.Modf(place)
	p.values.Reset()
	if unpackField(&p.values, rowAt(int64(rank)), p.call.Args[0]); part > 0 {
		unpackField(&p.values, rowAt(int64(rank)+1), p.call.Args[0])
	}
	switch {
	case part == 0 || p.values.MayHaveNulls():
		p.found.AppendFrom(&p.values, 0)
	case p.values.Type.Kind == types.Interval:
		between, err := interpolateSpans(types.DecodeSpan(p.values.Bytes(0)), types.DecodeSpan(p.values.Bytes(1)), part)
		p.found.AppendTail(types.AppendSpan(p.found.Data, between))
		return err
	default:
		low, high := p.values.Floats()[0], p.values.Floats()[1]
		// The conversion keeps the product from being fused with the sum.
		p.found.AppendFloat(low + float64(part*(high-low)))
	}
	return nil
}

func interpolateSpans(low, high types.Span, part float64) (types.Span, error) {
	step, err := high.Sub(low)
	if err == nil {
		step, err = step.Mul(part)
	}
	if err != nil {
		return step, err
	}
	return step.Add(low)
}
