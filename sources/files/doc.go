// Package files is the FILES source, whose rows are the present contents of
// some files, local or in a bucket. It keeps each file's decoded rows in the source's state
// (state.go), so that a change to a file becomes exactly the rows that differ.
// Start with run.go, the loop; look.go finds what changed, settle.go decides
// when a writer has finished, and read.go turns one file's change into rows.
package files
