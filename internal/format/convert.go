package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/freshet-db/freshet/sql/types"
)

func isNumeric(k types.Kind) bool { return k.IsInteger() || k.IsFloat() || k == types.Numeric }

func isTemporal(k types.Kind) bool {
	return k == types.Date || k == types.Timestamp || k == types.TimestampTZ
}

// isAbsent reports whether trimmed text stands for no value in a column that is
// not text.
func (o *Options) isAbsent(text []byte) bool {
	if len(text) == 0 || o.nullGiven {
		return len(text) == 0 || string(text) == o.null
	}
	if len(text) > 4 || text[0]|0x20 != 'n' && text[0] != '\\' && text[0] != '#' {
		return false
	}
	for _, word := range [...]string{"na", "n/a", "#n/a", "null", "none", `\N`} {
		if bytes.EqualFold(text, []byte(word)) {
			return true
		}
	}
	return false
}

// isNull reports whether a cell is NULL in a column of any type.
func (d *Decoder) isNull(c *cell) bool {
	return c.kind == jsonNull || (c.kind == bare || d.reader.at.Table.AllQuoted) && string(c.text) == d.spec.Options.null
}

// keepsSpaces reports whether any text is a value of the kind, as it stands.
func keepsSpaces(k types.Kind) bool {
	return k == types.Varchar || k == types.Char || k == types.Bytea || k == types.Name || k == types.Byte
}

// convert appends a cell's value to v, or nothing if it fails.
func (d *Decoder) convert(v *types.Vector, c *cell) error {
	kind, o := v.Type.Kind, &d.spec.Options
	switch {
	case d.isNull(c):
		v.AppendNull()
		return nil
	case kind == types.Text || d.spec.Format == Bytes:
		v.AppendBytes(c.text)
		return nil
	case keepsSpaces(kind) || len(c.text) == 0 && c.kind != bare && (kind == types.Varbit || kind == types.Bit):
		return v.AppendText(c.text, d.zone)
	case kind.IsJSON() && c.kind == jsonString && c.raw != nil:
		return v.AppendText(c.raw, d.zone)
	case kind.IsJSON() && (c.kind == jsonString || c.kind == jsonNumber && !isDigit(c.text[len(c.text)-1])):
		d.scratch = types.AppendJSONString(d.scratch[:0], c.text)
		return v.AppendText(d.scratch, d.zone)
	case c.kind == jsonNested && (kind == types.Array || kind == types.Row):
		return d.convertNested(v, c.text)
	}
	text := trimSpace(c.text)
	// These words for no value are values of some types.
	isValue := kind.IsJSON() && string(text) == "null" || kind == types.Enum && slices.Contains(v.Type.Labels(), string(c.text))
	switch {
	case isValue:
		text = c.text
	case o.isAbsent(text):
		v.AppendNull()
		return nil
	case kind == types.JSON:
		text = c.text
	case o.perSecond != 0 && isTemporal(kind) && isCount(text):
		return d.convertCount(v, text)
	case c.kind == jsonNumber && kind.IsInteger() && skipDigits(text, 1) < len(text):
		text = wholeNumber(text)
	case c.kind != jsonNumber && isNumeric(kind):
		return d.convertNumber(v, text)
	case isTemporal(kind) && !beginsWithYear(text):
		return d.convertDate(v, text)
	case isTemporal(kind):
		text = plainClock(text)
	}
	return v.AppendText(text, d.zone)
}

// convertNested checks the text first, since the reader lets NaN and bad escapes through.
func (d *Decoder) convertNested(v *types.Vector, text []byte) (err error) {
	if d.scratch, err = types.AppendJSONB(d.scratch[:0], text); err != nil {
		return err
	}
	return v.AppendDocument(text, d.zone)
}

func (d *Decoder) convertNumber(v *types.Vector, text []byte) error {
	at, integer := &d.reader.at, v.Type.Kind.IsInteger()
	if d.spec.Options.rejectsZeros && hasLeadingZero(text) {
		return fmt.Errorf("%q would lose its leading zero: declare the column as text, or set the option leading_zeros to 'drop'", excerpt(text))
	}
	end := skipDigits(text, 1)
	if end < len(text) && text[end] == '.' && at.Decimal == '.' && !integer {
		end = skipDigits(text, end+1)
	}
	if end == len(text) && (isDigit(text[0]) || text[0] == '-') {
		return v.AppendText(text, d.zone)
	}
	n := splitNumber(text)
	mark, valid := n.shownMark()
	switch {
	case !valid:
		// NaN and Infinity are read here, and all else gets PostgreSQL's message.
		return v.AppendText(text, d.zone)
	case at.Decimal != 0:
		mark = at.Decimal
	case mark != 0:
		at.Decimal = mark
	case !bytes.ContainsAny(n.body, ".,"):
		mark = '.'
	default:
		if mark = d.settleMark(text, integer); mark == 0 {
			return fmt.Errorf("%q could have a decimal mark or a thousands separator, and nothing in the file "+
				"tells which: set the option decimal to '.' or ','", text)
		}
	}
	plain, ok := n.appendPlain(d.scratch[:0], mark)
	if d.scratch = plain; !ok {
		return fmt.Errorf("%q does not fit the file's decimal mark, which is '%c': correct it, or set the option decimal", text, mark)
	}
	if integer && n.isShortened() {
		return fmt.Errorf("%q is a long number that a spreadsheet has rounded: "+
			"save its column as text there, or declare the column as numeric if that is close enough", text)
	}
	if integer {
		plain = wholeNumber(plain)
	}
	return v.AppendText(plain, d.zone)
}

// settleMark returns the decimal mark for a number such as 1.234 or 1,234, or 0.
func (d *Decoder) settleMark(text []byte, integer bool) byte {
	const nearby = 64 << 10
	at := &d.reader.at
	presumed := presumedMark(text, integer, at.Table.Delimiter)
	if !d.markSought || presumed != 0 {
		// A presumption looks only nearby, so that a large file does not stay provisional.
		reach := int64(math.MaxInt64)
		if presumed != 0 {
			reach = nearby
		}
		d.markSought = true
		d.lookAhead(reach, isNumeric, func(text []byte) bool {
			at.Decimal, _ = splitNumber(text).shownMark()
			return at.Decimal != 0
		})
	}
	at.Decimal = cmp.Or(at.Decimal, presumed)
	return at.Decimal
}

// presumedMark returns the mark that such a number has unless the file shows another, or 0.
// Semicolons come with decimal commas; elsewhere a point is what it is in SQL.
func presumedMark(text []byte, integer bool, delimiter byte) byte {
	// These currencies are written with decimal points, and the others in either way.
	pointed := bytes.ContainsAny(text, "$£¥￥₹₩") && !bytes.Contains(text, []byte("R$"))
	switch point := bytes.IndexByte(text, '.') >= 0; {
	case delimiter == ';' && point && bytes.ContainsRune(text, '€'):
		return ','
	case delimiter == ';', !pointed && splitNumber(text).currency != "":
	case point && !integer, !point && (pointed || integer && delimiter == ','):
		return '.'
	}
	return 0
}

func (d *Decoder) convertDate(v *types.Vector, text []byte) error {
	date, short := splitShortDate(text)
	if !short {
		if spelled := plainSpelling(text); spelled != nil {
			return v.AppendText(plainClock(spelled), d.zone)
		}
		if !otherDate.Match(text) {
			if isCount(text) {
				return fmt.Errorf("%q is not a date: write one as 2025-01-31, or if it counts from 1970, set the option time_unit; "+
					"a spreadsheet's day number needs a date format before it is saved", excerpt(text))
			}
			return fmt.Errorf("%q is not a date: write one as 2025-01-31", excerpt(text))
		}
		return v.AppendText(text, d.zone)
	}
	order, err := d.settleOrder(date)
	if err != nil {
		return fmt.Errorf("the date %q %w", text, err)
	}
	d.scratch = date.appendISO(d.scratch[:0], order)
	if v.AppendText(plainClock(d.scratch), d.zone) != nil {
		return fmt.Errorf("%q is not a valid %s in the file's order of fields, which is %s", text, v.Type.Kind, order)
	}
	return nil
}

func (d *Decoder) settleOrder(date shortDate) (string, error) {
	at, given := &d.reader.at, d.spec.Options.dateOrder
	switch {
	case given == yearFirst && date.fullYear:
		return "", errors.New("does not begin with its year, as the option date_format says")
	case given != "":
		return given, nil
	case at.DateOrder == "":
		at.DateOrder = date.shownOrder()
	}
	if at.DateOrder == "" && date.fullYear && date.fields[0] == date.fields[1] {
		return dayFirst, nil
	}
	if at.DateOrder == "" && !d.orderSought {
		d.orderSought = true
		d.lookAhead(math.MaxInt64, isTemporal, func(text []byte) bool {
			if later, ok := splitShortDate(text); ok {
				at.DateOrder = later.shownOrder()
			}
			return at.DateOrder != ""
		})
	}
	switch {
	case !date.fullYear && at.DateOrder != monthFirst:
		return "", errors.New("has a short year: set the option date_format to 'DD/MM/YY', 'MM/DD/YY' or 'YY/MM/DD'")
	case at.DateOrder == "":
		return "", errors.New("could have its day or its month first, and nothing in the file tells which: " +
			"set the option date_format to 'DD/MM/YYYY' or 'MM/DD/YYYY'")
	}
	return at.DateOrder, nil
}

// lookAhead shows decides the cells of the wanted kinds, from the present record
// on and for reach bytes, until it returns true. If the input ends first, more
// of it could have decided, so the position becomes provisional.
func (d *Decoder) lookAhead(reach int64, wanted func(types.Kind) bool, decides func(text []byte) bool) {
	if d.reader.guessing || d.spec.Envelope == Debezium {
		return
	}
	ahead := NewDecoder(d.spec, d.reader.input, d.reader.size, d.reader.at, d.final)
	for record := &d.reader.record; ahead.reader.at.Offset-d.reader.at.Offset < reach; record = &ahead.reader.record {
		if record.problem == "" && ahead.locate(record) == "" {
			for column, field := range ahead.fields {
				if field >= 0 && wanted(d.spec.Columns[column].Type.Kind) && record.cells[field].kind <= jsonString &&
					decides(trimSpace(record.cells[field].text)) {
					return
				}
			}
		}
		found, err := ahead.reader.next()
		if !found && err == nil {
			d.reader.at.Provisional, ahead.reader.final = true, d.final
			found, err = ahead.reader.next()
		}
		if !found {
			d.reader.err = err
			return
		}
	}
}
