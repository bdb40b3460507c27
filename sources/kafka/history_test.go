package kafka

import (
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/internal/format"
)

func TestOnlySureRepeatsAreDropped(t *testing.T) {
	// An event is its server, its position and time, and its row, which is a capital in a snapshot.
	verdicts := map[string]string{"": "+", doubtOfTwin: "?", doubtOfSnapshot: "S", doubtOfAge: "O"}
	for name, c := range map[string]struct{ events, want string }{
		"a replay":                     {"a1x a2y a1x a2y a3x", "++--+"},
		"positions that fall":          {"a5x a2x a4x a1x", "++++"},
		"a log that starts anew":       {"a1x a2y a1z a2w", "++++"},
		"equal rows at one position":   {"a1x a1x a1y", "+?+"},
		"a replay that has more rows":  {"a1y a2x a2x a1y a2x a2x a2x", "++?---?"},
		"servers that take turns":      {"a1x b1x a1x b2x a1x", "++?+?"},
		"a second snapshot":            {"a1X a1X a2y a3X a3X", "+++S+"},
		"a replay beyond the memory":   {"a1x a2x a3x a4x a5x a6x a1x a2x", "++++++O+"},
		"a replay after some are gone": {"a1x a2x a3x a4x a5x a6x a3x a4x", "++++++--"},
	} {
		h, got := newHistory(4), ""
		for text := range strings.FieldsSeq(c.events) {
			repeated, doubt := h.add(0, format.Stamp{
				Server: uint64(text[0]), Position: uint64(text[1]), Millis: int64(text[1]), Event: xxh3.HashString128(text), InSnapshot: text[2] < 'a',
			})
			if repeated {
				got += "-"
			} else {
				got += verdicts[doubt]
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
