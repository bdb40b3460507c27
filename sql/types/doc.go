// Package types defines SQL types, the column vectors that hold their values,
// and the text, binary and key forms of those values. Start with type.go and
// vector.go. Arrays and rows are in structure.go and item.go, JSON in json_parse.go,
// and jsonpath in path.go.
package types
