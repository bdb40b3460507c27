package functions

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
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
		{"One.\n\nTwo.\r\n\r\nThree.\n", 99, 9, "One.\n\nTwo.\r\n\r\nThree."},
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

func TestAnEditLeavesDistantChunksAlone(t *testing.T) {
	const size, overlap, edits = 800, 100, 300
	random := rand.New(rand.NewPCG(3, 4))
	sentence := func() string {
		words := []string{fmt.Sprint("Clause ", random.IntN(1e6))}
		for range 5 + random.IntN(15) {
			words = append(words, fmt.Sprintf("w%x", random.IntN(1<<16)))
		}
		return strings.Join(words, " ") + ". "
	}
	paragraphs := make([][]string, 100)
	for i := range paragraphs {
		for range 1 + random.IntN(7) {
			paragraphs[i] = append(paragraphs[i], sentence())
		}
	}
	chunks := func() []string {
		var text strings.Builder
		for _, sentences := range paragraphs {
			text.WriteString(strings.Join(sentences, "") + "\n\n")
		}
		return chunksOf(text.String(), size, overlap)
	}
	before, counts := chunks(), map[int]int{}
	for range edits {
		edited := paragraphs[random.IntN(len(paragraphs))]
		edited[random.IntN(len(edited))] = sentence()
		after := chunks()
		counts[len(slices.DeleteFunc(slices.Clone(after), func(chunk string) bool { return slices.Contains(before, chunk) }))]++
		before = after
	}
	if t.Logf("new chunks after a sentence is replaced: %v", counts); counts[1]+counts[2]+counts[3] < edits*98/100 || counts[1] < edits/2 {
		t.Errorf("edits have changed these numbers of chunks: %v", counts)
	}
}
