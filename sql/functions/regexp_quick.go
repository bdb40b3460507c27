package functions

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// quickPattern matches the usual sort of pattern, which repeats nothing but single characters,
// by trying every way to read the text. If the preferred end is reached with just one
// division into groups, that is PostgreSQL's too, whatever its rules of preference.
// Otherwise, or if the ways are too many, it gives up, and the other engines decide.
type quickPattern struct {
	start    *quickStep
	shortest bool
	// opens has the bytes that a match after the first place can begin with, unless it can be empty.
	opens      [256]bool
	opening    []byte
	mayBeEmpty bool
}

// quickStep does one of the things that its fields name, and goes on to next. A nil step accepts.
type quickStep struct {
	literal string
	// class is read from least to most times.
	class       *quickClass
	least, most int
	test        *term
	// bound is the start or end of a group that is here, or 0.
	bound int
	// forks says that other is tried too.
	forks       bool
	next, other *quickStep
}

type quickClass struct {
	ascii [utf8.RuneSelf]bool
	state
}

// compileQuick returns nil for a pattern of another sort.
func compileQuick(root *term) *quickPattern {
	const mostStates = 2000
	if root.size() > mostStates {
		return nil
	}
	start, ok := quickSteps(root, nil)
	if !ok {
		return nil
	}
	q := &quickPattern{start: start, shortest: root.traits&shorter != 0}
	q.noteOpenings(start, map[*quickStep]bool{})
	for c, opens := range q.opens {
		if opens {
			q.opening = append(q.opening, byte(c))
		}
	}
	return q
}

func quickSteps(t *term, next *quickStep) (entry *quickStep, ok bool) {
	switch t.form {
	case oneOf:
		return classStep(t, 1, 1, next), true
	case atEdge:
		return &quickStep{test: t, next: next}, true
	case capture:
		entry, ok = quickSteps(t.parts[0], &quickStep{bound: 2*t.group + 1, next: next})
		return &quickStep{bound: 2 * t.group, next: entry}, ok
	case repeated:
		if t.parts[0].form == oneOf {
			return classStep(t.parts[0], t.least, t.most, next), true
		}
		if t.least != 0 || t.most != 1 {
			return nil, false
		}
		entry, ok = quickSteps(t.parts[0], next)
		return &quickStep{forks: true, next: entry, other: next}, ok
	case choice:
		entry, ok = quickSteps(t.parts[0], next)
		for i := 1; ok && i < len(t.parts); i++ {
			entry = &quickStep{forks: true, next: entry}
			entry.other, ok = quickSteps(t.parts[i], next)
		}
		return entry, ok
	case inSequence:
		entry, ok = next, true
		for i := len(t.parts) - 1; ok && i >= 0; i-- {
			entry, ok = quickSteps(t.parts[i], entry)
		}
		return entry, ok
	}
	return nil, false
}

func classStep(t *term, least, most int, next *quickStep) *quickStep {
	ranges := classRanges(t.class)
	if least == 1 && most == 1 && len(ranges) == 2 && ranges[0] == ranges[1] && utf8.ValidRune(ranges[0]) {
		if next != nil && next.literal != "" {
			return &quickStep{literal: string(ranges[0]) + next.literal, next: next.next}
		}
		return &quickStep{literal: string(ranges[0]), next: next}
	}
	class := &quickClass{state: state{ranges: ranges}}
	for c := range class.ascii {
		class.ascii[c] = class.admits(rune(c))
	}
	return &quickStep{class: class, least: least, most: most, next: next}
}

func (q *quickPattern) noteOpenings(s *quickStep, seen map[*quickStep]bool) {
	for ; !seen[s]; s = s.next {
		switch seen[s] = true; {
		case s == nil:
			q.mayBeEmpty = true
			return
		case s.literal != "":
			q.opens[s.literal[0]] = true
			return
		case s.test != nil && s.test.edge == textStart:
			return
		case s.forks:
			q.noteOpenings(s.other, seen)
		case s.class != nil:
			for c := range q.opens {
				q.opens[c] = q.opens[c] || c < utf8.RuneSelf && s.class.ascii[c] || c >= utf8.RuneSelf && utf8.RuneStart(byte(c))
			}
			if s.least > 0 {
				return
			}
		}
	}
}

// nextOpening returns the first place after one at which a match might begin, or -1.
func (q *quickPattern) nextOpening(subject []byte, after int) int {
	if len(q.opening) == 1 && !q.mayBeEmpty && after < len(subject) {
		if at := bytes.IndexByte(subject[after+1:], q.opening[0]); at >= 0 {
			return after + 1 + at
		}
		return -1
	}
	for at := after + 1; at <= len(subject); at++ {
		if q.mayBeEmpty && (at == len(subject) || utf8.RuneStart(subject[at])) || at < len(subject) && q.opens[subject[at]] {
			return at
		}
	}
	return -1
}

// quickSearch is the state of a matcher's search with a quickPattern.
type quickSearch struct {
	// trial has the bounds of the way being tried, and best those of the preferred one so far, if found.
	trial, best      []int
	found, ambiguous bool
	// anyWay says that only whether there is a match is wanted.
	anyWay bool
	// work bounds all the searches of one text together to a multiple of its length.
	work int
}

// findQuickly is find, unless it is not sure. The bounds are valid until the pattern's next search.
func (m *matcher) findQuickly(from int, anyWay bool) (bounds []int, sure bool) {
	if m.quick == nil {
		return nil, false
	}
	s, count := &m.quickSearch, 2+2*m.groups
	m.quickBounds = slices.Grow(m.quickBounds[:0], 2*count)[:2*count]
	s.trial, s.best, s.found, s.ambiguous, s.anyWay = m.quickBounds[:count], m.quickBounds[count:], false, false, anyWay
	for i := range s.trial {
		s.trial[i] = -1
	}
	for begin := from; begin >= 0; begin = m.quick.nextOpening(m.subject, begin) {
		s.trial[0] = begin
		if goesOn := m.try(m.quick.start, begin); s.found && (anyWay || goesOn && !s.ambiguous) {
			return s.best, true
		} else if s.found || !goesOn {
			return nil, false
		}
	}
	return nil, true
}

// try follows every way from a step on, and reports whether to go on with others.
func (m *matcher) try(step *quickStep, at int) bool {
	const workPerByte, leastWork = 8, 256
	s := &m.quickSearch
	for ; step != nil; step = step.next {
		if s.work++; s.work > workPerByte*len(m.subject)+leastWork {
			return false
		}
		switch {
		case step.literal != "":
			end := at + len(step.literal)
			if end > len(m.subject) || m.subject[at] != step.literal[0] || string(m.subject[at:end]) != step.literal {
				return true
			}
			at = end
		case step.class != nil:
			return m.tryClass(step, at)
		case step.test != nil:
			if !m.holds(step.test, at) {
				return true
			}
		case step.forks:
			if !m.try(step.other, at) {
				return false
			}
		default:
			s.trial[step.bound] = at
			goesOn := m.try(step.next, at)
			s.trial[step.bound] = -1
			return goesOn
		}
	}
	switch s.trial[1] = at; {
	case s.found && at == s.best[1]:
		s.ambiguous = s.ambiguous || !slices.Equal(s.trial, s.best)
	case !s.found || at < s.best[1] == m.quick.shortest:
		copy(s.best, s.trial)
		s.found, s.ambiguous = true, false
	}
	return !s.anyWay
}

// tryClass goes on after each number of characters that the step can read, but for those that are bound to fail or lose.
func (m *matcher) tryClass(step *quickStep, at int) bool {
	ahead := step.next
	for ahead != nil && ahead.bound != 0 {
		ahead = ahead.next
	}
	subject, begin, onlyLongest := m.subject, at, ahead == nil && !m.quick.shortest
	for count := 0; ; count++ {
		size := 0
		switch {
		case at == len(subject) || count == step.most:
		case subject[at] < utf8.RuneSelf:
			if step.class.ascii[subject[at]] {
				size = 1
			}
		default:
			if r, width := utf8.DecodeRune(subject[at:]); step.class.admits(r) {
				size = width
			}
		}
		hopeless := count < step.least || onlyLongest && size > 0 ||
			ahead != nil && ahead.literal != "" && (at == len(subject) || subject[at] != ahead.literal[0])
		if !hopeless && !m.try(step.next, at) {
			return false
		}
		if at += size; size == 0 {
			m.quickSearch.work += at - begin
			return true
		}
	}
}
