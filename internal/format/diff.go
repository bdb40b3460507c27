package format

import (
	"math"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// Under the envelope Diff, these fields are decoded as hidden columns, and then
// taken off each piece.
const (
	timeField = "_time"
	diffField = "_diff"
)

const diffProblem = "_diff must be a whole number other than 0"

func (s *Spec) isChangeField(name string) bool {
	return s.Envelope == Diff && (name == timeField || name == diffField)
}

func (s *Spec) withChangeColumns() *Spec {
	wide, bigint := *s, types.Of(types.Int8)
	wide.Columns = append(slices.Clip(s.Columns), types.Column{Name: timeField, Type: bigint}, types.Column{Name: diffField, Type: bigint})
	wide.Defaults, wide.hidden = make([]*types.Value, len(wide.Columns)), 2
	copy(wide.Defaults[:len(s.Columns)], s.Defaults)
	wide.Defaults[len(s.Columns)] = &types.Null
	wide.Unused = s.Unused[:min(len(s.Unused), len(s.Columns))]
	return &wide
}

// diffColumn returns the position of the hidden _diff, or -1.
func (s *Spec) diffColumn() int {
	if s.hidden == 0 {
		return -1
	}
	return len(s.Columns) - 1
}

// hasDiff reports whether a row has a diff that means something, and can be negated.
func (s *Spec) hasDiff(rows *batch.Batch, row int) bool {
	v := &rows.Columns[s.diffColumn()]
	return !v.IsNull(row) && v.Words[row] != 0 && v.Words[row] != math.MinInt64
}

// matchHeader is MatchFields, but hidden columns match only their very names,
// so that they and the columns time and diff never take each other's fields.
func (s *Spec) matchHeader(header []string) (fields []int, ambiguous string) {
	if s.hidden == 0 {
		return MatchFields(s.Columns, header)
	}
	hidden := []int{slices.Index(header, timeField), slices.Index(header, diffField)}
	others := slices.Clone(header)
	for _, field := range hidden {
		if field >= 0 {
			others[field] = ""
		}
	}
	fields, ambiguous = MatchFields(s.ownColumns(), others)
	return append(fields, hidden...), ambiguous
}

// nextChanges is Next under the envelope Diff. It trades p's buffers for those of the wide piece.
func (d *Decoder) nextChanges(p *Piece) (bool, error) {
	if d.wide == nil {
		d.wide = newPiece(d.spec.Columns)
	}
	more, err := d.next(d.wide)
	if p.reset(); !more {
		return false, err
	}
	wide := d.wide
	for i := range p.Rows.Columns {
		p.Rows.Columns[i], wide.Rows.Columns[i] = wide.Rows.Columns[i], p.Rows.Columns[i]
	}
	p.Tail, p.Lines, p.Rejects = wide.Tail, append(p.Lines, wide.Lines...), append(p.Rejects, wide.Rejects...)
	p.Rows.Diffs = append(p.Rows.Diffs, wide.Rows.Columns[d.spec.diffColumn()].Words...)
	return true, nil
}
