package dataflow

import (
	"crypto/sha256"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// RequestKey stands for a request among the results of a plan.Await.
type RequestKey [sha256.Size]byte

// KeyOfRequest returns the key of a request.
func KeyOfRequest(request []byte) RequestKey { return sha256.Sum256(request) }

// requestKeys encodes keys as the arrangement of the results has them.
type requestKeys struct {
	column  types.Vector
	encoded []byte
}

func (k *requestKeys) encode(key RequestKey) arrangement.Key {
	k.column.Type = types.Of(types.Bytea)
	k.column.Reset()
	k.column.AppendBytes(key[:])
	k.encoded = types.AppendKey(k.encoded[:0], &k.column, 0)
	return arrangement.KeyOf(k.encoded)
}

// The ports of an await, which are also the first bytes of what it exchanges.
const askingPort, resultsPort = 0, 1

// await is a join with results that never go, so it keeps only the rows that have none yet. A change costs two probes.
type await struct {
	packedOutput
	waiting, results *arrangement.Handle
	keys             requestKeys
	groups, found    []arrangement.Entry
	released         arrangement.Changes
}

func (b *builder) buildAwait(p *plan.Await) *node {
	input, results := b.build(p.Input), b.relation(p.Results).rows
	b.borrowed = append(b.borrowed, results)
	// A result is heard of from its arrangement, which then has it also in a backfill.
	return b.add(&node{kind: "await", types: p.Schema, inputs: []*node{input, results}, reads: []*node{results}, awaits: p, create: func(s *site) operator {
		// The results are not the site's own, which a loop would take through its rounds.
		return &await{packedOutput: newPackedOutput(s), waiting: s.open(s.node, 0), results: s.run.open(results, results.state[0])}
	}}, 1)
}

func (*await) cutsBefore([]byte) bool { return true }

func (a *await) push(port int, b *batch.Batch) error {
	for row, diff := range b.Diffs {
		var err error
		switch {
		case port == resultsPort:
			if b.Columns[plan.ResultFailure].IsNull(row) {
				key := a.keys.encode(RequestKey(b.Columns[plan.ResultKey].Bytes(row)))
				a.outbox(key).Add(key, []byte{resultsPort}, 1)
			}
		case b.Columns[a.awaits.Request].IsNull(row):
			a.row = batch.PackNull(batch.PackRow(a.row[:0], b.Columns, row))
			err = a.add(a.row, nil, diff)
		default:
			key := a.keys.encode(KeyOfRequest(b.Columns[a.awaits.Request].Bytes(row)))
			changes := a.outbox(key)
			changes.End(batch.PackRow(append(changes.Begin(key), askingPort), b.Columns, row), diff)
		}
		if err != nil {
			return err
		}
	}
	return a.emitRest()
}

func (a *await) flush() error {
	changes := a.collect()
	for first := 0; first < len(changes.Runs); first += arrangement.FetchSize {
		a.groups, a.found = changes.Entries(a.groups, first), changes.Entries(a.found, first)
		if err := a.waiting.Fetch(a.groups, arrangement.Now); err != nil {
			return err
		}
		if err := a.results.Fetch(a.found, arrangement.Now); err != nil {
			return err
		}
		for i := range a.groups {
			if err := a.settle(&a.groups[i], &a.found[i], changes, changes.Untag(changes.Runs[first+i])[askingPort]); err != nil {
				return err
			}
		}
	}
	return a.emitRest()
}

// settle applies the changes of one request.
func (a *await) settle(group, found *arrangement.Entry, changes *arrangement.Changes, asked arrangement.Run) error {
	result, err := resultIn(a.results, found)
	if err != nil {
		return err
	}
	if result == nil || !batch.IsPackedNull(batch.Field(result, plan.ResultFailure)) {
		if asked.Len() > 0 {
			_, err = a.waiting.Merge(group, changes, int(asked.First), int(asked.End))
		}
		return err
	}
	value := batch.Field(result, plan.ResultValue)
	for i := asked.First; i < asked.End; i++ {
		row, diff := changes.At(int(i))
		if err := a.addPair(row, value, diff); err != nil {
			return err
		}
	}
	a.released.Reset()
	err = walkRows(a.waiting, group.Key, group.Value, arrangement.Now, func(row []byte, count int64) error {
		a.released.Add(group.Key, row, -count)
		return a.addPair(row, value, count)
	})
	if err == nil && a.released.Len() > 0 {
		_, err = a.waiting.Merge(group, &a.released, 0, a.released.Len())
	}
	return err
}

// resultIn returns the packed row of a fetched entry of the results, or nil.
func resultIn(results *arrangement.Handle, e *arrangement.Entry) ([]byte, error) {
	if row, _, only := arrangement.OnlyItem(e.Value); only || len(e.Value) == 0 {
		return row, nil
	}
	row, _, err := results.ItemAt(nil, e.Key, e.Value, arrangement.Now, 0)
	return row, err
}
