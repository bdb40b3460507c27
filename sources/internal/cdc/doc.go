// Package cdc is what the sources that follow a database's change stream have in common.
//
// A connector turns its upstream's messages into edits of a Table, as text, and tells
// the Group where transactions end. This package commits whole transactions for all
// tables in one epoch, each with its own stored position, and holds a snapshot back
// until the stream has reached it. Start with run.go, then group.go and follow.go.
package cdc
