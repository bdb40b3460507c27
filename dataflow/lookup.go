package dataflow

import (
	"cmp"
	"slices"
	"sync"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// lookup gives the rows under some keys, at one probe for each.
type lookup struct {
	rows    rowReader
	keys    [][]plan.Expr
	spreads bool
	env     *Env

	entries []arrangement.Entry
	key     []byte
	// parts has the values that each part of a key takes.
	parts []keyPart
}

// keyPart is one value, or the elements of the array that spreads.
type keyPart struct {
	value types.Vector
	// elements are those of array, which later keys are likely to have too.
	array    []byte
	elements *types.Vector
}

func (p *keyPart) values() *types.Vector { return cmp.Or(p.elements, &p.value) }

// spareKeys has the buffers of earlier lookups, since most run only once.
var spareKeys = sync.Pool{New: func() any { return new(arrangement.Changes) }}

func (l *lookup) flush() error {
	wanted := spareKeys.Get().(*arrangement.Changes)
	defer spareKeys.Put(wanted)
	wanted.Reset()
	for _, key := range l.keys {
		if matches, err := l.evaluate(key); err != nil {
			return err
		} else if matches {
			l.want(wanted, l.key[:0], l.parts)
		}
	}
	wanted.Sort()
	for first := 0; first < len(wanted.Runs); first += arrangement.FetchSize {
		l.entries = wanted.Entries(l.entries, first)
		if err := readEntries(l.rows, l.entries); err != nil {
			return err
		}
	}
	return l.rows.finish()
}

// evaluate sets parts, unless one is NULL, which matches nothing.
func (l *lookup) evaluate(key []plan.Expr) (matches bool, err error) {
	if l.parts == nil {
		l.parts = make([]keyPart, len(key))
	}
	for i, e := range key {
		p := &l.parts[i]
		p.value.Reset()
		p.value.Type = e.ResultType()
		if err := eval.AppendScalar(&p.value, e, l.env); err != nil || p.value.IsNull(0) {
			return false, err
		}
		if l.spreads && p.value.Type.Kind == types.Array && (p.elements == nil || !slices.Equal(p.array, p.value.Bytes(0))) {
			p.array = slices.Clone(p.value.Bytes(0))
			p.elements = types.DecodeArray(p.array).Elements(p.value.Type.Element())
		}
	}
	return true, nil
}

// want adds the keys that have some parts after a prefix.
func (l *lookup) want(wanted *arrangement.Changes, prefix []byte, parts []keyPart) {
	if len(parts) == 0 {
		l.key = prefix
		wanted.Add(arrangement.KeyOf(prefix), nil, 1)
		return
	}
	values := parts[0].values()
	for row := range values.Len() {
		if !values.IsNull(row) {
			l.want(wanted, types.AppendKey(prefix, values, row), parts[1:])
		}
	}
}

// EachKey lends emit the keys of a lookup, each with a diff of -1, in a batch that has a column for each part.
func EachKey(p *plan.Lookup, env *Env, keys *batch.Batch, emit func(*batch.Batch) error) error {
	l := &lookup{spreads: p.Spreads, env: env}
	for _, key := range p.Keys {
		matches, err := l.evaluate(key)
		if matches {
			err = l.spell(keys, emit)
		}
		if err != nil {
			return err
		}
	}
	return emit(keys)
}

// spell adds each combination of the parts' values to keys, which it emits when they are full.
func (l *lookup) spell(keys *batch.Batch, emit func(*batch.Batch) error) error {
	chosen := make([]int, len(l.parts))
	// The part with the most values is copied a stretch at a time, and the others count through theirs.
	longest, present := 0, make([][]int32, len(l.parts))
	for i := range l.parts {
		values := l.parts[i].values()
		present[i] = make([]int32, 0, values.Len())
		for row := range values.Len() {
			if !values.IsNull(row) {
				present[i] = append(present[i], int32(row))
			}
		}
		if len(present[i]) == 0 {
			return nil
		} else if len(present[i]) > len(present[longest]) {
			longest = i
		}
	}
	for more := true; more; {
		for stretch := range slices.Chunk(present[longest], batch.Size) {
			for i := range l.parts {
				rows := stretch
				if i != longest {
					rows = slices.Repeat(present[i][chosen[i]:chosen[i]+1], len(stretch))
				}
				keys.Columns[i].AppendRows(l.parts[i].values(), rows)
			}
			for range stretch {
				keys.Diffs = append(keys.Diffs, -1)
			}
			if keys.Full() {
				if err := emit(keys); err != nil {
					return err
				}
				keys.Reset()
			}
		}
		more = false
		for i := 0; i < len(chosen) && !more; i++ {
			if i != longest {
				chosen[i] = (chosen[i] + 1) % len(present[i])
				more = chosen[i] > 0
			}
		}
	}
	return nil
}

// readEntries adds the rows under some keys.
func readEntries(rows rowReader, entries []arrangement.Entry) error {
	if err := rows.source().Fetch(entries, arrangement.Now); err != nil {
		return err
	}
	for i := range entries {
		if err := rows.add(entries[i].Key, entries[i].Value); err != nil {
			return err
		}
	}
	return nil
}
