package files

import (
	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/internal/format"
)

// verdict is what the claims to one key come to.
type verdict struct {
	// winner is the claim whose row is in the source, so many times.
	winner int
	copies int64
	// losers are the claims to reject.
	losers []int
}

// fold gives the verdict on claims, which are in order and not empty.
type fold func(claims []claim) verdict

// foldOf returns the fold of a layout, or nil if each row stands for itself.
func foldOf(l *layout) fold {
	switch keyed := len(l.key) > 0; {
	case keyed && (l.envelope == upsertEnvelope || l.envelope == format.Debezium):
		return lastWins
	case l.ofChanges():
		return func(claims []claim) verdict { return sumChanges(claims, keyed) }
	case keyed:
		return firstWins
	}
	return nil
}

func firstWins(claims []claim) verdict {
	v := verdict{copies: 1}
	for i := 1; i < len(claims); i++ {
		v.losers = append(v.losers, i)
	}
	return v
}

// lastWins leaves no row if the last claim is a deletion.
func lastWins(claims []claim) verdict {
	last := len(claims) - 1
	return verdict{winner: last, copies: min(max(claims[last].diff, 0), 1)}
}

// sumChanges adds up the diffs of each row, in any order. A row that is retracted
// more often than inserted loses, as does any but the first row under a primary key.
func sumChanges(claims []claim, keyed bool) (v verdict) {
	type total struct {
		sum int64
		// inserted and retracted are the last claims that do so.
		inserted, retracted int
	}
	totals := map[xxh3.Uint128]total{}
	for i, c := range claims {
		t := totals[c.identity]
		if t.sum += c.diff; c.diff > 0 {
			t.inserted = i
		} else {
			t.retracted = i
		}
		totals[c.identity] = t
	}
	for i, c := range claims {
		switch t := totals[c.identity]; {
		case t.sum < 0 && i == t.retracted:
			v.losers = append(v.losers, i)
		case t.sum <= 0 || i != t.inserted:
		case v.copies > 0:
			v.losers = append(v.losers, i)
		case keyed && t.sum > 1:
			v.winner, v.copies, v.losers = i, 1, append(v.losers, i)
		default:
			v.winner, v.copies = i, t.sum
		}
	}
	return v
}
