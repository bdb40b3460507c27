package xlsx

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"
)

// ToCSV writes a sheet as comma-separated UTF-8, with a record for each row from
// the first on, all as wide as the columns in use. An empty name stands for the
// first visible sheet that has data. After an error, what was written is of no use.
func ToCSV(dst io.Writer, input io.ReaderAt, size int64, sheet string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(fmt.Errorf("%v", cause))
		}
	}()
	book, err := openWorkbook(input, size)
	if err != nil {
		return err
	}
	defer book.Close()
	chosen, err := book.choose(sheet)
	if err != nil || chosen.lastRow == 0 {
		return err
	}
	return book.write(csv.NewWriter(dst), chosen)
}

func (b *workbook) choose(name string) (*survey, error) {
	var names []string
	for _, sheet := range b.WorkBook.Sheets.Sheet {
		visible := sheet.State == "" || sheet.State == "visible"
		if name == "" && visible || name != "" && strings.EqualFold(name, sheet.Name) {
			if s, err := b.survey(sheet.Name, sheet.ID); err != nil || name != "" || s.lastRow > 0 {
				return s, err
			}
		}
		names = append(names, fmt.Sprintf("%q", sheet.Name))
	}
	if name != "" {
		return nil, fmt.Errorf("the workbook has no sheet %q: its sheets are %s", name, strings.Join(names, ", "))
	}
	return &survey{}, nil
}

func (b *workbook) write(out *csv.Writer, s *survey) error {
	rows, err := b.Rows(s.name)
	if err != nil {
		return damaged(err)
	}
	defer rows.Close()
	record, marks, written := make([]string, s.lastColumn), s.marks, 0
	for row := int32(1); row <= s.lastRow; row++ {
		if !rows.Next() {
			return damaged(cmp.Or(rows.Error(), io.ErrUnexpectedEOF))
		}
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return damaged(err)
		}
		clear(record[copy(record, cells):])
		for ; len(marks) > 0 && marks[0].row == row; marks = marks[1:] {
			cell := &record[marks[0].column-1]
			*cell = b.text(*cell, marks[0].style)
		}
		for _, cell := range record {
			written += len(cell) + 1
		}
		if written > maxUnzippedBytes {
			return tooLarge("the sheet's text", maxUnzippedBytes)
		}
		if err := out.Write(record[s.firstColumn-1:]); err != nil {
			return err
		}
	}
	if b.lacksString(s.lastString) {
		return damaged(fmt.Errorf("the shared text number %d is missing", s.lastString))
	}
	out.Flush()
	return out.Error()
}
