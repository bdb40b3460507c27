package functions

import (
	"bytes"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Filling each chunk in turn would let an edit move every later cut. Instead a paragraph says by its own text
// whether it closes a chunk. The others before it, back to a heading or the last that closed one, are its
// lead, and share its chunk if they fit. An edit can then at worst divide a lead, which makes three chunks: the
// part before, the paragraph, and the rest. Only a lead or a paragraph that is too long by itself is cut further.
//
// A view retracts chunks by computing them again, so none of this may change.

func generateChunks(c *Call, row int, emit func([]byte) bool) error {
	const defaultSize = 1000
	settings := [2]int64{defaultSize, 0}
	for i, arg := range c.Args[1:] {
		settings[i] = arg.Words[row]
	}
	size, overlap := settings[0], settings[1]
	if overlap < 0 || size <= overlap {
		return sqlerr.New(sqlerr.InvalidParameterValue, "chunks cannot have a size of %d and an overlap of %d", size, overlap).
			WithHint("Both are in characters. The size includes the overlap, which is at least 0 and less than it.")
	}
	var items []byte
	ordinal := int64(0)
	eachChunk(c.Args[0].Bytes(row), int(size), int(overlap), func(chunk []byte) bool {
		ordinal++
		items = types.AppendBytesItem(types.AppendWordItem(items[:0], ordinal), chunk)
		return emit(items)
	})
	return nil
}

// eachChunk visits parts of a text of at most size characters, until visit is false. A part
// that goes on with a paragraph starts with up to overlap characters of the one before.
func eachChunk(text []byte, size, overlap int, visit func([]byte) bool) {
	for paragraphs := paragraphsOf(text); len(paragraphs) > 0; {
		count := leadLength(text, paragraphs, size)
		chunks := appendLead(nil, text, paragraphs[:count], size, overlap)
		if paragraphs = paragraphs[count:]; len(paragraphs) > 0 && !paragraphs[0].heading {
			pieces := appendParagraph(nil, text, paragraphs[0].span, size, overlap)
			if last := len(chunks) - 1; last >= 0 && (span{chunks[last].start, pieces[0].end}).fits(text, size) {
				chunks[last].end, pieces = pieces[0].end, pieces[1:]
			}
			chunks, paragraphs = append(chunks, pieces...), paragraphs[1:]
		}
		for _, chunk := range chunks {
			if !visit(chunk.of(text)) {
				return
			}
		}
	}
}

// span is a part of a text, in bytes.
type span struct{ start, end int }

func (s span) of(text []byte) []byte { return text[s.start:s.end] }

func (s span) fits(text []byte, size int) bool { return utf8.RuneCount(s.of(text)) <= size }

func (s span) trimmed(text []byte) span {
	s.start = s.end - len(bytes.TrimLeft(s.of(text), blanks))
	return span{s.start, s.start + len(bytes.TrimRight(s.of(text), blanks))}
}

// paragraph is a Markdown heading, or the lines between blank ones and headings.
type paragraph struct {
	span
	heading bool
}

func paragraphsOf(text []byte) (paragraphs []paragraph) {
	at, goesOn, inCode := 0, false, false
	for line := range bytes.Lines(text) {
		words, heading := span{at, at + len(line)}.trimmed(text), !inCode && isHeading(line)
		blank := words.start == words.end
		switch {
		case blank:
		case goesOn && !heading:
			paragraphs[len(paragraphs)-1].end = words.end
		default:
			paragraphs = append(paragraphs, paragraph{words, heading})
		}
		inCode = inCode != bytes.HasPrefix(line, []byte("```"))
		at, goesOn = at+len(line), !blank && !heading
	}
	return paragraphs
}

func isHeading(line []byte) bool {
	const deepest = 6
	title := bytes.TrimLeft(line, "#")
	return len(title) < len(line) && len(line)-len(title) <= deepest && len(title) > 0 && title[0] == ' '
}

// leadLength counts the first headings, and the paragraphs after them that close no chunk.
func leadLength(text []byte, paragraphs []paragraph, size int) (count int) {
	for count < len(paragraphs) && paragraphs[count].heading {
		count++
	}
	for count < len(paragraphs) && !paragraphs[count].heading && !closesChunk(paragraphs[count].of(text), size) {
		count++
	}
	return count
}

// closesChunk is true from a quarter of the size, and for a shorter paragraph with a chance in proportion to its length.
func closesChunk(paragraph []byte, size int) bool {
	return xxh3.Hash(paragraph)%uint64(max(size/4, 1)) < uint64(utf8.RuneCount(paragraph))
}

func appendLead(chunks []span, text []byte, lead []paragraph, size, overlap int) []span {
	if len(lead) == 0 {
		return chunks
	}
	whole := span{lead[0].start, lead[len(lead)-1].end}
	var places []int
	for i, p := range lead[1:] {
		if p.heading || !lead[i].heading {
			places = append(places, p.start-whole.start)
		}
	}
	at := whole.start
	for _, part := range cutAt(whole.of(text), places, size) {
		chunks = appendParagraph(chunks, text, span{at, at + len(part)}.trimmed(text), size, overlap)
		at += len(part)
	}
	return chunks
}

func appendParagraph(chunks []span, text []byte, paragraph span, size, overlap int) []span {
	if paragraph.fits(text, size) {
		return append(chunks, paragraph)
	}
	words, at := paragraph.of(text), 0
	for _, piece := range piecesOf(words, size-overlap) {
		if len(bytes.Trim(piece, blanks)) > 0 {
			chunks = append(chunks, span{paragraph.start + startOfOverlap(words, at, overlap), paragraph.start + at + len(piece)}.trimmed(text))
		}
		at += len(piece)
	}
	return chunks
}

// startOfOverlap goes back by at most so many characters: to the start of a word, unless they have no blanks.
func startOfOverlap(text []byte, from, characters int) int {
	start := from
	for ; characters > 0 && start > 0; characters-- {
		_, width := utf8.DecodeLastRune(text[:start])
		start -= width
	}
	if start == 0 || isBlank(text[start-1]) {
		return start
	}
	return start + 1 + bytes.IndexAny(text[start:from], blanks)
}
