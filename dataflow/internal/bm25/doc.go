// Package bm25 is an inverted index in one arrangement, and the Okapi BM25 scores that it gives. Every entry is a group
// with counts, so the index is linear: a change to the texts is a change to the entries, whatever they hold.
//
// postings.go has the format, and score.go the formula.
package bm25
