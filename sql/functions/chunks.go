package functions

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Filling each chunk in turn would let an edit move every later cut. Instead each gap in a text has a
// rank, from the words that follow it, and is cut if the stretch between the nearest gaps of higher rank
// is too long. So a cut depends only on the text within a chunk's length of it.
//
// A view retracts chunks by computing them again, so none of this may change.

func documentFunctions() (family []*Function) {
	for count := 1; count <= 3; count++ {
		f := generating("chunks", kinds(types.Text, types.Int4, types.Int4)[:count], record, generateChunks)
		f.Columns = []types.Field{{Name: "ordinal", Type: types.Of(types.Int4)}, {Name: "text", Type: types.Of(types.Text)}}
		family = append(family, f)
	}
	return family
}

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
	for _, section := range sectionsOf(text) {
		for _, paragraphs := range cutAt(section.text, section.gaps, size) {
			if paragraphs = bytes.Trim(paragraphs, blanks); len(paragraphs) > 0 && !eachPiece(paragraphs, size, overlap, visit) {
				return
			}
		}
	}
}

func eachPiece(paragraph []byte, size, overlap int, visit func([]byte) bool) bool {
	if utf8.RuneCount(paragraph) <= size {
		return visit(paragraph)
	}
	start := 0
	for _, piece := range appendPieces(nil, paragraph, size-overlap, innerGaps) {
		end := start + len(piece)
		if len(bytes.Trim(piece, blanks)) > 0 && !visit(bytes.Trim(paragraph[startOfOverlap(paragraph, start, overlap):end], blanks)) {
			return false
		}
		start = end
	}
	return true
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

// appendPieces cuts a text at the best kind of gap, and what is still too long at the next.
func appendPieces(pieces [][]byte, text []byte, limit int, gaps []func(text []byte, at int) bool) [][]byte {
	if utf8.RuneCount(text) <= limit {
		return append(pieces, text)
	}
	if len(gaps) == 0 {
		for len(text) > 0 {
			end := types.CharacterOffset(text, int64(limit))
			pieces, text = append(pieces, text[:end]), text[end:]
		}
		return pieces
	}
	var places []int
	for at := 1; at < len(text); at++ {
		if !isBlank(text[at]) && utf8.RuneStart(text[at]) && gaps[0](text, at) {
			places = append(places, at)
		}
	}
	for _, piece := range cutAt(text, places, limit) {
		pieces = appendPieces(pieces, piece, limit, gaps[1:])
	}
	return pieces
}

// innerGaps tell whether a character that is not blank starts a sentence, a line or a word.
var innerGaps = []func(text []byte, at int) bool{
	startsSentence,
	func(text []byte, at int) bool {
		return bytes.IndexByte(text[len(bytes.TrimRight(text[:at], blanks)):at], '\n') >= 0
	},
	func(text []byte, at int) bool { return isBlank(text[at-1]) },
}

func startsSentence(text []byte, at int) bool {
	const closers, longestClosing = `"')]”’»」』）`, 12
	if isAlphanumeric(text[at-1]) {
		return false
	}
	before := bytes.TrimRight(text[:at], blanks)
	next, _ := utf8.DecodeRune(text[at:])
	if next >= 'a' && next <= 'z' || bytes.ContainsRune([]byte(closers), next) && len(before) == at {
		return false
	}
	switch last, _ := utf8.DecodeLastRune(bytes.TrimRight(before[max(len(before)-longestClosing, 0):], closers)); last {
	case '。', '！', '？':
		return true
	case '.', '!', '?', '…', '।', '؟':
		return len(before) < at
	}
	return false
}

// section is the text from one Markdown heading to the next, and where its later paragraphs start.
type section struct {
	text []byte
	gaps []int
}

// sectionsOf keeps a heading with whatever follows it, be that another.
func sectionsOf(text []byte) (sections []section) {
	var gaps []int
	start, at, afterBlank, afterHeading, inCode := 0, 0, false, false, false
	for line := range bytes.Lines(text) {
		blank, heading := len(bytes.Trim(line, blanks)) == 0, !inCode && isHeading(line)
		switch {
		case blank || afterHeading || at == 0:
		case heading:
			sections, start, gaps = append(sections, section{text[start:at], gaps}), at, nil
		case afterBlank:
			gaps = append(gaps, at-start)
		}
		inCode = inCode != bytes.HasPrefix(line, []byte("```"))
		at, afterBlank, afterHeading = at+len(line), blank, heading || blank && afterHeading
	}
	return append(sections, section{text[start:], gaps})
}

func isHeading(line []byte) bool {
	const deepest = 6
	title := bytes.TrimLeft(line, "#")
	return len(title) < len(line) && len(line)-len(title) <= deepest && len(title) > 0 && title[0] == ' '
}

// cutAt divides a text at some of the given places, so that each part is within a limit or has none of them inside.
func cutAt(text []byte, places []int, limit int) (parts [][]byte) {
	const rankedBytes = 24
	type gap struct {
		// characters counts those before it, and from those before the nearest earlier gap of higher rank.
		characters, from int
		rank             uint64
		cut              bool
	}
	gaps, characters, previous := make([]gap, len(places)), 0, 0
	// open has the gaps that no later one outranks so far, highest first.
	var open []int
	closeLast := func() {
		g := &gaps[open[len(open)-1]]
		g.cut, open = characters-g.from > limit, open[:len(open)-1]
	}
	for i, at := range places {
		characters, previous = characters+utf8.RuneCount(text[previous:at]), at
		// Among gaps before the same words, every other one ranks higher, and so on.
		rank := xxh3.Hash(text[at:min(at+rankedBytes, len(text))])<<32 | uint64(^bits.Reverse32(uint32(i+1)))
		for len(open) > 0 && gaps[open[len(open)-1]].rank < rank {
			closeLast()
		}
		if gaps[i] = (gap{characters: characters, rank: rank}); len(open) > 0 {
			gaps[i].from = gaps[open[len(open)-1]].characters
		}
		open = append(open, i)
	}
	for characters += utf8.RuneCount(text[previous:]); len(open) > 0; {
		closeLast()
	}
	start := 0
	for i, at := range places {
		if gaps[i].cut {
			parts, start = append(parts, text[start:at]), at
		}
	}
	return append(parts, text[start:])
}
