package functions

import (
	"bytes"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// matcher matches one text by PostgreSQL's rules. The whole pattern takes the
// earliest match, and of those the longest or shortest as it prefers. That span
// is then divided: earlier parts choose first, each by its own preference.
type matcher struct {
	*pattern
	subject []byte
	// bounds has the start and end of the match and of each group, or -1.
	bounds []int
	found  map[*term][]bool
	// steps counts the work so far, and depth the choices that may yet be taken back.
	steps, depth int
	quickSearch  quickSearch
}

const (
	// maxMatchSteps bounds the work on one text, which back references can make exponential.
	maxMatchSteps = 200_000_000
	maxMatchDepth = 100_000
	// maxDividedStates bounds the automata of all the parts that a match is divided among.
	maxDividedStates = 2_000_000
)

var errMatchSteps = sqlerr.New(sqlerr.ProgramLimitExceeded, "matching the regular expression takes too many steps").
	WithHint("Avoid back references, or match a shorter text.")

func (m *matcher) spend(steps int) bool {
	m.steps += steps
	return m.steps < maxMatchSteps
}

// enter counts a choice that may be taken back, until leave, and reports whether to go on.
func (m *matcher) enter() bool {
	const stepsOfChoice = 10
	if m.depth++; m.depth > maxMatchDepth {
		m.steps = maxMatchSteps
	}
	return m.spend(stepsOfChoice)
}

func (m *matcher) leave() { m.depth-- }

// search returns the bounds of the first match from an offset on, or nil.
func (m *matcher) search(from int) ([]int, error) {
	if m.found == nil {
		if m.root.traits&dissected != 0 && m.root.size()*(m.groups+m.root.choices()) > maxDividedStates {
			return nil, errTooComplex
		}
		m.found = map[*term][]bool{}
	}
	m.bounds = slices.Repeat([]int{-1}, 2+2*m.groups)
	starts, found := m.places(m.root, backward), false
	eachEnd := m.eachEnd
	if m.root.traits&refersBack != 0 {
		eachEnd = m.eachEndWithReferences
	}
	for begin := from; begin < len(starts) && !found; begin++ {
		found = starts[begin] && eachEnd(m.root, begin, len(m.subject), func(end int) bool {
			m.bounds[0], m.bounds[1] = begin, end
			return m.divide(m.root, begin, end)
		})
	}
	switch {
	case !m.spend(0):
		return nil, errMatchSteps
	case !found:
		return nil, nil
	}
	return m.bounds, nil
}

// eachEnd tries the offsets at which t can end, as it prefers them, until one is accepted.
func (m *matcher) eachEnd(t *term, begin, limit int, accept func(end int) bool) bool {
	const stepsOfAttempt = 20
	try, accepted := func(end int) bool { return m.spend(stepsOfAttempt) && accept(end) }, false
	if t.traits&shorter != 0 {
		m.scan(t, forward, begin, limit, false, func(end int) bool { accepted = try(end); return !accepted })
		return accepted
	}
	var ends []int
	m.scan(t, forward, begin, limit, false, func(end int) bool { ends = append(ends, end); return true })
	slices.Reverse(ends)
	return slices.ContainsFunc(ends, try)
}

// begins tells, for each offset from begin on, whether t can match from there to end.
func (m *matcher) begins(t *term, begin, end int) []bool {
	begins := make([]bool, end-begin+1)
	m.spend(len(begins) / 64)
	m.scan(t, backward, end, begin, false, func(at int) bool { begins[at-begin] = true; return true })
	return begins
}

// divide sets the groups within t, whose automaton accepts the span. It can fail
// only on a back reference, and then leaves the groups as they were.
func (m *matcher) divide(t *term, begin, end int) (divided bool) {
	if t.traits&dissected == 0 {
		return true
	}
	if m.root.traits&refersBack != 0 {
		defer m.restoreUnless(&divided, slices.Clone(m.bounds))
	}
	switch t.form {
	case capture:
		m.bounds[2*t.group], m.bounds[2*t.group+1] = begin, end
		return m.divide(t.parts[0], begin, end)
	case backReference:
		from, to := m.bounds[2*t.group], m.bounds[2*t.group+1]
		return from >= 0 && to-from == end-begin && m.sameText(m.subject[from:to], m.subject[begin:end])
	case choice:
		return slices.ContainsFunc(t.parts, func(branch *term) bool { return m.begins(branch, begin, end)[0] && m.divide(branch, begin, end) })
	case repeated:
		return m.divideRepeats(t, begin, end)
	}
	return m.dividePair(t.parts[0], m.restOf(t), begin, end)
}

func (m *matcher) restoreUnless(divided *bool, bounds []int) {
	if !*divided {
		copy(m.bounds, bounds)
	}
}

func (m *matcher) sameText(a, b []byte) bool {
	return bytes.Equal(a, b) || m.foldCase && bytes.Equal(appendLower(nil, a), appendLower(nil, b))
}

// restOf returns a sequence without its first part. Like allButLast, it keeps
// what it makes, so that its automata are compiled once.
func (p *pattern) restOf(t *term) *term {
	if len(t.parts) == 2 {
		return t.parts[1]
	}
	if p.remainders[t] == nil {
		p.remainders[t] = &term{parts: t.parts[1:], traits: dissected}
	}
	return p.remainders[t]
}

// allButLast returns a repetition with one fewer, which sets no groups.
func (p *pattern) allButLast(t *term) *term {
	if p.remainders[t] == nil {
		p.remainders[t] = &term{form: repeated, parts: t.parts, least: max(t.least-1, 0), most: max(t.most-1, unbounded), traits: t.traits & preference}
	}
	return p.remainders[t]
}

func (m *matcher) dividePair(first, rest *term, begin, end int) bool {
	restBegins := m.begins(rest, begin, end)
	return m.eachEnd(first, begin, end, func(middle int) (divided bool) {
		if !restBegins[middle-begin] {
			return false
		}
		defer m.restoreUnless(&divided, slices.Clone(m.bounds))
		return m.divide(first, begin, middle) && m.divide(rest, middle, end)
	})
}

// divideRepeats leaves the groups as the last repetition has them.
func (m *matcher) divideRepeats(t *term, begin, end int) bool {
	atom := t.parts[0]
	switch {
	case t.least > 0 && atom.traits&refersBack == 0:
		// All but the last repetition take their share together, as the quantifier prefers.
		return m.dividePair(m.allButLast(t), atom, begin, end)
	case atom.form == backReference:
		return m.repeatsGroup(t, begin, end)
	case t.least == 0 && begin == end:
		// One empty repetition is preferred to none, unless the atom prefers short.
		if atom.traits&shorter == 0 && m.begins(atom, begin, end)[0] {
			m.divide(atom, begin, end)
		}
		return true
	}
	// A repetition with a back reference may have a least number, which what remains need not reach.
	rest := m.allButLast(t)
	if t.least > 1 {
		if m.remainders[rest] == nil {
			m.remainders[rest] = repeatOf(atom, 0, rest.most, 0)
		}
		rest = m.remainders[rest]
	}
	restBegins, before := m.begins(rest, begin, end), slices.Clone(m.bounds)
	if t.most == unbounded && atom.traits&refersBack == 0 {
		// No choice can lead to a dead end, so none is ever taken back.
		last, next := begin, begin
		for next < end && m.spend(1) {
			last = next
			m.eachEnd(atom, last, end, func(to int) bool { next = to; return to > last && restBegins[to-begin] })
		}
		return m.divide(atom, last, end)
	}
	var repeat func(count, from int) bool
	repeat = func(count, from int) bool {
		defer m.leave()
		return m.enter() && m.eachEnd(atom, from, end, func(to int) bool {
			isLast := to == end && count >= t.least
			// A repetition is empty only if the least number cannot be reached otherwise.
			if !restBegins[to-begin] || !isLast && count == t.most || to == from && !isLast && t.least-count < end-to {
				return false
			}
			if isLast || atom.traits&refersBack != 0 {
				if copy(m.bounds, before); !m.divide(atom, from, to) {
					return false
				}
			}
			return isLast || repeat(count+1, to)
		})
	}
	return repeat(1, begin)
}

// matcherOf returns the call's one matcher, begun afresh.
func (c *Call) matcherOf(p *pattern, subject []byte) *matcher {
	if c.matcher == nil {
		c.matcher = &matcher{}
	}
	*c.matcher = matcher{pattern: p, subject: subject}
	return c.matcher
}
