// Package types defines SQL types, the column vectors that hold their values,
// and the text, binary and key forms of those values. Start with type.go and
// vector.go.
package types
