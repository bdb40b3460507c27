package dataflow

import (
	"encoding/binary"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// expandFilters rewrites a join that has filters in terms of one that has none.
// Whether a row has a match then depends on the row and not only on its key, so
// the rows that are kept alone come from counting each row's matches.
func expandFilters(j *plan.Join) plan.Node {
	left := len(j.Left.Types())
	all := append(append(plan.Schema{}, j.Left.Types()...), j.Right.Types()...)
	var candidates plan.Node = &plan.Join{
		Schema: all, Left: j.Left, Right: j.Right, Keys: j.Keys, Outputs: sequence(0, len(all)), ForgetLeft: j.ForgetLeft, ForgetRight: j.ForgetRight,
	}
	if len(j.Ranges) > 0 {
		candidates = &pairsInRange{
			Schema: all, left: j.Left, right: j.Right, keys: j.Keys, ranges: [2]plan.JoinRange{j.Ranges[0], j.Ranges[len(j.Ranges)-1]}, forget: horizonsOf(j),
		}
	}
	if j.Kind == plan.Inner {
		return project(candidates, j.Filters, j.Outputs)
	}
	pairs := project(candidates, j.Filters, sequence(0, len(all)))
	alone := func(side plan.Node, first int, forget plan.Horizon) plan.Node {
		width := len(side.Types())
		counted := &countMatches{
			Schema: side.Types(), rows: side, matches: project(pairs, nil, sequence(first, first+width)), keepMatched: j.Kind == plan.Semi, forget: forget,
		}
		padded := &plan.Map{Schema: j.Schema, Input: counted}
		for _, column := range j.Outputs {
			var value plan.Expr = &plan.Constant{Value: types.Null, Type: all[column]}
			if column >= first && column < first+width {
				value = &plan.Column{Index: column - first, Type: all[column]}
			}
			padded.Outputs = append(padded.Outputs, value)
		}
		return padded
	}
	if j.Kind == plan.Semi || j.Kind == plan.Anti {
		return alone(j.Left, 0, j.ForgetLeft)
	}
	union := &plan.Union{Schema: j.Schema, Parts: []plan.Node{project(pairs, nil, j.Outputs)}}
	if j.Kind != plan.RightOuter {
		union.Parts = append(union.Parts, alone(j.Left, 0, j.ForgetLeft))
	}
	if j.Kind != plan.LeftOuter {
		union.Parts = append(union.Parts, alone(j.Right, left, j.ForgetRight))
	}
	return union
}

func project(input plan.Node, filters []plan.Expr, columns []int) *plan.Map {
	m := &plan.Map{Input: input, Filters: filters}
	for _, column := range columns {
		t := input.Types()[column]
		m.Schema, m.Outputs = append(m.Schema, t), append(m.Outputs, &plan.Column{Index: column, Type: t})
	}
	return m
}

func sequence(first, end int) []int {
	numbers := make([]int, end-first)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}

// countMatches gives those of rows that occur among matches, or those that do not.
type countMatches struct {
	plan.Schema
	rows, matches plan.Node
	keepMatched   bool
	forget        plan.Horizon
}

func (c *countMatches) Inputs() []plan.Node { return []plan.Node{c.rows, c.matches} }

// matchCounter keeps, for each distinct row, how often it came in on each port:
// its copies and its matches. A change to either costs one probe.
type matchCounter struct {
	*site
	keepMatched bool
	handle      *arrangement.Handle
	out         *batch.Batch
	row         []byte
	entries     []arrangement.Entry
	// compactAt is the outbox size at which repeats are added up, so that the
	// buffers follow the rows and not the pairs.
	compactAt int
}

const firstCompaction = 8 << 20

func (m *matchCounter) push(port int, b *batch.Batch) error {
	for row, diff := range b.Diffs {
		m.row = batch.PackRow(m.row[:0], b.Columns, row)
		key := arrangement.KeyOf(m.row)
		changes := m.outbox(key)
		changes.End(append(changes.Begin(key), byte(port)), diff)
		if changes.Bytes() > max(m.compactAt, firstCompaction) {
			changes.Compact()
			m.compactAt = 2 * changes.Bytes()
		}
	}
	return nil
}

func (m *matchCounter) flush() error {
	changes := m.collect()
	err := eachRun(changes, m.handle, arrangement.Now, &m.entries, func(run *arrangement.Run, e *arrangement.Entry) error {
		var counts [2]int64
		for port := range len(e.Value) / 8 {
			counts[port] = int64(binary.LittleEndian.Uint64(e.Value[8*port:]))
		}
		before := m.kept(counts)
		for i := run.First; i < run.End; i++ {
			port, diff := changes.At(int(i))
			counts[port[0]] += diff
		}
		if m.row = m.row[:0]; counts != [2]int64{} {
			m.row = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(m.row, uint64(counts[0])), uint64(counts[1]))
		}
		m.handle.Put(e, m.row)
		if diff := m.kept(counts) - before; diff != 0 {
			m.out.AppendPacked(e.Bytes, diff)
		}
		return m.emitIfFull(m.out)
	})
	if err != nil {
		return err
	}
	return m.emitAndReset(m.out)
}

func (m *matchCounter) kept(counts [2]int64) int64 {
	if (counts[1] != 0) == m.keepMatched {
		return counts[0]
	}
	return 0
}

func (m *matchCounter) reset() {
	m.out.Reset()
	m.compactAt = 0
}
