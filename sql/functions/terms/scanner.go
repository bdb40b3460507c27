package terms

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// MaxBytes is the greatest length of a term. A longer word is cut to it, and not stemmed.
const MaxBytes = 64

const rememberedStems = 1 << 15

// Each visits the terms of a text in order. A term is valid only during its visit, which must not change it.
//
// Scripts that put no blanks between words give each pair of neighbouring characters. A Han character
// is also a term by itself, as is any that has no neighbour.
func (l *Language) Each(text []byte, visit func(term []byte)) {
	s, ok := l.scanners.Get().(*scanner)
	if !ok {
		s = &scanner{language: l, folder: cases.Fold(), stems: map[string][]byte{}}
	}
	for segments := words.FromBytes(text); segments.Next(); {
		word, ok := s.fold(segments.Value())
		switch {
		case !ok:
			s.endRun(visit)
		case word[0] >= utf8.RuneSelf && isUnspaced(word):
			s.extendRun(word, visit)
		default:
			s.endRun(visit)
			visit(s.stemOf(word))
		}
	}
	s.endRun(visit)
	l.scanners.Put(s)
}

// scanner holds the buffers of one call of Each.
type scanner struct {
	language *Language
	folder   cases.Caser
	stems    map[string][]byte
	word     []byte
	// last is the latest character of a run without blanks, and unvisited says that no term has it yet.
	last      []byte
	unvisited bool
}

// fold normalises a segment, and tells whether it has a letter or a digit.
func (s *scanner) fold(segment []byte) (word []byte, ok bool) {
	s.word = s.word[:0]
	for _, b := range segment {
		switch {
		case b >= 'a' && b <= 'z' || b >= '0' && b <= '9':
			ok = true
		case b >= utf8.RuneSelf || b == 'I' && s.language.dotlessI:
			return s.foldUnicode(segment)
		case b >= 'A' && b <= 'Z':
			b, ok = b+'a'-'A', true
		}
		s.word = append(s.word, b)
	}
	return s.word, ok
}

func (s *scanner) foldUnicode(segment []byte) (word []byte, ok bool) {
	word = bytes.Map(func(r rune) rune {
		switch {
		case r == '’' || r == '‘':
			return '\''
		case r == 'İ':
			return 'i'
		case r == 'I' && s.language.dotlessI:
			return 'ı'
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
			return -1
		}
		return r
	}, norm.NFKC.Bytes(segment))
	word = norm.NFKC.Bytes(s.folder.Bytes(word))
	return word, bytes.ContainsFunc(word, isLetterOrDigit)
}

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (s *scanner) stemOf(word []byte) []byte {
	if len(word) > MaxBytes || s.language.stem == nil {
		return capped(word)
	}
	stem, ok := s.stems[string(word)]
	if !ok {
		if len(s.stems) == rememberedStems {
			clear(s.stems)
		}
		whole := string(word)
		env := snowballstem.NewEnv(whole)
		s.language.stem(env)
		if stem = capped([]byte(env.Current())); len(stem) == 0 {
			stem = []byte(whole)
		}
		s.stems[whole] = stem
	}
	return stem
}

func capped(term []byte) []byte {
	end := min(len(term), MaxBytes)
	for end < len(term) && !utf8.RuneStart(term[end]) {
		end--
	}
	return term[:end]
}

// isUnspaced tells whether a word starts in a script that puts no blanks between words.
func isUnspaced(word []byte) bool {
	r, _ := utf8.DecodeRune(word)
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) ||
		!unicode.IsDigit(r) && unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// extendRun takes a character to be a letter with the marks that follow it.
func (s *scanner) extendRun(word []byte, visit func([]byte)) {
	for len(word) > 0 {
		r, end := utf8.DecodeRune(word)
		for end < len(word) {
			next, width := utf8.DecodeRune(word[end:])
			if !unicode.IsMark(next) {
				break
			}
			end += width
		}
		if s.unvisited = len(s.last) == 0; !s.unvisited {
			s.last = append(s.last, word[:end]...)
			visit(capped(s.last))
		}
		s.last, word = append(s.last[:0], word[:end]...), word[end:]
		if unicode.Is(unicode.Han, r) {
			s.unvisited = false
			visit(capped(s.last))
		}
	}
}

func (s *scanner) endRun(visit func([]byte)) {
	if s.unvisited {
		visit(capped(s.last))
	}
	s.last, s.unvisited = s.last[:0], false
}
