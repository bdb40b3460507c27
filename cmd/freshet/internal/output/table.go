package output

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/freshet-db/freshet/sql/types"
)

// table aligns the rows between two flushes. Its columns widen, and never narrow.
type table struct {
	writer  *bufio.Writer
	columns []types.Column
	widths  []int
	// header is nil once it has been written.
	header []string
	held   [][]string
	rows   int
}

// Table is the format of psql, with each row on one line.
func Table(w *bufio.Writer, columns []types.Column) Layout {
	t := &table{writer: w, columns: columns, widths: make([]int, len(columns))}
	t.header = t.measure(names(columns))
	return t
}

func (t *table) measure(cells []Cell) []string {
	row := texts(cells)
	for i := range row {
		row[i] = Printable(row[i])
		t.widths[i] = max(t.widths[i], Width(row[i]))
	}
	return row
}

func (t *table) Row(cells []Cell) {
	t.held, t.rows = append(t.held, t.measure(cells)), t.rows+1
}

func (t *table) Flush(last bool) {
	if t.header != nil && (last || t.rows > 0) {
		t.writeLine(t.header, func(_, spare int) int { return spare / 2 })
		rules := make([]string, len(t.widths))
		for i, width := range t.widths {
			rules[i] = strings.Repeat("-", width+2)
		}
		fmt.Fprintln(t.writer, strings.Join(rules, "+"))
		t.header = nil
	}
	for _, row := range t.held {
		t.writeLine(row, t.indent)
	}
	t.held = nil
	switch {
	case last && t.rows == 1:
		fmt.Fprint(t.writer, "(1 row)\n\n")
	case last:
		fmt.Fprintf(t.writer, "(%d rows)\n\n", t.rows)
	}
}

func (t *table) indent(column, spare int) int {
	if isNumber(t.columns[column].Type.Kind) {
		return spare
	}
	return 0
}

// writeLine pads each cell, with as much of the spare room on its left as indent says.
func (t *table) writeLine(row []string, indent func(column, spare int) int) {
	for i, text := range row {
		spare := t.widths[i] - Width(text)
		left := indent(i, spare)
		row[i] = strings.Repeat(" ", left+1) + text + strings.Repeat(" ", spare-left+1)
	}
	fmt.Fprintln(t.writer, strings.TrimRight(strings.Join(row, "|"), " "))
}

// Printable spells out control characters, so that data can neither break a line nor drive the terminal.
func Printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	var printable strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			printable.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			printable.WriteRune(r)
		}
	}
	return printable.String()
}

// Width returns how many columns of a terminal text takes.
func Width(text string) (columns int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case r > unicode.MaxASCII && unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
