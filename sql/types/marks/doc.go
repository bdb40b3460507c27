// Package marks finds the delimiters and line ends of text, many bytes at a time.
package marks
