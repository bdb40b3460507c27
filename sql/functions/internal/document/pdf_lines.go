package document

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"golang.org/x/text/unicode/norm"
)

// line is a word or a line of a page. It is measured in points, along and across its direction of writing.
type line struct {
	text string
	// baseline grows upwards.
	left, right, baseline, size float64
	// firstWidth is that of the first piece that could have gone on the line before.
	firstWidth float64
	page       int
	// tabular says that it has wide gaps between words, and upright that it runs from left to right.
	bold, tabular, upright bool
}

// pageReader gets lines from PDFium, in the order in which a page draws them.
type pageReader struct {
	sandbox pdfium.Pdfium
	page    references.FPDF_TEXTPAGE
	// characters counts those of all pages, and unmapped those with no meaning in Unicode.
	characters, unmapped int
}

func (r *pageReader) read(page requests.Page) ([]line, error) {
	// PDFium gives this for a hyphen at the end of a line, and no line break after it.
	const finalHyphen = 2
	loaded, err := r.sandbox.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return nil, err
	}
	r.page = loaded.TextPage
	count, err := r.sandbox.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: r.page})
	if err != nil {
		return nil, err
	}
	var words []line
	var word []uint16
	first, last := 0, 0
	for i := 0; i <= count.Count; i++ {
		character := ' '
		if i < count.Count {
			got, err := r.sandbox.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: r.page, Index: i})
			if err != nil {
				return nil, err
			}
			character = rune(got.Unicode)
		}
		ends := unicode.IsSpace(character)
		if character == finalHyphen && len(word) > 0 {
			character, ends = '-', true
		}
		switch r.characters++; {
		case unicode.IsSpace(character):
		case unicode.IsControl(character) || character == unicode.ReplacementChar || character == 0xfffe:
			r.unmapped++
		default:
			if len(word) == 0 {
				first = i
			}
			if last = i; utf16.IsSurrogate(character) {
				word = append(word, uint16(character))
			} else {
				word = utf16.AppendRune(word, character)
			}
		}
		if ends && len(word) > 0 {
			measured, err := r.measure(first, last)
			if err != nil {
				return nil, err
			}
			measured.text, measured.page = withoutLigatures(string(utf16.Decode(word))), page.ByIndex.Index
			words, word = append(words, measured), word[:0]
		}
	}
	_, err = r.sandbox.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: r.page})
	return linesOf(words), err
}

func withoutLigatures(word string) string {
	if strings.ContainsAny(word, "ﬀﬁﬂﬃﬄﬅﬆ") {
		return norm.NFKC.String(word)
	}
	return word
}

// measure places the word that has these characters at its ends.
func (r *pageReader) measure(first, last int) (word line, err error) {
	origin, err := r.sandbox.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: r.page, Index: first})
	if err != nil {
		return word, err
	}
	matrix, err := r.sandbox.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: r.page, Index: first})
	if err != nil {
		return word, err
	}
	size, err := r.sandbox.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: r.page, Index: first})
	if err != nil {
		return word, err
	}
	end, err := r.sandbox.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: r.page, Index: last})
	if err != nil {
		return word, err
	}
	if font, err := r.sandbox.FPDFText_GetFontInfo(&requests.FPDFText_GetFontInfo{TextPage: r.page, Index: first}); err == nil {
		word.bold = strings.Contains(strings.ToLower(font.FontName), "bold")
	}
	m, box := matrix.Matrix, end.Rect
	// Text runs along the axis that is nearest to its direction.
	switch a, b := float64(m.A), float64(m.B); {
	case a >= math.Abs(b):
		word.left, word.right, word.baseline, word.size = origin.X, float64(box.Right), origin.Y, float64(m.D)
		word.upright = true
	case -a >= math.Abs(b):
		word.left, word.right, word.baseline, word.size = -origin.X, -float64(box.Left), -origin.Y, float64(m.D)
	case b > 0:
		word.left, word.right, word.baseline, word.size = origin.Y, float64(box.Top), -origin.X, float64(m.C)
	default:
		word.left, word.right, word.baseline, word.size = -origin.Y, -float64(box.Bottom), origin.X, float64(m.C)
	}
	word.left, word.right = snapped(min(word.left, word.right)), snapped(max(word.left, word.right))
	word.baseline, word.size = snapped(word.baseline), max(math.Round(snapped(math.Abs(word.size*size.FontSize))*4)/4, 1)
	return word, nil
}

// snapped puts a measure on a binary grid, where sums are exact on every processor.
func snapped(points float64) float64 {
	const grid, farthest = 64, 1 << 20
	if !(math.Abs(points) < farthest) {
		return 0
	}
	return math.Round(points*grid) / grid
}

func linesOf(words []line) (lines []line) {
	for len(words) > 0 {
		count := 1
		for count < len(words) && sharesLine(words[count-1], words[count]) {
			count++
		}
		lines, words = append(lines, lineOf(words[:count])), words[count:]
	}
	return lines
}

func sharesLine(a, b line) bool { return math.Abs(a.baseline-b.baseline) < 0.625*max(a.size, b.size) }

// lineOf has the size and the baseline of most of its text.
func lineOf(words []line) line {
	l, texts, bytesBySize := words[0], make([]string, len(words)), map[float64]int{}
	if l.firstWidth = l.right - l.left; isUnspaced(firstRune(l.text)) {
		l.firstWidth = 2 * l.size
	}
	for i, word := range words {
		if bytesBySize[word.size] += len(word.text); bytesBySize[word.size] > bytesBySize[l.size] {
			l.size, l.baseline = word.size, word.baseline
		}
		l.left, l.right, l.bold, texts[i] = min(l.left, word.left), max(l.right, word.right), l.bold && word.bold, word.text
		// The gap after a first word may be that after an item's label.
		l.tabular = l.tabular || i > 1 && word.left-words[i-1].right > 2.5*word.size
	}
	l.text = strings.Join(texts, " ")
	return l
}
