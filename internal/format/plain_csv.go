package format

import (
	"bytes"
	"cmp"

	"github.com/freshet-db/freshet/sql/types"
)

// plainCSV is the fast path of CSV, for records with all of the header's fields.
type plainCSV struct {
	decoder *Decoder
	// fields has a plan for each field, and absent has the columns without one.
	fields                   []plainColumn
	absent                   []absentColumn
	delimiter, quote, escape byte
	firstName, null, comment string
	seeksTotals              bool
	scratch                  []byte
}

// absentColumn is a column that records have no field for.
type absentColumn struct {
	index int
	value types.Value
}

func (d *Decoder) planCSV() {
	t, o := &d.reader.at.Table, &d.spec.Options
	absent, ok := d.absentColumns(t.Fields)
	if !ok || t.Padded || t.Spare || len(o.delimiter) > 1 || o.noEscape {
		return
	}
	c := &plainCSV{
		decoder: d, fields: make([]plainColumn, t.Most), absent: absent, delimiter: t.Delimiter, quote: o.quoteByte(),
		escape: o.escape, comment: o.comment, firstName: t.FirstName, null: o.null, seeksTotals: d.spec.seeksTotals(),
	}
	for column, field := range t.Fields {
		if field >= 0 {
			c.fields[field] = d.planColumn(column)
		}
	}
	d.plain = c
}

// absentColumns returns the values of the columns that have no field, and whether they are allowed.
func (d *Decoder) absentColumns(fields []int) (absent []absentColumn, ok bool) {
	for column, field := range fields {
		if field < 0 {
			value := *cmp.Or(d.spec.defaultOf(column), &types.Null)
			if value.Null && d.spec.Columns[column].NotNull {
				return nil, false
			}
			absent = append(absent, absentColumn{column, value})
		}
	}
	return absent, true
}

func (c *plainCSV) appendRecord(vectors []types.Vector, data []byte, start int) (end int, before, within int64) {
	d, pattern, last := c.decoder, lowBits*uint64(c.delimiter), len(c.fields)-1
	if c.comment != "" && hasAt(data, start, c.comment) || hasAt(data, start, utf8Mark) {
		return 0, 0, 0
	}
	var seen uint64
	i, blank, lineEnds := start, true, int64(1)
	for f := range c.fields {
		if i >= len(data) {
			return 0, 0, 0
		}
		var text []byte
		kind, from := bare, i
		if data[i] == c.quote && c.quote != 0 {
			var inner int64
			if text, i, inner, seen = c.quoted(data, i+1, seen); i < 0 || c.escape != 0 && bytes.IndexByte(text, c.escape) >= 0 {
				return 0, 0, 0
			}
			kind, lineEnds = quoted, lineEnds+inner
		} else {
			for i, seen = seek(data, i, pattern, seen); i >= 0 && data[i] == '\t' && c.delimiter != '\t'; {
				i, seen = seek(data, i+1, pattern, seen)
			}
			if i < 0 {
				return 0, 0, 0
			}
			text = data[from:i]
		}
		if data[i] != c.delimiter && f != last {
			return 0, 0, 0
		}
		if blank {
			// Only the first value shows a repeated header or a row of totals.
			trimmed := trimSpace(text)
			blank = len(trimmed) == 0
			if f == 0 && string(text) == c.firstName || !blank && c.seeksTotals && isTotalsLabel(trimmed) {
				return 0, 0, 0
			}
		}
		if column := &c.fields[f]; column.form != ignored {
			v := &vectors[column.index]
			plain := string(text) != c.null && column.appendPlain(v, text, d.reader.at.Decimal)
			if !plain && !d.appendOther(column, v, &cell{text: text, kind: kind}) {
				return 0, 0, 0
			}
		}
		i++
	}
	if blank || seen&highBits != 0 && !d.reader.isKnownText(data[start:i]) {
		return 0, 0, 0
	}
	for _, column := range c.absent {
		vectors[column.index].AppendValue(column.value)
	}
	return afterLineEnd(data, i-1), 0, lineEnds
}

// quoted reads the field whose text begins at start. The index after its closing
// quote is within data, or else -1.
func (c *plainCSV) quoted(data []byte, start int, seen uint64) (text []byte, end int, lineEnds int64, _ uint64) {
	pattern, from := lowBits*uint64(c.quote), start
	c.scratch = c.scratch[:0]
	for i := start; ; i++ {
		if i, seen = seek(data, i, pattern, seen); i < 0 || i+1 == len(data) || data[i] == 0 {
			return nil, -1, 0, 0
		}
		switch {
		case data[i] != c.quote:
			if data[i] == '\n' || data[i] == '\r' && data[i+1] != '\n' {
				lineEnds++
			}
		case data[i+1] == c.quote:
			i++
			c.scratch, from = append(c.scratch, data[from:i]...), i+1
		case from == start:
			return data[start:i], i + 1, lineEnds, seen
		default:
			c.scratch = append(c.scratch, data[from:i]...)
			return c.scratch, i + 1, lineEnds, seen
		}
	}
}
