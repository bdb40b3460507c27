package functions

import "slices"

// eachEndWithReferences is eachEnd for a whole pattern with back references. An
// automaton would offer every offset, so it offers those that backtracking reaches.
func (m *matcher) eachEndWithReferences(t *term, begin, _ int, accept func(end int) bool) bool {
	var ends []int
	m.backtrack(t, begin, func(end int) { ends = append(ends, end) })
	slices.Sort(ends)
	if ends = slices.Compact(ends); t.traits&shorter == 0 {
		slices.Reverse(ends)
	}
	return slices.ContainsFunc(ends, func(end int) bool { return m.begins(t, begin, end)[0] && accept(end) })
}

// backtrack calls then, with the groups set, for at least each way in which t matches from an offset.
func (m *matcher) backtrack(t *term, at int, then func(end int)) {
	defer m.leave()
	if !m.enter() {
		return
	}
	if t.traits&dissected == 0 {
		m.scan(t, forward, at, len(m.subject), false, func(end int) bool { then(end); return true })
		return
	}
	switch group := m.bounds[2*t.group:][:2]; t.form {
	case capture:
		m.backtrack(t.parts[0], at, func(end int) {
			from, to := group[0], group[1]
			group[0], group[1] = at, end
			then(end)
			group[0], group[1] = from, to
		})
	case backReference:
		if end := at + group[1] - group[0]; group[0] >= 0 && end <= len(m.subject) && m.sameText(m.subject[group[0]:group[1]], m.subject[at:end]) {
			then(end)
		}
	case choice:
		for _, branch := range t.parts {
			m.backtrack(branch, at, then)
		}
	case repeated:
		m.backtrackRepeats(t, 0, at, then)
	default:
		m.backtrack(t.parts[0], at, func(middle int) { m.backtrack(m.restOf(t), middle, then) })
	}
}

func (m *matcher) backtrackRepeats(t *term, count, at int, then func(end int)) {
	if count >= t.least {
		then(at)
	}
	switch atom := t.parts[0]; {
	case atom.traits&refersBack == 0:
		// Only the last repetition sets the groups.
		m.scan(m.allButLast(t), forward, at, len(m.subject), false, func(last int) bool { m.backtrack(atom, last, then); return true })
	case count != t.most:
		m.backtrack(atom, at, func(end int) {
			if end > at || count <= t.least {
				m.backtrackRepeats(t, count+1, end, then)
			}
		})
	}
}

// repeatsGroup reports whether a span is a repetition, t, of one back reference.
func (m *matcher) repeatsGroup(t *term, begin, end int) bool {
	from, to := m.bounds[2*t.parts[0].group], m.bounds[2*t.parts[0].group+1]
	if from < 0 || from == to {
		return from >= 0 && begin == end
	}
	count := 0
	for part := range slices.Chunk(m.subject[begin:end], to-from) {
		if count++; !m.sameText(m.subject[from:to], part) {
			return false
		}
	}
	return count >= t.least && (t.most == unbounded || count <= t.most)
}
