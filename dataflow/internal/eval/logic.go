package eval

import (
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
	arg     evaluator
	keys    map[string]bool
	hasNull bool
	key     []byte
	out     types.Vector
}

func newInList(e *plan.In, env *Env) *inList {
	in := &inList{arg: compile(e.Arg, env), keys: make(map[string]bool, len(e.Values)), out: types.Vector{Type: e.ResultType()}}
	values := types.Vector{Type: e.Arg.ResultType()}
	for i, value := range e.Values {
		values.AppendValue(value)
		in.hasNull = in.hasNull || value.Null
		in.keys[string(types.AppendKey(nil, &values, i))] = true
	}
	return in
}

func (in *inList) eval(f *frame, rows []int32) *types.Vector {
	v := in.arg.eval(f, rows)
	in.out.Resize(f.length)
	for _, row := range rows {
		in.key = types.AppendKey(in.key[:0], v, int(row))
		found := in.keys[string(in.key)]
		in.out.Words[row] = boolWord(found)
		if v.IsNull(int(row)) || !found && in.hasNull {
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
		c.open, c.taken = c.open[:0], c.taken[:0]
		for _, row := range rows {
			if holds(when, row) {
				c.taken = append(c.taken, row)
			} else {
				c.open = append(c.open, row)
			}
		}
		c.take(f, c.thens[i], c.taken)
		rows = c.open
	}
	c.take(f, c.otherwise, rows)
	return &c.out
}

func (c *choice) take(f *frame, branch evaluator, rows []int32) {
	if len(rows) == 0 {
		return
	}
	v := branch.eval(f, rows)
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
