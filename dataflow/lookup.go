package dataflow

import (
	"slices"
	"sync"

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
	// sink keeps loads from being optimised away.
	sink byte
}

// keyPart is one value, or the elements of the array that spreads.
type keyPart struct {
	value types.Vector
	// elements are those of array, which later keys are likely to have too.
	array    []byte
	elements *types.Vector
}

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
		if err := l.read(l.entries); err != nil {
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
	values := parts[0].elements
	if values == nil {
		values = &parts[0].value
	}
	for row := range values.Len() {
		if !values.IsNull(row) {
			l.want(wanted, types.AppendKey(prefix, values, row), parts[1:])
		}
	}
}

func (l *lookup) read(entries []arrangement.Entry) error {
	if err := l.rows.source().Fetch(entries, arrangement.Now); err != nil {
		return err
	}
	// Fetch has loaded the start of each record. This overlaps the cache misses of the rest.
	for i := range entries {
		if value := entries[i].Value; len(value) > 0 {
			l.sink += value[len(value)/2] + value[len(value)-1]
		}
	}
	for i := range entries {
		if err := l.rows.add(entries[i].Key, entries[i].Value); err != nil {
			return err
		}
	}
	return nil
}
