// Package examples has a directory for each example. It embeds the files that
// freshet demo shares with them.
package examples
