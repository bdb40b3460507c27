package document

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// bodyStyle is how most of a PDF's text is set.
type bodyStyle struct {
	// leading is the distance between the baselines of a paragraph.
	size, leading float64
	bold          bool
}

func bodyStyleOf(pages [][]line) (body bodyStyle) {
	sizes, boldness := map[float64]int{}, 0
	for _, l := range slices.Concat(pages...) {
		if sizes[l.size] += len(l.text); l.bold {
			boldness += len(l.text)
		} else {
			boldness -= len(l.text)
		}
	}
	body.size, body.bold = commonest(sizes, 1), boldness > 0
	steps := map[float64]int{}
	for _, page := range pages {
		for i := 1; i < len(page); i++ {
			if a, b := page[i-1], page[i]; a.size == body.size && b.size == body.size && isBelow(a, b) && !endsSentence(a.text) {
				steps[math.Round((a.baseline-b.baseline)*2)/2]++
			}
		}
	}
	body.leading = min(commonest(steps, 1.25*body.size), 2.5*body.size)
	return body
}

// commonest is the least of the values with the highest count.
func commonest(counts map[float64]int, otherwise float64) float64 {
	if len(counts) == 0 {
		return otherwise
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b float64) int { return cmp.Compare(counts[a], counts[b]) })
}

// isBelow tells whether b is under a in one column of one page.
func isBelow(a, b line) bool {
	return a.page == b.page && b.baseline < a.baseline && b.left < a.right && a.left < b.right
}

// headingLevel is 0 for a line that is not set as a heading is.
func (body bodyStyle) headingLevel(l line) int {
	switch ratio := l.size / body.size; {
	case ratio >= 1.6:
		return 1
	case ratio >= 1.3:
		return 2
	case ratio >= 1.15:
		return 3
	case ratio >= 1 && l.bold && !body.bold && !l.tabular:
		return 4
	}
	return 0
}

// margin is where the lines that start at one place are wrapped.
type margin struct {
	right     float64
	justified bool
}

// flushWithin is how far from the margin a justified line may end.
const flushWithin = 0.75

// marginsOf knows the margin for each rounded left end. It looks at the whole document, so that a line is
// judged alike on whichever page it falls. A few lines tell little, and take the margin of those that enclose them.
func marginsOf(lines []line, body bodyStyle) map[float64]margin {
	const enough, reach = 8, 72
	rightsByLeft := map[float64][]float64{}
	for _, l := range lines {
		rightsByLeft[math.Round(l.left)] = append(rightsByLeft[math.Round(l.left)], l.right)
	}
	own := map[float64]margin{}
	for left, rights := range rightsByLeft {
		slices.Sort(rights)
		between := func(low, high float64) int {
			from, _ := slices.BinarySearch(rights, low)
			to, _ := slices.BinarySearch(rights, math.Nextafter(high, math.Inf(1)))
			return to - from
		}
		if usual := rights[len(rights)*3/4]; len(rights) >= enough && between(usual-flushWithin, usual+flushWithin)*5 >= len(rights)*2 {
			own[left] = margin{usual, true}
			continue
		}
		// The odd line that sticks out is passed over.
		last := len(rights) - 1
		for last > len(rights)*3/4 && between(rights[last]-body.size, rights[last])*20 < len(rights) {
			last--
		}
		own[left] = margin{right: rights[last]}
	}
	margins := maps.Clone(own)
	for left, rights := range rightsByLeft {
		for outer := left - reach; len(rights) < enough && outer <= left+reach; outer++ {
			m, ok := own[outer]
			if m.justified && math.Abs(m.right-own[left].right) <= flushWithin {
				margins[left] = m
				break
			}
			if ok && m.right > margins[left].right-flushWithin {
				margins[left] = m
			}
		}
	}
	return margins
}
