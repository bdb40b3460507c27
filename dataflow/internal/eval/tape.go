package eval

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Tape has what the volatile calls of a statement gave. When the statement is
// computed again they give the same, in the same order for the same arguments,
// and do not have their effects twice. It is for one goroutine at a time.
type Tape struct {
	// Limit, if set, is how many results it keeps.
	Limit int

	sealed  bool
	tracks  map[string]*track
	results int
	key     []byte
}

// maxTracks bounds the distinct calls that are kept. Those beyond are made again.
const maxTracks = 10_000

// track is the results of one function for one list of arguments.
type track struct {
	values types.Vector
	played int
}

var errNotOnTape = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update").
	WithDetail("A query of this transaction would now call a volatile function on other rows.").WithHint("The transaction might succeed if retried.")

// Rewound returns t, which may be nil, ready to be played from its start.
func (t *Tape) Rewound() *Tape {
	if t == nil {
		return &Tape{}
	}
	for _, track := range t.tracks {
		track.played = 0
	}
	return t
}

// SealedCopy returns a tape that plays t from its start, and fails any call beyond it with SQLSTATE 40001.
func (t *Tape) SealedCopy() *Tape {
	c := &Tape{sealed: true, tracks: make(map[string]*track, len(t.tracks))}
	for key, recorded := range t.tracks {
		c.tracks[key] = &track{values: recorded.values}
	}
	return c
}

// trackOf returns nil for a call that there is no room for.
func (t *Tape) trackOf(c *call, row int32) *track {
	t.key = append(append(t.key[:0], c.function.Name...), 0)
	for _, arg := range c.call.Args {
		t.key = batch.PackValue(t.key, arg, int(row))
	}
	found := t.tracks[string(t.key)]
	if found == nil && len(t.tracks) < maxTracks {
		if found = (&track{values: types.Vector{Type: c.out.Type}}); t.tracks == nil {
			t.tracks = map[string]*track{}
		}
		t.tracks[string(t.key)] = found
	}
	return found
}

// play gives those rows their results that it can, and has the rest computed and recorded.
func (t *Tape) play(c *call, rows []int32) {
	var fresh []int32
	var tracks []*track
	for _, row := range rows {
		switch track := t.trackOf(c, row); {
		case track != nil && track.played < track.values.Len():
			c.out.SetFrom(int(row), &track.values, track.played)
			track.played++
		case t.sealed:
			c.call.Fail(row, errNotOnTape)
		default:
			fresh, tracks = append(fresh, row), append(tracks, track)
		}
	}
	if len(fresh) > 0 {
		c.compute(fresh)
	}
	for _, failure := range c.call.Failures {
		if i, found := slices.BinarySearch(fresh, failure.Row); found {
			tracks[i] = nil
		}
	}
	for i, track := range tracks {
		if track != nil && (t.Limit == 0 || t.results < t.Limit) {
			track.values.AppendFrom(&c.out, int(fresh[i]))
			track.played, t.results = track.played+1, t.results+1
		}
	}
}
