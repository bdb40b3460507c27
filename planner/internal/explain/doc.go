// Package explain prints a physical plan for people: an operator a line, with
// its inputs indented beneath it and its columns called by name.
package explain
