// Package examples has a directory for each example, to be run with freshet
// run. It embeds the files that freshet demo shares with them.
package examples
