// Package stored is the form in which a physical plan is kept on disk, and which
// every later version must read. It follows the exported fields of package plan by
// reflection, so their names are part of it: testdata/vocabulary lists all that
// must never be renamed, renumbered or removed. Start with format.go.
package stored
