// Package delta reads and writes Delta Lake tables: the log, its checkpoints,
// deletion vectors, and the rows of data files. Start with table.go, then
// snapshot.go for replay and scan.go for rows.
package delta
