// Package terms turns text into the terms that a search index holds and a query looks for: Unicode
// words, normalised, case-folded and stemmed. Start at [Language.Each].
//
// An index retracts a row by computing its terms again, so a change to what they are is a change to
// the stored format.
package terms
