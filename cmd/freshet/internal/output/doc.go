// Package output prints results: as an aligned table, CSV, JSON lines, or what
// COPY TO STDOUT asks for. A Printer turns batches into cells of text, and a
// Format lays those out.
package output
