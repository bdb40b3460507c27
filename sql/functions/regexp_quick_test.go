package functions

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func randomPattern(r *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var pattern string
	for range r.IntN(4) {
		switch kind := r.IntN(10); {
		case kind == 0:
			pattern += pick("^", "$", `\y`, `\m`, `\M`)
		case kind < 4 && depth > 0:
			inner := randomPattern(r, depth-1)
			if r.IntN(2) == 0 {
				inner += "|" + randomPattern(r, depth-1)
			}
			pattern += pick("(", "(", "(?:") + inner + ")" + pick("", "", "?", "??")
		default:
			pattern += pick("a", "b", "ab", "é", ".", "[^a]", "[ab]", `\w`, " ") + pick("", "", "", "*", "+", "?", "*?", "+?", "{2}", "{1,2}", "{0}")
		}
	}
	return pattern
}

func TestTheQuickMatcherAgreesWithTheThoroughOne(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var searches, matches, doubts int
	for range 4000 {
		source, flags := randomPattern(r, 2), []string{"", "", "i", "n"}[r.IntN(4)]
		p, err := compilePattern(source, flags)
		if err != nil || p.quick == nil {
			t.Fatalf("%q has no quick form: %v", source, err)
		}
		for range 8 {
			var subject []byte
			for range r.IntN(9) {
				subject = append(subject, []string{"a", "a", "b", "b", "A", "é", " ", "\n"}[r.IntN(8)]...)
			}
			from := r.IntN(len(subject)+1) * r.IntN(2)
			if from < len(subject) && !utf8.RuneStart(subject[from]) {
				continue
			}
			want, _ := (&matcher{pattern: p, subject: subject}).search(from)
			if got, sure := (&matcher{pattern: p, subject: subject}).findQuickly(from, true); sure && (got == nil) != (want == nil) {
				t.Fatalf("whether %q (%s) is in %q from %d: got %v, want %v", source, flags, subject, from, got, want)
			}
			got, sure := (&matcher{pattern: p, subject: subject}).findQuickly(from, false)
			if sure && !slices.Equal(got, want) {
				t.Fatalf("%q (%s) in %q from %d: got %v, want %v", source, flags, subject, from, got, want)
			}
			searches, matches, doubts = searches+1, matches+int(bit(got != nil)), doubts+int(bit(!sure))
		}
	}
	if 3*matches < searches || doubts == 0 || 4*doubts > searches {
		t.Errorf("of %d searches, %d matched and %d were left in doubt", searches, matches, doubts)
	}
}

func TestTheQuickMatcherGivesUpOnTooManyWays(t *testing.T) {
	p, _ := compilePattern(strings.Repeat("a*", 20)+"[bc]", "")
	m := matcher{pattern: p, subject: []byte(strings.Repeat("a", 100))}
	if _, sure := m.findQuickly(0, false); sure || m.quickSearch.work > 5000 {
		t.Errorf("sure: %v, after %d steps", sure, m.quickSearch.work)
	}
}
