package xlsx

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// survey is what has to be known of a sheet before it is written. Rows and columns count from 1.
type survey struct {
	name string
	// These bound the cells that have values. All are 0 if there are none.
	lastRow, firstColumn, lastColumn int32
	// lastString is the greatest index of a shared text, or -1.
	lastString int
	// marks has, in order, the cells whose stored text is not the one to write, or could be taken for a typed number.
	marks []mark
	// row and column are those of the cell being read.
	row, column int32
}

type mark struct {
	row, column int32
	// style is an index of the workbook's styles, or booleanStyle.
	style int32
}

const booleanStyle = -1

type cell struct {
	Place   string    `xml:"r,attr"`
	Type    string    `xml:"t,attr"`
	Style   uint16    `xml:"s,attr"`
	Value   string    `xml:"v"`
	Formula *struct{} `xml:"f"`
	Inline  *struct{} `xml:"is"`
}

func (b *workbook) survey(name, id string) (*survey, error) {
	main, err := b.related("", func(r relationship) bool { return strings.HasSuffix(r.Type, "/officeDocument") })
	if err != nil {
		return nil, err
	}
	part, err := b.related(main, func(r relationship) bool { return r.ID == id })
	if err != nil {
		return nil, err
	}
	s := &survey{name: name, lastString: -1}
	return s, b.read(part, func(r io.Reader) error { return s.walk(b, b.newDecoder(r)) })
}

func (s *survey) walk(b *workbook, d *xml.Decoder) error {
	for begun, inData := false, false; ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) && begun {
			return nil
		}
		if err != nil {
			return damaged(err)
		}
		switch element := token.(type) {
		case xml.EndElement:
			if element.Name.Local == "sheetData" {
				return nil
			}
		case xml.StartElement:
			begun, inData = true, inData || element.Name.Local == "sheetData"
			if inData && element.Name.Local == "row" {
				err = s.beginRow(element.Attr)
			} else if inData && element.Name.Local == "c" {
				var c cell
				if err := d.DecodeElement(&c, &element); err != nil {
					return damaged(err)
				}
				err = s.add(b, &c)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (s *survey) beginRow(attributes []xml.Attr) error {
	row := int(s.row) + 1
	for _, attribute := range attributes {
		if attribute.Name.Local == "r" {
			row, _ = strconv.Atoi(attribute.Value) // Nonsense is out of range.
		}
	}
	if row <= int(s.row) || row > excelize.TotalRows {
		return damaged(fmt.Errorf("the row after row %d is out of place", s.row))
	}
	s.row, s.column = int32(row), 0
	return nil
}

func (s *survey) add(b *workbook, c *cell) error {
	column := int(s.column) + 1
	if c.Place != "" {
		column, _, _ = excelize.CellNameToCoordinates(c.Place) // Nonsense is out of range.
	}
	if s.row == 0 || column <= int(s.column) || column > excelize.MaxColumns {
		return damaged(fmt.Errorf("a cell of row %d is out of place", s.row))
	}
	s.column = int32(column)
	switch {
	case c.Value != "" || c.Inline != nil:
	case c.Formula != nil && c.Type != "str":
		place, _ := excelize.CoordinatesToCellName(column, int(s.row))
		return fmt.Errorf("the formula in cell %s of the sheet %q has no stored result: open the workbook in a spreadsheet program, and save it", place, s.name)
	default:
		return nil
	}
	s.lastRow, s.firstColumn, s.lastColumn = s.row, min(cmp.Or(s.firstColumn, s.column), s.column), max(s.lastColumn, s.column)
	switch c.Type {
	case "s":
		index, err := strconv.ParseUint(strings.TrimSpace(c.Value), 10, 31)
		if err != nil {
			return damaged(err)
		}
		s.lastString = max(s.lastString, int(index))
	case "b":
		s.marks = append(s.marks, mark{s.row, s.column, booleanStyle})
	case "", "n":
		if b.text(c.Value, int32(c.Style)) != c.Value || fitsEitherMark(c.Value) {
			s.marks = append(s.marks, mark{s.row, s.column, int32(c.Style)})
		}
	}
	return nil
}
