package eval

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

func holds(v *types.Vector, row int32) bool { return v.Words[row] != 0 && !v.IsNull(int(row)) }

func boolWord(value bool) int64 {
	if value {
		return 1
	}
	return 0
}

// junction is AND or OR. A row leaves at the first term with the decisive value.
type junction struct {
	terms    []evaluator
	decisive int64
	out      types.Vector
	open     []int32
	sawNull  types.Vector
}

func (j *junction) eval(f *frame, rows []int32) *types.Vector {
	j.out.Resize(f.length)
	j.sawNull.Reset()
	for _, term := range j.terms {
		v := term.eval(f, rows)
		j.open = j.open[:0]
		for _, row := range rows {
			if v.IsNull(int(row)) {
				j.sawNull.SetNull(int(row))
			} else if v.Words[row] == j.decisive {
				j.out.Words[row] = j.decisive
				continue
			}
			j.open = append(j.open, row)
		}
		if rows = j.open; len(rows) == 0 {
			break
		}
	}
	for _, row := range rows {
		j.out.Words[row] = 1 - j.decisive
		if j.sawNull.IsNull(int(row)) {
			j.out.SetNull(int(row))
		}
	}
	return &j.out
}

type not struct {
	arg evaluator
	out types.Vector
}

func (n *not) eval(f *frame, rows []int32) *types.Vector {
	v := n.arg.eval(f, rows)
	n.out.Resize(f.length)
	n.out.Nulls = append(n.out.Nulls, v.Nulls...)
	for _, row := range rows {
		n.out.Words[row] = v.Words[row] ^ 1
	}
	return &n.out
}

type isNull struct {
	arg evaluator
	out types.Vector
}

func (n *isNull) eval(f *frame, rows []int32) *types.Vector {
	v := n.arg.eval(f, rows)
	n.out.Resize(f.length)
	for _, row := range rows {
		n.out.Words[row] = boolWord(v.IsNull(int(row)))
	}
	return &n.out
}

type inList struct {
	arg evaluator
	// keys has the values as keys, or for text as they are. A few texts or integers are in a list instead.
	keys     map[string]bool
	texts    []string
	integers []int64
	isText   bool
	hasNull  bool
	key      []byte
	out      types.Vector
}

func newInList(e *plan.In, arg evaluator) *inList {
	const few = 8
	values := types.Vector{Type: e.Arg.ResultType()}
	kind := values.Type.Kind
	in := &inList{arg: arg, isText: kind == types.Text || kind == types.Varchar, out: types.Vector{Type: e.ResultType()}}
	if len(e.Values) > few || !in.isText && !kind.IsInteger() {
		in.keys = make(map[string]bool, len(e.Values))
	}
	for i, value := range e.Values {
		switch values.AppendValue(value); {
		case value.Null:
			in.hasNull = true
		case in.keys != nil && in.isText:
			in.keys[value.Bytes] = true
		case in.keys != nil:
			in.keys[string(types.AppendKey(nil, &values, i))] = true
		case in.isText:
			in.texts = append(in.texts, value.Bytes)
		default:
			in.integers = append(in.integers, value.Word)
		}
	}
	return in
}

func (in *inList) has(v *types.Vector, row int) bool {
	switch {
	case in.keys != nil && in.isText:
		return in.keys[string(v.Bytes(row))]
	case in.keys != nil:
		in.key = types.AppendKey(in.key[:0], v, row)
		return in.keys[string(in.key)]
	case !in.isText:
		return slices.Contains(in.integers, v.Words[row])
	}
	value := v.Bytes(row)
	for _, text := range in.texts {
		if string(value) == text {
			return true
		}
	}
	return false
}

func (in *inList) eval(f *frame, rows []int32) *types.Vector {
	v := in.arg.eval(f, rows)
	in.out.Resize(f.length)
	for _, row := range rows {
		null := v.IsNull(int(row))
		found := !null && in.has(v, int(row))
		in.out.Words[row] = boolWord(found)
		if null || !found && in.hasNull {
			in.out.SetNull(int(row))
		}
	}
	return &in.out
}

// choice is CASE.
type choice struct {
	whens, thens []evaluator
	otherwise    evaluator
	out          types.Vector
	open, taken  []int32
}

func (c *choice) eval(f *frame, rows []int32) *types.Vector {
	c.out.Resize(f.length)
	for i := 0; i < len(c.whens) && len(rows) > 0; i++ {
		when := c.whens[i].eval(f, rows)
		c.taken, c.open = divide(when, rows, c.taken, c.open)
		c.take(f, c.thens[i], c.taken)
		rows = c.open
	}
	c.take(f, c.otherwise, rows)
	return &c.out
}

// divide fills two lists with the rows for which a condition holds, and the others. The second may be rows itself.
func divide(condition *types.Vector, rows, holding, others []int32) ([]int32, []int32) {
	holding, others = slices.Grow(holding[:0], len(rows))[:len(rows)], slices.Grow(others[:0], len(rows))[:len(rows)]
	// A branch would be mispredicted.
	held, nullable := 0, condition.MayHaveNulls()
	for i, row := range rows {
		holding[held], others[i-held] = row, row
		if !nullable || !condition.IsNull(int(row)) {
			held += int(boolWord(condition.Words[row] != 0))
		}
	}
	return holding[:held], others[:len(rows)-held]
}

func (c *choice) take(f *frame, branch evaluator, rows []int32) {
	if len(rows) == 0 {
		return
	}
	v := branch.eval(f, rows)
	if fixed, ok := branch.(*constant); ok && !fixed.value.Null {
		c.out.SetFrom(int(rows[0]), v, int(rows[0]))
		for _, row := range rows {
			c.out.Words[row] = c.out.Words[rows[0]]
		}
		return
	}
	for _, row := range rows {
		c.out.SetFrom(int(row), v, int(row))
	}
}

type coalesce struct {
	args []evaluator
	out  types.Vector
	open []int32
}

func (c *coalesce) eval(f *frame, rows []int32) *types.Vector {
	c.out.Resize(f.length)
	for i := 0; i < len(c.args) && len(rows) > 0; i++ {
		v := c.args[i].eval(f, rows)
		c.open = c.open[:0]
		for _, row := range rows {
			if v.IsNull(int(row)) {
				c.open = append(c.open, row)
			} else {
				c.out.SetFrom(int(row), v, int(row))
			}
		}
		rows = c.open
	}
	for _, row := range rows {
		c.out.SetNull(int(row))
	}
	return &c.out
}
