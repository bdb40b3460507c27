package engine

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
)

// pastRead is a query, with a digest of the rows that its client has been given so far.
type pastRead struct {
	past
	shown digest
	// complete says that the client has had them all.
	complete bool
}

// recordRead adds a query to the history of its transaction, if any, and has its window tell of the rows.
func (x *execution) recordRead(w *window) *pastRead {
	t := x.transaction
	if t == nil || len(x.reads.inputs) == 0 {
		return nil
	}
	read, take := &pastRead{past: x.past()}, w.take
	x.env.Tape = &dataflow.Tape{Limit: 10 * maxDigestRows}
	w.take = func(b *batch.Batch) error {
		read.shown.add(b)
		return take(b)
	}
	t.history = append(t.history, &action{repeatable: read, before: t.point()})
	return read
}

// maxDigestRows is the largest result that a transaction can check. Past it, any change of an input is a conflict.
const maxDigestRows = 10_000

// digest stands for rows in their order.
type digest struct {
	rows int64
	sum  uint64
}

func (d *digest) add(b *batch.Batch) {
	const multiplier = 0x9e3779b97f4a7c15
	if d.rows += countRows(b); d.rows > maxDigestRows {
		return
	}
	var packed []byte
	for row, copies := range b.Diffs {
		packed = batch.PackRow(packed[:0], b.Columns, row)
		for hash := maphash.Bytes(digestSeed, packed); copies > 0; copies-- {
			d.sum = d.sum*multiplier + hash
		}
	}
}

func (p *pastRead) repeat(r *rerun) error {
	if r.trustsReads || p.shown.rows == 0 && !p.complete && p.failure == "" {
		return nil
	}
	reads := &p.prepared.reads
	if !reads.validIn(r.catalog) {
		return errRedefined
	}
	if !r.outdates(reads.inputs) {
		return nil
	}
	if p.shown.rows > maxDigestRows {
		return errConflict.WithDetail("%s has changed since a query read many rows of it.", r.describeChanged(p))
	}
	x := p.under(r.execution)
	// A cursor may go on with the original.
	x.env = new(*x.env)
	x.env.Tape = p.env.Tape.SealedCopy()
	if reads.scans {
		ctx, cancel := context.WithTimeout(x.ctx, r.scanning)
		defer cancel()
		defer func(began time.Time) { r.scanning -= time.Since(began) }(time.Now())
		x.ctx = ctx
	}
	var again digest
	q := p.prepared.planned.(*planner.Query)
	w, err := x.newWindow(q, func(b *batch.Batch) error {
		if again.add(b); again.rows > p.shown.rows {
			return errConflict
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !p.complete && p.failure == "" {
		w.remaining = min(w.remaining, p.shown.rows)
	}
	if err = x.fillWindow(w, q, r.fork); x.ctx.Err() != nil && r.ctx.Err() == nil {
		return errConflict.WithDetail("%s has changed since a long query read it.", r.describeChanged(p))
	}
	return p.check(err, again == p.shown)
}

func (r *rerun) describeChanged(a repeatable) string {
	inputs := a.dependsOn()
	input := inputs[max(slices.IndexFunc(inputs, func(input *catalog.Object) bool { return r.changed([]*catalog.Object{input}) }), 0)]
	return strings.ToUpper(string(input.Kind[:1])) + string(input.Kind[1:]) + ` "` + input.Name + `"`
}
