package dataflow

import (
	"bytes"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// pairsInRange gives all the columns of the pairs that have equal keys and are
// within two ranges, which may be the same one.
type pairsInRange struct {
	plan.Schema
	left, right plan.Node
	keys        []plan.JoinKey
	ranges      [2]plan.JoinRange
	forget      [2]plan.Horizon
}

func (p *pairsInRange) Inputs() []plan.Node { return []plan.Node{p.left, p.right} }

// rangeJoin is an inner join by the same rule as join. It encodes the ranges so
// that each row has a low and a high, and two rows match when the low of each is
// at most the high of the other. Rows are kept by their low, and each subtree
// knows its greatest high, so a probe costs O(log rows) for each match, and once more.
type rangeJoin struct {
	twoSided
	spec *pairsInRange
	ends [2][2]rangeEnd
	// A side that only grows need not store its rows before unmet, which probers then pair in place.
	onlyGrows [2]bool
	unmet     [2]int64
	probers   [2]*prober
}

// rangeEnd computes the low or the high of one side's rows.
type rangeEnd struct {
	value      *eval.Projection
	descending bool
	// suffix follows the key, and decides how equal values compare.
	suffix byte
	// open stands for a value that fails.
	open []byte
	// keys has the encoded end of each row of a batch, or nil for NULL.
	keys [][]byte
	data []byte
}

const (
	lowEnd  = 0
	highEnd = 1
)

func newRangeJoin(s *site, p *pairsInRange, onlyGrows [2]bool, env *Env) *rangeJoin {
	j := &rangeJoin{twoSided: newTwoSided(s, p.keys), spec: p, onlyGrows: onlyGrows}
	for lowSide, r := range p.ranges {
		values, descending := [2]plan.Expr{r.Left, r.Right}, r.Greater == (lowSide == leftSide)
		for side, value := range values {
			end := rangeEnd{value: eval.NewProjection(nil, []plan.Expr{value}, []types.Type{value.ResultType()}, env), descending: descending}
			if side != lowSide {
				end.suffix, end.open = 1, []byte{0xff}
				j.ends[side][highEnd] = end
				continue
			}
			if end.open = []byte{0}; r.Strict {
				end.suffix = 2
			}
			j.ends[side][lowEnd] = end
		}
		j.handles[lowSide].Summarizer = new(greatestHigh)
	}
	return j
}

func (e *rangeEnd) encode(b *batch.Batch) {
	computed, failures := e.value.Apply(b)
	e.keys, e.data = e.keys[:0], e.data[:0]
	for row, next := 0, 0; row < b.Len(); row++ {
		if len(failures) > 0 && int(failures[0].Row) == row {
			e.keys, failures = append(e.keys, e.open), failures[1:]
			continue
		}
		var key []byte
		if v, start := &computed.Columns[0], len(e.data); !v.IsNull(next) {
			e.data = append(types.AppendSortKey(e.data, v, next, e.descending, false), e.suffix)
			key = e.data[start:]
		}
		e.keys, next = append(e.keys, key), next+1
	}
}

func (j *rangeJoin) push(side int, b *batch.Batch) error {
	ends := &j.ends[side]
	ends[lowEnd].encode(b)
	ends[highEnd].encode(b)
	lows, highs := ends[lowEnd].keys, ends[highEnd].keys
	route := func(row int) {
		if low, high := lows[row], highs[row]; low != nil && high != nil {
			j.route(side, b, row, func(dst []byte) []byte {
				return order.AppendRow(append(append(dst, low...), high...), len(low), b, row)
			})
		}
	}
	times := &b.Columns[j.spec.forget[side].Column]
	isUnmet := func(row int) bool {
		return times.Words[row] < j.unmet[side] && !times.IsNull(row) && lows[row] != nil && highs[row] != nil
	}
	// Times mostly ascend, so the first row tells whether any is unmet.
	if p := j.probers[side]; p != nil && isUnmet(0) && p.isReady() {
		declined, err := p.probe(b, isUnmet, func(row int, other []byte) bool {
			return bytes.Compare(order.Leading(other), highs[row]) <= 0 && bytes.Compare(lows[row], order.Others(other)) <= 0
		})
		for _, row := range declined {
			route(int(row))
		}
		return err
	}
	for row := range b.Diffs {
		route(row)
	}
	return nil
}

func (j *rangeJoin) dismiss(_ *sweeper, promises Promises) {
	for side, h := range j.spec.forget {
		if len(h.Unmet) == 0 || !j.onlyGrows[side] {
			continue
		}
		if unmet, known := promises.horizon(h.Unmet, j.inputs[side].types[h.Column].Kind); known {
			if j.unmet[side] = unmet; j.probers[side] == nil {
				j.probers[side] = j.newProber(side)
			}
		}
	}
}

func (j *rangeJoin) newProber(side int) *prober {
	spec := &joinSpec{}
	keys := spec.setKeys(j.keys, j.inputs[leftSide].types)
	for side, input := range j.inputs {
		for column := range input.types {
			spec.outputs = append(spec.outputs, joinOutput{side, column})
		}
	}
	p := newProber(j.site, spec, side, keys[side], j.inputs[side].types, j.inputs[1-side].types, j.handles[1-side])
	p.rowOf = order.Row
	return p
}

// flush applies the right side's changes, and then the left's, each against the other side as it then is.
func (j *rangeJoin) flush() error {
	return j.eachKey(func(entries [2]*arrangement.Entry) (err error) {
		groups := [2][]byte{entries[leftSide].Value, entries[rightSide].Value}
		for side := rightSide; side >= leftSide && err == nil; side-- {
			run := j.changed[side]
			if run.Len() == 0 {
				continue
			}
			if err = j.probe(side, entries[side].Key, groups[1-side]); err == nil {
				groups[side], err = j.handles[side].Merge(entries[side], j.changes, int(run.First), int(run.End))
			}
		}
		return err
	})
}

func (j *rangeJoin) probe(side int, key arrangement.Key, group []byte) error {
	if len(group) == 0 {
		return nil
	}
	others := &j.rows[1-side][arrangement.Now]
	others.Open(j.handles[1-side], key, group, arrangement.Now)
	return j.eachChange(side, func(item []byte, diff int64) error {
		var pair [2][]byte
		low := order.Leading(item)
		reaches := func(high []byte) bool { return bytes.Compare(low, high) <= 0 }
		return others.Search(0, others.Through(order.Others(item)), reaches, func(other []byte, count int64) error {
			if !reaches(order.Others(other)) {
				return nil
			}
			pair[side], pair[1-side] = order.Row(item), order.Row(other)
			return j.addProduct(pair, diff, count)
		})
	})
}

// greatestHigh summarizes the items of a rangeJoin.
type greatestHigh struct{ high []byte }

func (g *greatestHigh) Reset()                          { g.high = g.high[:0] }
func (g *greatestHigh) AddItem(item []byte, _ int64)    { g.AddSummary(order.Others(item)) }
func (g *greatestHigh) AppendSummary(dst []byte) []byte { return append(dst, g.high...) }

func (g *greatestHigh) AddSummary(high []byte) {
	if bytes.Compare(high, g.high) > 0 {
		g.high = append(g.high[:0], high...)
	}
}
