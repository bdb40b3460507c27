package bm25

import (
	"math"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/sql/functions/terms"
)

// Reader is one goroutine's way to an index, which must not change under it.
type Reader struct {
	Handle   *arrangement.Handle
	Language *terms.Language
	K1, B    float64

	// The rest is for the latest query. Its distinct terms are numbered in the order in which they come.
	query      []byte
	numbers    map[string]int
	postings   []arrangement.Entry
	rarities   []float64
	meanLength float64
	counts     []uint64
}

// Ask makes a query the one that Score and Matches are for.
func (r *Reader) Ask(query []byte) error {
	if r.numbers != nil && string(query) == string(r.query) {
		return nil
	}
	numbers, entries := map[string]int{}, []arrangement.Entry{{Key: totalsKey}}
	r.Language.Each(query, func(term []byte) {
		if _, seen := numbers[string(term)]; !seen {
			numbers[string(term)], entries = len(entries)-1, append(entries, arrangement.Entry{Key: keyOf(nil, string(term))})
		}
	})
	r.numbers = nil
	if err := r.Handle.Fetch(entries, arrangement.Now); err != nil {
		return err
	}
	var totals [2]float64
	err := r.Handle.Walk(totalsKey, entries[0].Value, arrangement.Now, 0, func(item []byte, count int64) bool {
		totals[item[0]] = float64(count)
		return true
	})
	if err != nil {
		return err
	}
	r.query, r.numbers, r.postings, r.rarities = append(r.query[:0], query...), numbers, entries[1:], r.rarities[:0]
	r.meanLength, r.counts = 1, make([]uint64, len(numbers))
	if totals[occurrencesItem] > 0 {
		r.meanLength = totals[occurrencesItem] / totals[textsItem]
	}
	for _, e := range r.postings {
		with := float64(arrangement.Count(e.Value))
		r.rarities = append(r.rarities, math.Log(1+(totals[textsItem]-with+0.5)/(with+0.5)))
	}
	return nil
}

// weight is one term's part of a score. The conversions keep a processor from fusing operations, so that Score and Matches agree.
func (r *Reader) weight(term int, occurrences, length uint64) float64 {
	count := float64(occurrences)
	return r.rarities[term] * count * (r.K1 + 1) / (count + float64(r.K1*(1-r.B+r.B*float64(length)/r.meanLength)))
}

// Score returns that of a text, which need not be in the index.
func (r *Reader) Score(text []byte) (score float64) {
	length := uint64(0)
	clear(r.counts)
	r.Language.Each(text, func(term []byte) {
		length++
		if number, asked := r.numbers[string(term)]; asked {
			r.counts[number]++
		}
	})
	for term, count := range r.counts {
		if count > 0 {
			score += r.weight(term, count, length)
		}
	}
	return score
}

// Match is a text with a term of the query.
type Match struct {
	ID    ID
	Score float64
}

// Matches returns all of them, in order of id. It reads each posting of the query's terms once.
func (r *Reader) Matches(interrupted func() error) (matches []Match, _ error) {
	var merged []Match
	for term, e := range r.postings {
		rest := matches
		err := r.Handle.Walk(e.Key, e.Value, arrangement.Now, 0, func(item []byte, _ int64) bool {
			id, occurrences, length := readPosting(item)
			for len(rest) > 0 && rest[0].ID < id {
				merged, rest = append(merged, rest[0]), rest[1:]
			}
			match := Match{ID: id}
			if len(rest) > 0 && rest[0].ID == id {
				match, rest = rest[0], rest[1:]
			}
			match.Score += r.weight(term, occurrences, length)
			merged = append(merged, match)
			return true
		})
		if err == nil {
			err = interrupted()
		}
		if err != nil {
			return nil, err
		}
		matches, merged = append(merged, rest...), matches[:0]
	}
	return matches, nil
}
