package xlsx

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"
)

// Options are those of the source. Either may be empty.
type Options struct {
	// Sheet is by default the first visible one that has data.
	Sheet string
	// Decimal is the mark of the numbers that are typed as text. All others are written with it too.
	Decimal string
}

// ToCSV writes a sheet as comma-separated UTF-8, with a record for each row from the
// first on, all as wide as the columns in use. After an error, what was written is of no use.
func ToCSV(dst io.Writer, input io.ReaderAt, size int64, options Options) (err error) {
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
	book.decimal = options.Decimal
	chosen, err := book.choose(options.Sheet)
	if err != nil || chosen.lastRow == 0 {
		return err
	}
	return book.write(csv.NewWriter(dst), chosen)
}

func (b *workbook) choose(name string) (*survey, error) {
	if name == "" {
		return b.firstWithData()
	}
	var names []string
	for _, sheet := range b.WorkBook.Sheets.Sheet {
		if strings.EqualFold(name, sheet.Name) {
			return b.survey(sheet.Name, sheet.ID)
		}
		names = append(names, fmt.Sprintf("%q", sheet.Name))
	}
	return nil, fmt.Errorf("the workbook has no sheet %q: its sheets are %s", name, strings.Join(names, ", "))
}

// firstWithData does not guess whether one column that comes before a table is data or notes.
func (b *workbook) firstWithData() (*survey, error) {
	first := &survey{}
	for _, sheet := range b.WorkBook.Sheets.Sheet {
		if sheet.State != "" && sheet.State != "visible" {
			continue
		}
		s, err := b.survey(sheet.Name, sheet.ID)
		switch wide := err == nil && s.lastColumn > s.firstColumn; {
		case first.lastRow > 0 && wide:
			return nil, fmt.Errorf("the sheet %q has one column, and %q has a table: choose one with the option sheet", first.name, s.name)
		case first.lastRow > 0:
		case wide || err != nil:
			return s, err
		default:
			first = s
		}
	}
	return first, nil
}

func (b *workbook) write(out *csv.Writer, s *survey) error {
	rows, err := b.Rows(s.name)
	if err != nil {
		return damaged(err)
	}
	defer rows.Close()
	record, typed := make([]string, s.lastColumn), make([]typedNumbers, s.lastColumn)
	marks, written := s.marks, 0
	for row := int32(1); row <= s.lastRow; row++ {
		if !rows.Next() {
			return damaged(cmp.Or(rows.Error(), io.ErrUnexpectedEOF))
		}
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return damaged(err)
		}
		clear(record[copy(record, cells):])
		for i := range record {
			if len(marks) > 0 && marks[0].row == row && int(marks[0].column) == i+1 {
				record[i], marks = b.text(record[i], marks[0].style), marks[1:]
			} else if err := typed[i].add(record[i]); err != nil && b.decimal == "" {
				return err
			}
			written += len(record[i]) + 1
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
