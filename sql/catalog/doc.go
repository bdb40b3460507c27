// Package catalog is the set of named objects as an immutable, versioned value:
// a change returns a new catalog and leaves readers of the old one alone. Start
// with Object in object.go; binding.go is how a definition keeps its meaning.
package catalog
