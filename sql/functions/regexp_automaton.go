package functions

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// direction is the way in which an automaton reads.
type direction int

const (
	forward direction = iota
	backward
)

const maxStates = 100_000

// automaton finds where a term can end, in time linear in the text. It takes a
// back reference for any text at all. State 0 accepts.
type automaton struct {
	states []state
	start  int
	// visited has, for each state, the last step in which it was entered.
	visited []int
	step    int
}

// state reads one of a set of characters, tests a place, or else leads to both next and other.
type state struct {
	// ranges has the first and last character of each range.
	ranges      []rune
	reads       bool
	test        *term
	next, other int
}

// size returns the number of states that a term needs, up to a little over maxStates.
func (t *term) size() int {
	size := 2
	for _, part := range t.parts {
		size += part.size()
	}
	if t.form == repeated {
		size *= max(t.least+1, t.most)
	}
	return min(size, maxStates+1)
}

func (t *term) automaton(way direction) *automaton {
	if t.automata[way] == nil {
		a := &automaton{states: make([]state, 1)}
		a.start = a.compile(t, way, 0)
		a.visited = make([]int, len(a.states))
		t.automata[way] = a
	}
	return t.automata[way]
}

func (a *automaton) add(s state) int {
	a.states = append(a.states, s)
	return len(a.states) - 1
}

// compile returns the state from which t is matched, and then next is entered.
func (a *automaton) compile(t *term, way direction, next int) int {
	switch t.form {
	case oneOf:
		return a.add(state{reads: true, ranges: classRanges(t.class), next: next})
	case atEdge, lookaround:
		return a.add(state{test: t, next: next})
	case backReference:
		return a.compile(repeatOf(classTerm(anyCharacter), 0, unbounded, 0), way, next)
	case choice:
		entry := a.compile(t.parts[0], way, next)
		for _, branch := range t.parts[1:] {
			entry = a.add(state{next: a.compile(branch, way, next), other: entry})
		}
		return entry
	case repeated:
		end := next
		if t.most == unbounded {
			next = a.add(state{other: end})
			body := a.compile(t.parts[0], way, next)
			a.states[next].next = body
		}
		for range t.most - t.least {
			next = a.add(state{next: a.compile(t.parts[0], way, next), other: end})
		}
		for range t.least {
			next = a.compile(t.parts[0], way, next)
		}
		return next
	}
	for i := range t.parts {
		if way == forward {
			i = len(t.parts) - 1 - i
		}
		next = a.compile(t.parts[i], way, next)
	}
	return next
}

func classRanges(class string) []rune {
	parsed, _ := syntax.Parse("["+class+"]", syntax.Perl) // The parser wrote the class.
	switch parsed.Op {
	case syntax.OpAnyChar:
		return []rune{0, utf8.MaxRune}
	case syntax.OpAnyCharNotNL:
		return []rune{0, '\n' - 1, '\n' + 1, utf8.MaxRune}
	case syntax.OpLiteral:
		ranges := []rune{parsed.Rune[0], parsed.Rune[0]}
		if other := unicode.SimpleFold(ranges[0]); parsed.Flags&syntax.FoldCase != 0 {
			ranges = append(ranges, other, other)
		}
		return ranges
	}
	return parsed.Rune
}

func (s *state) admits(r rune) bool {
	for bounds := range slices.Chunk(s.ranges, 2) {
		if r >= bounds[0] && r <= bounds[1] {
			return true
		}
	}
	return false
}

// scan reads from one offset toward another, and shows reached each offset at
// which t can end, until that is false. Reached may itself scan. With anywhere,
// t may begin at any offset on the way.
func (m *matcher) scan(t *term, way direction, from, to int, anywhere bool, reached func(at int) bool) {
	a := t.automaton(way)
	pending, reading := []int{a.start}, []int(nil)
	for at := from; len(pending) > 0 && m.spend(len(pending)); {
		a.step++
		for reading = reading[:0]; len(pending) > 0; {
			entered := pending[len(pending)-1]
			if pending = pending[:len(pending)-1]; a.visited[entered] == a.step {
				continue
			}
			switch a.visited[entered] = a.step; true {
			case entered == 0:
			case a.states[entered].reads:
				reading = append(reading, entered)
			case a.states[entered].test == nil:
				pending = append(pending, a.states[entered].next, a.states[entered].other)
			case m.holds(a.states[entered].test, at):
				pending = append(pending, a.states[entered].next)
			}
		}
		if a.visited[0] == a.step && !reached(at) || at == to {
			return
		}
		r, size := utf8.DecodeRune(m.subject[at:])
		if way == backward {
			r, size = utf8.DecodeLastRune(m.subject[:at])
			size = -size
		}
		at += size
		for _, waiting := range reading {
			if s := &a.states[waiting]; s.admits(r) {
				pending = append(pending, s.next)
			}
		}
		if anywhere {
			pending = append(pending, a.start)
		}
	}
}

// places tells for each offset whether some match of t ends there, or going backward begins there.
func (m *matcher) places(t *term, way direction) []bool {
	if m.found[t] == nil {
		places, from := make([]bool, len(m.subject)+1), int(way)*len(m.subject)
		m.scan(t, way, from, len(m.subject)-from, true, func(at int) bool { places[at] = true; return true })
		m.found[t] = places
	}
	return m.found[t]
}

func (m *matcher) holds(test *term, at int) bool {
	if test.form == lookaround {
		return m.places(test.parts[0], direction(bit(!test.behind)))[at] != test.negated
	}
	isWord := func(i int) bool {
		return i >= 0 && i < len(m.subject) && (isAlphanumeric(m.subject[i]) || m.subject[i] == '_')
	}
	switch before, after := isWord(at-1), isWord(at); test.edge {
	case textStart, lineStart:
		return at == 0 || test.edge == lineStart && m.subject[at-1] == '\n'
	case textEnd, lineEnd:
		return at == len(m.subject) || test.edge == lineEnd && m.subject[at] == '\n'
	case wordStart:
		return !before && after
	case wordEnd:
		return before && !after
	default:
		return before != after == (test.edge == wordEdge)
	}
}
