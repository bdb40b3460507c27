package window

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
)

const (
	now    = arrangement.Now
	before = arrangement.Before
)

// Reviser finds how a run of changes to a partition changes its output.
//
// The rows that stay are numbered apart from those that come and go. One of them
// is evaluated in both states if an edit lies within its reach. The others form
// stretches that feel the edits only through a count or a total of distant rows.
// In a stretch, the rows for which that differs are some at its start and some at
// its end, so it is read inward from both until the two states agree.
type Reviser struct {
	// Rows and Groups are for the caller to open: the partition's items, and the
	// keys of its groups of peers if the Spec numbers those.
	Rows, Groups arrangement.Revision

	spec   *Spec
	states [2]*partition
	emit   Emit
	// edits has the spans that each state alone has, in order.
	edits   [2][]edit
	suspect []span
	answers [2]answer
}

// Emit takes a packed row of output, or the error that it came to.
type Emit func(row []byte, failure error, diff int64) error

// edit is a span of one state, and the number of the rows that stay before it.
type edit struct {
	span
	staying int64
}

// NewReviser returns a reviser for one goroutine.
func NewReviser(spec *Spec, env *functions.Env, emit Emit) *Reviser {
	r := &Reviser{spec: spec, emit: emit}
	for when := range r.states {
		r.states[when] = newPartition(spec, &r.Rows[when], &r.Groups[when], env)
	}
	return r
}

// Revise emits the change that a run makes.
func (r *Reviser) Revise(changes *arrangement.Changes, run *arrangement.Run) error {
	r.findEdits(changes, run)
	for when, p := range r.states {
		p.forget()
		for _, edited := range r.edits[when] {
			for rank := edited.first; rank < edited.end; rank++ {
				p.evaluate(&r.answers[when], rank, false)
				if err := r.emitAnswer(arrangement.When(when)); err != nil {
					return err
				}
			}
		}
	}
	staying, next := r.number(now, r.Rows[now].Len()), int64(0)
	if staying == 0 {
		return r.readError()
	}
	for _, suspect := range append(r.findSuspects(staying), span{staying, staying}) {
		if err := r.reviseStretch(span{next, suspect.first}); err != nil {
			return err
		}
		for next = max(next, suspect.first); next < suspect.end; next++ {
			if _, err := r.compare(next, false); err != nil {
				return err
			}
		}
	}
	return r.readError()
}

func (r *Reviser) readError() error { return cmp.Or(r.Rows.Err(), r.Groups.Err()) }

func (r *Reviser) emitAnswer(when arrangement.When) error {
	if err := r.readError(); err != nil {
		return err
	}
	return r.emit(r.answers[when].row, r.answers[when].err, when.Sign())
}

// findEdits takes the copies that an item gains or loses to be its last.
func (r *Reviser) findEdits(changes *arrangement.Changes, run *arrangement.Run) {
	r.edits[now], r.edits[before] = r.edits[now][:0], r.edits[before][:0]
	if r.Rows[before].Len() == 0 {
		r.edits[now] = append(r.edits[now], edit{span: span{0, r.Rows[now].Len()}})
		return
	}
	for i := run.First; i < run.End; i++ {
		item, copies := changes.At(int(i))
		when := now
		if copies < 0 {
			when, copies = before, -copies
		}
		end, edits := r.Rows[when].Through(item), r.edits[when]
		if last := len(edits) - 1; last >= 0 && edits[last].end == end-copies {
			edits[last].end = end
		} else {
			r.edits[when] = append(edits, edit{span{end - copies, end}, r.number(when, end-copies)})
		}
	}
}

// number returns how many of the rows that stay lie before a rank of one state.
func (r *Reviser) number(when arrangement.When, rank int64) int64 {
	edits := r.edits[when]
	passed := sort.Search(len(edits), func(i int) bool { return edits[i].first >= rank })
	if passed == 0 {
		return rank
	}
	return edits[passed-1].staying + max(rank-edits[passed-1].end, 0)
}

// rank returns the rank in one state of a row that stays.
func (r *Reviser) rank(when arrangement.When, number int64) int64 {
	edits := r.edits[when]
	passed := sort.Search(len(edits), func(i int) bool { return edits[i].staying > number })
	if passed == 0 {
		return number
	}
	return edits[passed-1].end + number - edits[passed-1].staying
}

// findSuspects returns spans of the rows that stay, by their first. They cover
// those that have an edit within reach, and each edit has at least an empty one.
func (r *Reviser) findSuspects(staying int64) []span {
	if r.suspect = r.suspect[:0]; r.spec.opaque {
		return append(r.suspect, span{0, staying})
	}
	for state, p := range r.states {
		when := arrangement.When(state)
		add := func(ranks span) {
			if ranks.first < ranks.end {
				r.suspect = append(r.suspect, span{r.number(when, max(ranks.first, 0)), min(r.number(when, ranks.end), staying)})
			}
		}
		for _, edited := range r.edits[when] {
			add(edited.span)
			for i := range p.frames {
				add(p.reaching(&p.frames[i], edited.span))
			}
			for i := range p.calls {
				if c := &p.calls[i]; c.Func == plan.Lag || c.Func == plan.Lead {
					shift := c.shift(c.Distance)
					add(span{edited.first - max(shift, 0), edited.end - min(shift, 0)})
				}
			}
		}
	}
	for i := range r.spec.calls {
		if c := &r.spec.calls[i]; c.Func == plan.Ntile {
			r.suspectBuckets(c, staying)
		}
	}
	slices.SortFunc(r.suspect, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	return r.suspect
}

// suspectBuckets adds the rows that a boundary between two buckets has crossed.
func (r *Reviser) suspectBuckets(c *call, staying int64) {
	old, current := r.states[before].buckets(c), r.states[now].buckets(c)
	if old.count != current.count || old.null != current.null {
		r.suspect = append(r.suspect, span{0, staying})
		return
	}
	for bucket := int64(1); bucket < min(old.count, max(old.rows, current.rows)); bucket++ {
		if from, to := r.number(before, old.start(bucket)), r.number(now, current.start(bucket)); from != to {
			r.suspect = append(r.suspect, span{min(from, to), max(from, to)})
		}
	}
}

func (r *Reviser) reviseStretch(stretch span) (err error) {
	differs := r.spec.distant
	for ; differs && err == nil && stretch.first < stretch.end; stretch.first++ {
		differs, err = r.compare(stretch.first, true)
	}
	for differs = r.spec.distant; differs && err == nil && stretch.first < stretch.end; stretch.end-- {
		differs, err = r.compare(stretch.end-1, true)
	}
	return err
}

// compare emits the change to a row that stays, and reports whether its witnesses differ.
func (r *Reviser) compare(number int64, witnessed bool) (differs bool, err error) {
	for when, p := range r.states {
		p.evaluate(&r.answers[when], r.rank(arrangement.When(when), number), witnessed)
	}
	old, current := &r.answers[before], &r.answers[now]
	if old.err != nil || current.err != nil || !bytes.Equal(old.row, current.row) {
		if err = r.emitAnswer(before); err == nil {
			err = r.emitAnswer(now)
		}
	}
	return !bytes.Equal(old.witness, current.witness), err
}
