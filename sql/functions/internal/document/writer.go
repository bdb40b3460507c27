package document

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// gap is what stands between two pieces of text. Of several in a row, the widest is written.
type gap uint8

const (
	noGap gap = iota
	wordGap
	lineGap
	paragraphGap
)

var gapText = [...]string{"", " ", "\n", "\n\n"}

const (
	deepestHeading = 6
	deepestIndent  = 8
	codeFence      = "```"
)

// writer lays out the text of every format alike. Gaps and markers wait for text, so what is empty leaves no trace.
type writer struct {
	out     []byte
	pending gap
	// marker starts the next line, as a heading's or a list item's does.
	marker string
	// oneLine is above zero inside a heading or a table's row, where every gap is a blank.
	oneLine int
}

func (w *writer) String() string { return string(w.out) }

func (w *writer) separate(g gap) {
	if w.oneLine > 0 {
		g = min(g, wordGap)
	}
	w.pending = max(w.pending, g)
}

// mark sets the marker, unless the line is already under way.
func (w *writer) mark(marker string) {
	if w.oneLine == 0 {
		w.marker = marker
	}
}

func (w *writer) flush() {
	if len(w.out) > 0 {
		w.out = append(w.out, gapText[w.pending]...)
	}
	w.out = append(w.out, w.marker...)
	w.pending, w.marker = noGap, ""
}

// text writes words, with one blank for each run of white space.
func (w *writer) text(text string) {
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			w.separate(wordGap)
		case !unicode.IsControl(r) && r != '\u00ad' && r != '\ufeff' && r != '\u200b':
			w.flush()
			w.out = utf8.AppendRune(w.out, r)
		}
	}
}

// block writes content between two gaps, after a marker.
func (w *writer) block(around gap, marker string, content func()) {
	if w.marker == "" {
		w.separate(around)
	}
	if marker != "" {
		w.mark(marker)
	}
	if content(); marker != "" {
		w.mark("")
	}
	if w.marker == "" {
		w.separate(around)
	}
}

func (w *writer) heading(level int, content func()) {
	w.separate(paragraphGap)
	w.block(paragraphGap, strings.Repeat("#", min(level, deepestHeading))+" ", func() {
		w.oneLine++
		content()
		w.oneLine--
	})
}

func itemMarker(depth int, label string) string {
	return strings.Repeat("  ", min(max(depth, 0), deepestIndent)) + label + " "
}

// row writes a line of a table, unless all its cells are empty.
func (w *writer) row(cells int, cell func(i int)) {
	w.separate(lineGap)
	start, pending, marker, empty := len(w.out), w.pending, w.marker, true
	w.oneLine++
	for i := range cells {
		w.text("| ")
		before := len(w.out)
		cell(i)
		empty = empty && len(w.out) == before
		w.separate(wordGap)
	}
	w.text("|")
	w.oneLine--
	if w.separate(lineGap); empty {
		w.out, w.pending, w.marker = w.out[:start], pending, marker
	}
}

// code writes lines as they are, between fences.
func (w *writer) code(text string) {
	if w.oneLine > 0 || strings.TrimSpace(text) == "" {
		w.text(" " + text + " ")
		return
	}
	w.marker = ""
	w.separate(paragraphGap)
	w.flush()
	// A fence within the code is indented, so that it does not end it.
	text = strings.ReplaceAll("\n"+strings.Trim(text, "\n"), "\n"+codeFence, "\n "+codeFence)
	w.out = append(w.out, codeFence+text+"\n"+codeFence...)
	w.separate(paragraphGap)
}
