package parquet

import (
	"errors"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

var errLevels = damaged("its levels do not describe whole rows")

// cursor is a place in the entries of a leaf.
type cursor struct {
	entries
	entry, value int
}

// assembler puts the rows of a nested field together from its leaves.
type assembler struct {
	plan    *fieldPlan
	cursors []cursor
	zone    *time.Location
	// fault is the first of the present row, and broken says that the levels are impossible.
	fault            *Fault
	broken           bool
	text, normalized []byte
}

// assemble makes out the n rows that the cursors hold.
func (a *assembler) assemble(n int, out *types.Vector, failed *faults) error {
	out.Reset()
	for i := range a.cursors {
		a.cursors[i].entry, a.cursors[i].value = 0, 0
	}
	for row := range n {
		for i := range a.cursors {
			if c := &a.cursors[i]; c.entry == len(c.repetitions) || c.repetitions[c.entry] != 0 {
				return errLevels
			}
		}
		a.fault = nil
		switch root := a.plan.root; {
		case a.skipBelow(root, root.defined):
			out.AppendNull()
		case a.plan.asArray:
			a.appendArray(root, out)
		default:
			a.appendDocument(root, out)
		}
		if a.fault != nil {
			out.Truncate(row)
			out.AppendNull()
			*failed = append(*failed, Fault{Row: row, Value: a.fault.Value, Err: a.fault.Err})
		}
		if max(len(out.Data), len(a.text)) > maxChunkBytes {
			return errChunkBytes
		}
	}
	for i := range a.cursors {
		a.broken = a.broken || a.cursors[i].entry != len(a.cursors[i].repetitions)
	}
	if a.broken {
		return errLevels
	}
	return nil
}

// skipBelow passes over one entry of each of p's leaves, if its definition level is below level.
func (a *assembler) skipBelow(p *part, level int32) (skipped bool) {
	for i := p.firstLeaf; i < p.endLeaf; i++ {
		c := &a.cursors[i]
		if c.entry == len(c.definitions) {
			a.broken = true
			return true
		}
		below := c.definitions[c.entry] < level
		if i > p.firstLeaf && below != skipped {
			a.broken = true
			return true
		}
		if skipped = below; below {
			c.entry++
		}
	}
	return skipped
}

// continues reports whether a list or map has another entry.
func (a *assembler) continues(p *part) bool {
	c := &a.cursors[p.firstLeaf]
	return !a.broken && len(a.text) <= maxChunkBytes && c.entry < len(c.repetitions) && c.repetitions[c.entry] >= p.repeats
}

// take passes over a leaf's value, which is not null, and returns where it is.
func (a *assembler) take(p *part) (*types.Vector, int) {
	c := &a.cursors[p.firstLeaf]
	if len(c.failed) > 0 && c.failed[0].Row == c.value {
		a.fail(c.failed[0].Value, c.failed[0].Err)
		c.failed = c.failed[1:]
	}
	c.entry++
	c.value++
	return &c.values, c.value - 1
}

func (a *assembler) fail(value string, err error) {
	if a.fault == nil && err != nil {
		a.fault = &Fault{Value: value, Err: err}
	}
}

func (a *assembler) appendArray(list *part, out *types.Vector) {
	element, n := list.parts[0], 0
	a.text = a.text[:0]
	for more := !a.skipBelow(list, list.defined+1); more; more = a.continues(list) {
		if n++; a.skipBelow(element, element.defined) {
			a.text = append(a.text, types.NullItem...)
		} else {
			values, row := a.take(element)
			a.text = types.AppendItem(a.text, values, row)
		}
	}
	out.AppendWord(0)
	a.fail("", out.SetArray(out.Len()-1, types.ListOf(a.text, n)))
}

func (a *assembler) appendDocument(root *part, out *types.Vector) {
	a.text = a.text[:0]
	a.writeJSON(root)
	var err error
	if kind := out.Type.Kind; kind.IsJSON() {
		err = out.AppendText(a.text, a.zone)
	} else if a.normalized, err = types.AppendJSONB(a.normalized[:0], a.text); err == nil {
		err = out.AppendDocument(a.normalized, a.zone)
	}
	if err != nil {
		a.fail(string(a.text), err)
		out.AppendNull()
	}
}

func (a *assembler) writeJSON(p *part) {
	switch {
	case p.firstLeaf == p.endLeaf || a.skipBelow(p, p.defined):
		a.text = append(a.text, "null"...)
	case p.shape == Leaf:
		values, row := a.take(p)
		a.text = types.FormatJSON(a.text, values, row, a.zone)
	case p.shape == Struct:
		a.writeMembers(p)
	case p.shape == List:
		a.writeEntries(p, '[', ']')
	default:
		a.writeEntries(p, '{', '}')
	}
}

func (a *assembler) writeMembers(p *part) {
	a.text = append(a.text, '{')
	for i, member := range p.parts {
		if i > 0 {
			a.text = append(a.text, ',')
		}
		a.text = append(a.text, member.key...)
		a.writeJSON(member)
	}
	if p.witnessed {
		c := &a.cursors[p.firstLeaf]
		for c.entry++; c.entry < len(c.repetitions) && c.repetitions[c.entry] > p.repeats; {
			c.entry++
		}
	}
	a.text = append(a.text, '}')
}

func (a *assembler) writeEntries(p *part, opening, closing byte) {
	a.text = append(a.text, opening)
	first := len(a.text)
	for more := !a.skipBelow(p, p.defined+1); more; more = a.continues(p) {
		if len(a.text) > first {
			a.text = append(a.text, ',')
		}
		start := len(a.text)
		if a.writeJSON(p.parts[0]); p.shape == List {
			continue
		}
		if key := a.text[start:]; string(key) == "null" {
			a.fail("null", errors.New("a map has a null key"))
		} else if key[0] != '"' {
			a.text = types.AppendJSONString(a.text[:start], []byte(string(key)))
		}
		a.text = append(a.text, ':')
		a.writeJSON(p.parts[1])
	}
	a.text = append(a.text, closing)
}
