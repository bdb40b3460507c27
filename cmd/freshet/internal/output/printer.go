package output

import (
	"bufio"
	"io"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// Cell is a value in PostgreSQL's text form, or as JSON for a layout that is jsonLines.
type Cell struct {
	Text string
	Null bool
}

// Layout writes one result. It may ignore write errors, which its writer keeps.
type Layout interface {
	// Row is lent the next row.
	Row(cells []Cell)
	// Flush writes what has been held back. If last, no more rows follow.
	Flush(last bool)
}

// Format starts the layout of a result.
type Format func(w *bufio.Writer, columns []types.Column) Layout

// Formats has the formats that users can name.
var Formats = map[string]Format{
	"table": Table,
	"csv":   Copy(types.CSVWithHeader),
	"json":  newJSONLines,
}

// Printer prints one result.
type Printer struct {
	writer *bufio.Writer
	layout Layout
	format func(dst []byte, v *types.Vector, row int, zone *time.Location) []byte
	zone   *time.Location
	cells  []Cell
	text   []byte
}

// NewPrinter starts a result, with times in the given zone.
func NewPrinter(w io.Writer, format Format, columns []types.Column, zone *time.Location) *Printer {
	writer := bufio.NewWriterSize(w, 64<<10)
	p := &Printer{writer: writer, layout: format(writer, columns), format: types.FormatText, zone: zone, cells: make([]Cell, len(columns))}
	if _, isJSON := p.layout.(jsonLines); isJSON {
		p.format = types.FormatJSONLine
	}
	return p
}

// Rows prints each row as many times as its diff.
func (p *Printer) Rows(b *batch.Batch) error {
	for row, copies := range b.Diffs {
		for i := range p.cells {
			p.cells[i] = Cell{Null: b.Columns[i].IsNull(row)}
			if !p.cells[i].Null {
				p.text = p.format(p.text[:0], &b.Columns[i], row, p.zone)
				p.cells[i].Text = string(p.text)
			}
		}
		for range copies {
			p.layout.Row(p.cells)
		}
	}
	// An empty write reports the failure of any earlier one.
	_, err := p.writer.Write(nil)
	return err
}

// Flush shows the rows so far.
func (p *Printer) Flush() error {
	p.layout.Flush(false)
	return p.writer.Flush()
}

// End finishes the result.
func (p *Printer) End() error {
	p.layout.Flush(true)
	return p.writer.Flush()
}

// Visit is a format that prints nothing and passes on each row, with NULL as empty text.
func Visit(visit func(row []string)) Format {
	return func(*bufio.Writer, []types.Column) Layout { return rowFunc(func(cells []Cell) { visit(texts(cells)) }) }
}

// rowFunc is a layout that holds nothing back.
type rowFunc func(cells []Cell)

func (f rowFunc) Row(cells []Cell) { f(cells) }
func (rowFunc) Flush(bool)         {}

func texts(cells []Cell) []string {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cell.Text
	}
	return row
}

func names(columns []types.Column) []Cell {
	cells := make([]Cell, len(columns))
	for i, column := range columns {
		cells[i].Text = column.Name
	}
	return cells
}

func isNumber(kind types.Kind) bool {
	return kind.IsInteger() || kind.IsFloat() || kind == types.Numeric
}
