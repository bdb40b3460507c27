package document

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
)

var (
	digits        = regexp.MustCompile(`\d{1,6}`)
	pageNumber    = regexp.MustCompile(`(?i)^(?:page )?[-–— ]*(\d{1,5})[-–— ]*(?:(?:of|/) ?\d+)?$`)
	contentsEntry = regexp.MustCompile(`(?: ?\.){5,} ?\d{1,4}$`)
)

// dropRunningLines removes headers, footers and page numbers: lines that stand apart at the top or the
// bottom of a page, at a height where most lines of the document repeat.
func dropRunningLines(pages [][]line, body bodyStyle) {
	type place struct {
		height float64
		form   lineForm
	}
	heightOf := func(l line) float64 { return math.Round(l.baseline) }
	outer, all, seen, repeated := make([][]int, len(pages)), map[float64]int{}, map[place]map[int]bool{}, map[float64]int{}
	for p, page := range pages {
		for _, l := range page {
			all[heightOf(l)]++
		}
		outer[p] = outerLines(page, body)
		for _, i := range outer[p] {
			for _, form := range formsOf(page[i], body, len(pages)) {
				at := place{heightOf(page[i]), form}
				if seen[at] == nil {
					seen[at] = map[int]bool{}
				}
				seen[at][p] = true
			}
		}
	}
	repeats := func(l line) bool {
		return slices.ContainsFunc(formsOf(l, body, len(pages)), func(form lineForm) bool { return len(seen[place{heightOf(l), form}]) > 1 })
	}
	for p, page := range pages {
		for _, i := range outer[p] {
			if repeats(page[i]) {
				repeated[heightOf(page[i])]++
			}
		}
	}
	kept, left := make([][]line, len(pages)), 0
	for p, page := range pages {
		kept[p] = slices.Clone(page)
		for _, i := range outer[p] {
			l := page[i]
			count, number := repeated[heightOf(l)], pageNumber.FindStringSubmatch(l.text)
			running := count*2 > all[heightOf(l)] && count*4 >= len(pages) && (repeats(l) || count > 3 && l.size <= body.size)
			if running || number != nil && number[1] == strconv.Itoa(p+1) {
				kept[p][i].text = ""
			}
		}
		kept[p] = slices.DeleteFunc(kept[p], func(l line) bool { return l.text == "" })
		left += len(kept[p])
	}
	if left > 0 {
		copy(pages, kept)
	}
}

// outerLines indexes the first and the last few lines of a page, if a gap sets them apart.
func outerLines(page []line, body bodyStyle) (outer []int) {
	const most = 4
	order := make([]int, len(page))
	for i := range order {
		order[i] = i
	}
	// A table that is turned on its side has the page's header all the same.
	if slices.ContainsFunc(page, func(l line) bool { return l.upright }) {
		order = slices.DeleteFunc(order, func(i int) bool { return !page[i].upright })
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(page[a].baseline, page[b].baseline) })
	for range 2 {
		for count := 1; count <= min(most, len(order)); count++ {
			if count == len(order) || math.Abs(page[order[count]].baseline-page[order[count-1]].baseline) > min(1.125*body.leading, 2*body.size) {
				outer, order = append(outer, order[:count]...), order[count:]
				break
			}
		}
		slices.Reverse(order)
	}
	return outer
}

// lineForm is what a running line keeps from page to page: the text around a number, and how far that is from the page's.
type lineForm struct {
	before, after string
	offset        int
}

func formsOf(l line, body bodyStyle, pages int) []lineForm {
	const mostNumbers, enoughPages = 8, 6
	forms := []lineForm{{before: l.text, offset: math.MinInt}}
	if body.headingLevel(l) > 0 && l.size > body.size && !pageNumber.MatchString(l.text) {
		return forms
	}
	for _, at := range digits.FindAllStringIndex(l.text, mostNumbers) {
		number, _ := strconv.Atoi(l.text[at[0]:at[1]])
		// A numbered sentence on each page is text.
		if !endsSentence(l.text) {
			forms = append(forms, lineForm{l.text[:at[0]], l.text[at[1]:], number - l.page})
		}
		// The title of the current chapter may stand far from the number.
		if pages >= enoughPages && l.tabular && (at[0] == 0 || at[1] == len(l.text)) {
			forms = append(forms, lineForm{offset: number - l.page})
		}
	}
	return forms
}

// dropContentsNumbers takes the dots and page numbers from a table of contents near the start of a long document.
func dropContentsNumbers(pages [][]line) {
	const long = 10
	if len(pages) < long {
		return
	}
	for _, page := range pages[:len(pages)/long+2] {
		for i, l := range page {
			if at := contentsEntry.FindStringIndex(l.text); at != nil && at[0] > 0 {
				page[i].text, page[i].tabular = l.text[:at[0]], true
			}
		}
	}
}
