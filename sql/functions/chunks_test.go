package functions

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/functions/internal/documenttest"
)

func chunksOf(text string, size, overlap int) (chunks []string) {
	eachChunk([]byte(text), size, overlap, func(chunk []byte) bool {
		chunks = append(chunks, string(chunk))
		return true
	})
	return chunks
}

func TestChunksEndAtTheBestGaps(t *testing.T) {
	for _, test := range []struct {
		text          string
		size, overlap int
		want          string
	}{
		{" \n\n ", 5, 0, ""},
		{"One.\n\nTwo.\r\n\r\nThree.\n", 999, 9, "One.\n\nTwo.\r\n\r\nThree."},
		{"Intro\n# A\n\n## B\n\nText\n# C\nMore", 99, 0, "Intro|# A\n\n## B\n\nText|# C\nMore"},
		{"```\n# code\n```\n#tag", 99, 0, "```\n# code\n```\n#tag"},
		{"First paragraph.\n\nSecond one. Is here.", 25, 5, "First paragraph.|Second one. Is here."},
		{`He said "e.g. this." Then he left.`, 22, 0, `He said "e.g. this."|Then he left.`},
		{"Alpha beta gamma. Delta epsilon.", 26, 8, "Alpha beta gamma.|gamma. Delta epsilon."},
		{"- red apples\n- green pears", 20, 0, "- red apples|- green pears"},
		{"今日は晴れ。明日は雨。", 6, 0, "今日は晴れ。|明日は雨。"},
		{"ééééééé", 4, 1, "ééé|éééé|éé"},
	} {
		if got := strings.Join(chunksOf(test.text, test.size, test.overlap), "|"); got != test.want {
			t.Errorf("%q gives %q, want %q", test.text, got, test.want)
		}
	}
}

func TestChunksKeepToTheirSizeAndLoseNothing(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(1, 2)), list("a|Bc|é|日本|。|. |? |\"| | |  |\n|\n\n|\r\n|# |```|wordwordword")
	withoutBlanks := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for range 2000 {
		var text strings.Builder
		for range random.IntN(80) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		size := 1 + random.IntN(30)
		if got := strings.Join(chunksOf(text.String(), size, 0), ""); withoutBlanks(got) != withoutBlanks(text.String()) {
			t.Fatalf("%q by %d gives %q", text.String(), size, got)
		}
		for _, chunk := range chunksOf(text.String(), size, random.IntN(size)) {
			if length := utf8.RuneCountInString(chunk); length == 0 || length > size || !utf8.ValidString(chunk) || !strings.Contains(text.String(), chunk) {
				t.Fatalf("%q by %d has the chunk %q", text.String(), size, chunk)
			}
		}
	}
	if count := len(chunksOf(strings.Repeat("same\n\n", 10000), 600, 0)); count > 200 {
		t.Errorf("a text that repeats itself has %d chunks", count)
	}
}

// newChunks counts those that a text has only after an edit.
func newChunks(before, after []string) int {
	return len(slices.DeleteFunc(slices.Clone(after), func(chunk string) bool { return slices.Contains(before, chunk) }))
}

// edited replaces, inserts or deletes one paragraph.
func edited(random *rand.Rand, paragraphs []string, paragraph string) []string {
	at := random.IntN(len(paragraphs))
	switch paragraphs = slices.Clone(paragraphs); random.IntN(4) {
	case 0:
		return slices.Insert(paragraphs, at, paragraph)
	case 1:
		return slices.Delete(paragraphs, at, at+1)
	}
	return slices.Replace(paragraphs, at, at+1, paragraph)
}

func hasLongLead(text []byte, size int) bool {
	for paragraphs := paragraphsOf(text); len(paragraphs) > 0; {
		count := leadLength(text, paragraphs, size)
		if count > 0 && !(span{paragraphs[0].start, paragraphs[count-1].end}).fits(text, size) {
			return true
		}
		paragraphs = paragraphs[max(count, 1):]
	}
	return false
}

var chunkEdits = flag.Int("chunk-edits", 2000, "the edits that the tests of chunks try for each kind of text")

func TestAnEditOfAParagraphMakesAtMostThreeChunks(t *testing.T) {
	const size, overlap = 800, 100
	random := rand.New(rand.NewPCG(3, 4))
	upTo := func(sentences int) func() string {
		return func() string { return documenttest.Paragraph(random, sentences) }
	}
	anyThatFits := func() string {
		text := documenttest.Paragraph(random, 20)
		if random.IntN(5) == 0 {
			return "# " + text[:min(len(text), 8+random.IntN(60))]
		}
		return text[:min(len(text), 8+random.IntN(size>>random.IntN(5)-8))]
	}
	for _, test := range []struct {
		name      string
		paragraph func() string
		leastMean int
	}{{"mixed", anyThatFits, size / 4}, {"prose", upTo(7), size * 2 / 5}, {"single sentences", upTo(1), size / 5}} {
		counts, characters, chunks := map[int]int{}, 0, 0
		for range *chunkEdits {
			paragraphs := make([]string, 24)
			for i := range paragraphs {
				paragraphs[i] = test.paragraph()
			}
			before, after := strings.Join(paragraphs, "\n\n"), strings.Join(edited(random, paragraphs, test.paragraph()), "\n\n")
			old := chunksOf(before, size, overlap)
			count := newChunks(old, chunksOf(after, size, overlap))
			if count > 3 && !hasLongLead([]byte(before), size) && !hasLongLead([]byte(after), size) {
				t.Fatalf("%d chunks are new when %q becomes %q", count, before, after)
			}
			counts[min(count, 4)]++
			characters, chunks = characters+len(before), chunks+len(old)
		}
		t.Logf("%s: edits by new chunks %v; mean length %d", test.name, counts, characters/chunks)
		if counts[4]*2000 > *chunkEdits || characters/chunks < test.leastMean {
			t.Errorf("%s: edits by new chunks %v; mean length %d", test.name, counts, characters/chunks)
		}
	}
}

func TestAnEditOfALongParagraphStaysNearby(t *testing.T) {
	const size, overlap = 800, 100
	random := rand.New(rand.NewPCG(5, 6))
	for length, percent := range map[int]int{14: 100, 100: 97} {
		edits, few := *chunkEdits/10, 0
		for range edits {
			sentences := make([]string, length)
			for i := range sentences {
				sentences[i] = documenttest.Sentence(random)
			}
			before, after := strings.Join(sentences, " "), strings.Join(edited(random, sentences, documenttest.Sentence(random)), " ")
			if newChunks(chunksOf(before, size, overlap), chunksOf(after, size, overlap)) <= 3 {
				few++
			}
		}
		if t.Logf("%d sentences: %d of %d edits make at most three chunks", length, few, edits); few*100 < edits*percent {
			t.Errorf("among %d sentences, only %d of %d edits make at most three chunks", length, few, edits)
		}
	}
}
