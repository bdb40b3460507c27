package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

const (
	distinctWords = 5000
	countWords    = "SELECT word, count(*) AS occurrences FROM words GROUP BY word"
)

// vocabulary returns distinct words of 4 to 12 letters.
func vocabulary() (words [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range distinctWords {
		word := []byte{byte('a' + i%26), byte('a' + i/26%26), byte('a' + i/26/26)}
		for range 1 + random.IntN(9) {
			word = append(word, byte('a'+random.IntN(26)))
		}
		words = append(words, word)
	}
	return words
}

func benchmarkWordCount(ctx context.Context, s *settings) error {
	const files = 20
	perFile, words := 40_000_000/s.shrink/files, vocabulary()
	input := &stream{name: "words", columns: []string{"word text"}, format: "json", files: files, rows: func(file int) (*batch.Batch, error) {
		rows, random := batch.New([]types.Type{types.Of(types.Text)}), rand.New(rand.NewPCG(3, uint64(file)))
		for range perFile {
			rows.Columns[0].AppendTail(append(rows.Columns[0].Data, words[random.IntN(len(words))]...))
			rows.Diffs = append(rows.Diffs, 1)
		}
		return rows, nil
	}}
	q := &streamQuery{name: "wordcount", freshet: []string{countWords}, flink: []string{countWords}, streams: []*stream{input}, events: files * perFile}
	heading("Word count, %d JSON lines with %d distinct words", q.events, distinctWords)
	contests, err := compete(ctx, s, []*streamQuery{q})
	if err != nil || len(contests) == 0 {
		return err
	}
	c := contests[0]
	verdict("Rate to Flink's", fmt.Sprintf("%.2fx", c.speedup()), "at least 5x", c.speedup() >= 5)
	return (&report{name: "wordcount", header: contestHeader, rows: [][]string{c.cells()}}).write(s)
}
