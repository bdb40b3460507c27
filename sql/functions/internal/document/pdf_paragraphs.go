package document

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An edit moves later lines to other pages, but leaves them as wide as they were. The gap between two
// paragraphs cannot be seen at a page break, so where a paragraph ends is judged by widths where possible.

// steadyPages is the length from which a document's text is kept steady even at the cost of a missed
// paragraph break: one after a line that ends a sentence and happens to be full.
const steadyPages = 5

var (
	bullet        = regexp.MustCompile(`^(?:[•◦▪■●○‣∙\x{f0a7}\x{f0b7}] ?|[·*-] )`)
	numberedLabel = regexp.MustCompile(`^\(?(?:\d{1,3}(?:\.\d{1,3})*|[a-z])[.)] `)
	noteLabel     = regexp.MustCompile(`^[\d*†‡¹²³]`)
)

type paragraphJoiner struct {
	body    bodyStyle
	margins map[float64]margin
	// wrapped says that most full lines end within a sentence, and so were ended by the margin.
	wrapped, steady bool
	// words has those that stand whole on a line, in small letters.
	words map[string]bool
}

func joinLines(pages [][]line, body bodyStyle) string {
	lines := withNotesLast(pages, body)
	j := paragraphJoiner{body: body, margins: marginsOf(lines, body), steady: len(pages) >= steadyPages, words: wholeWords(lines)}
	balance := 0
	for i := 1; i < len(lines); i++ {
		switch {
		case !j.isFull(lines[i-1], lines[i]):
		case endsSentence(lines[i-1].text):
			balance--
		default:
			balance++
		}
	}
	j.wrapped = balance > 0
	var w writer
	for len(lines) > 0 {
		count := 1
		for count < len(lines) && j.goesOn(lines[count-1], lines[count:]) {
			count++
		}
		j.write(&w, lines[:count])
		lines = lines[count:]
	}
	return w.String()
}

// withNotesLast moves footnotes to the end, out of the paragraphs that they would interrupt.
func withNotesLast(pages [][]line, body bodyStyle) (lines []line) {
	var notes []line
	for _, page := range pages {
		end := len(page)
		for end > 0 && page[end-1].size < 0.9375*body.size {
			end--
		}
		if end == 0 || end == len(page) || !noteLabel.MatchString(page[end].text) {
			end = len(page)
		}
		lines, notes = append(lines, page[:end]...), append(notes, page[end:]...)
	}
	return append(lines, notes...)
}

// isFull tells whether the first word of b had no room on a.
func (j *paragraphJoiner) isFull(a, b line) bool {
	const narrowestColumn = 12
	return a.right-a.left >= narrowestColumn*a.size && a.right+a.size/2+b.firstWidth > j.margins[math.Round(a.left)].right
}

// startsItem takes a dash or an asterisk for text if it is where the sentence of a would go on.
func (j *paragraphJoiner) startsItem(a, b line) bool {
	return bullet.MatchString(b.text) &&
		(b.text[0] >= utf8.RuneSelf || bullet.MatchString(a.text) || endsSentence(a.text) || !j.isFull(a, b) || b.left != a.left)
}

// goesOn tells whether the first of the following lines is of the same paragraph as a.
func (j *paragraphJoiner) goesOn(a line, following []line) bool {
	b, m := following[0], j.margins[math.Round(a.left)]
	// steps is 1 for the next line of a paragraph, and 0 at the top of a page or column.
	steps, indent := 0.0, 0.0
	switch {
	case a.page == b.page && b.baseline < a.baseline:
		steps, indent = (a.baseline-b.baseline)/(j.body.leading*a.size/j.body.size), b.left-a.left
	case len(following) > 1 && isBelow(b, following[1]):
		indent = b.left - following[1].left
	}
	adjacent, small := steps <= 1.125, unicode.IsLower(firstRune(b.text))
	switch {
	case math.Abs(a.size-b.size) > a.size/16 || a.tabular || b.tabular || j.startsItem(a, b):
		return false
	case a.size > j.body.size && j.body.headingLevel(a) > 0 && adjacent && isBelow(a, b):
		return true
	case a.bold != b.bold && !small && (endsSentence(a.text) || !j.isFull(a, b)):
		return false
	case !endsSentence(a.text):
		nearlyFull := j.isFull(a, line{firstWidth: (m.right - a.left) / 4})
		return adjacent && (j.isFull(a, b) || nearlyFull && small || small && endsInHyphen(a.text))
	case !j.wrapped || !j.isFull(a, b) || numberedLabel.MatchString(b.text):
		return false
	case small && adjacent:
		return true
	case indent > 0.75*a.size || m.justified && a.right < m.right-flushWithin:
		return false
	}
	return adjacent || j.steady && steps <= 3
}

func (j *paragraphJoiner) write(w *writer, lines []line) {
	const longestHeading = 200
	text := []byte(bullet.ReplaceAllString(lines[0].text, "- "))
	for i, l := range lines[1:] {
		before := lines[i].text
		switch last, _ := utf8.DecodeLastRuneInString(before); {
		case endsInHyphen(before):
			if j.isHyphenated(before, l.text) {
				text = text[:len(text)-utf8.RuneLen(last)]
			}
		case !isUnspaced(last) || !isUnspaced(firstRune(l.text)):
			text = append(text, ' ')
		}
		text = append(text, l.text...)
	}
	content := func() { w.text(string(text)) }
	level := j.body.headingLevel(lines[0])
	isBody := func(l line) bool { return j.body.headingLevel(l) == 0 }
	if slices.ContainsFunc(lines, isBody) || len(text) > longestHeading || text[len(text)-1] == '.' || text[0] == '-' {
		w.block(paragraphGap, "", content)
	} else {
		w.heading(level, content)
	}
}

// isHyphenated tells a word that was divided from a compound, by how the document spells it elsewhere.
func (j *paragraphJoiner) isHyphenated(before, after string) bool {
	heads, tails := wordsOf(before), wordsOf(after)
	if len(heads) == 0 || len(tails) == 0 || !unicode.IsLetter(firstRune(after)) {
		return false
	}
	head, tail := strings.TrimRight(heads[len(heads)-1], hyphens), tails[0]
	switch last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, hyphens)); {
	case !unicode.IsLetter(last):
		return false
	case j.words[head+tail]:
		return true
	}
	return unicode.IsLower(firstRune(after)) && !j.words[head+"-"+tail] && (!j.words[head] || !j.words[tail])
}

const hyphens = "-\u2010\u00ad"

func endsInHyphen(text string) bool {
	last, width := utf8.DecodeLastRuneInString(text)
	return strings.ContainsRune(hyphens, last) && len(text) > width && text[len(text)-width-1] != ' '
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && r != '-' })
}

func wholeWords(lines []line) map[string]bool {
	whole := map[string]bool{}
	for i, l := range lines {
		for k, word := range wordsOf(l.text) {
			if k > 0 || i == 0 || !endsInHyphen(lines[i-1].text) {
				whole[word] = true
			}
		}
	}
	return whole
}

func endsSentence(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text, `"')]”’»」』）`))
	return strings.ContainsRune(".!?:…。！？।؟", last)
}

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

// isUnspaced tells whether a character is of a script that puts no blanks between words.
func isUnspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) || strings.ContainsRune("ー、。，！？「」（）", r)
}
