package functions

import (
	"bytes"
	"math/bits"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sql/types"
)

// piecesOf cuts a paragraph that is too long for one chunk. If three pieces can hold it, no edit changes more
// than those. They are filled from the end, which leaves room for a heading in the first.
func piecesOf(paragraph []byte, limit int) [][]byte {
	const few = 3
	if utf8.RuneCount(paragraph) > few*limit {
		return appendPieces(nil, paragraph, limit, innerGaps)
	}
	for _, isGap := range innerGaps {
		var pieces [][]byte
		rest, places := paragraph, append([]int{0}, placesOf(paragraph, isGap)...)
		for len(pieces) < few && len(rest) > 0 {
			earliest := types.CharacterOffset(rest, int64(max(utf8.RuneCount(rest)-limit, 0)))
			i, _ := slices.BinarySearch(places, earliest)
			if i == len(places) || places[i] >= len(rest) {
				break
			}
			pieces, rest = slices.Insert(pieces, 0, rest[places[i]:]), rest[:places[i]]
		}
		if len(rest) == 0 {
			return pieces
		}
		if len(pieces) == few {
			break
		}
	}
	return appendPieces(nil, paragraph, limit, innerGaps)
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
	for _, piece := range cutAt(text, placesOf(text, gaps[0]), limit) {
		pieces = appendPieces(pieces, piece, limit, gaps[1:])
	}
	return pieces
}

// innerGaps tell whether a character that is not blank starts an item or row, a sentence, a line or a word.
var innerGaps = []func(text []byte, at int) bool{
	startsItem,
	startsSentence,
	func(text []byte, at int) bool {
		return bytes.IndexByte(text[len(bytes.TrimRight(text[:at], blanks)):at], '\n') >= 0
	},
	func(text []byte, at int) bool { return isBlank(text[at-1]) },
}

func placesOf(text []byte, isGap func(text []byte, at int) bool) (places []int) {
	for at := 1; at < len(text); at++ {
		if !isBlank(text[at]) && utf8.RuneStart(text[at]) && isGap(text, at) {
			places = append(places, at)
		}
	}
	return places
}

var itemLabel = regexp.MustCompile(`^(?:[-*+|]|\d{1,4}[.)]) `)

func startsItem(text []byte, at int) bool {
	const longestLabel = 6
	return text[at-1] == '\n' && itemLabel.Match(text[at:min(at+longestLabel, len(text))])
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

// cutAt divides a text at some of the given places, so that each part is within a limit or has none of them inside.
// Each place has a rank, from the words that follow it, and is cut if the stretch between the nearest places of
// higher rank is too long. So a cut depends only on the text within the limit of it.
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
