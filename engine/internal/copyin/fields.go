package copyin

// field is the first field of what remains of a row.
type field struct {
	value []byte
	// end is the index of the delimiter after it, or the length of the row.
	end                int
	null, unterminated bool
}

// endOfRow returns the index of the first newline that is neither quoted nor
// escaped, or len(data).
func (s *Stream) endOfRow(data []byte) int {
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case !s.Format.CSV && c == '\\', s.Format.CSV && quoted && s.escapes(data, i):
			i++
		case s.Format.CSV && c == s.Format.Quote:
			quoted = !quoted
		case c == s.newline && !quoted:
			return i
		}
	}
	return len(data)
}

// escapes reports whether, inside quotes, data[i] escapes the byte after it.
func (s *Stream) escapes(data []byte, i int) bool {
	return data[i] == s.Format.Escape && i+1 < len(data) && (data[i+1] == s.Format.Quote || data[i+1] == s.Format.Escape)
}

func (d *decoder) field(row []byte) field {
	if d.Format.CSV {
		return d.csvField(row)
	}
	return d.textField(row)
}

func (d *decoder) csvField(row []byte) field {
	value, quoted, everQuoted, i := d.unescaped[:0], false, false, 0
	for ; i < len(row) && (quoted || row[i] != d.Format.Delimiter); i++ {
		switch {
		case quoted && d.escapes(row, i):
			i++
			value = append(value, row[i])
		case row[i] == d.Format.Quote:
			quoted, everQuoted = !quoted, true
		default:
			value = append(value, row[i])
		}
	}
	d.unescaped = value
	return field{value: value, end: i, null: !everQuoted && string(value) == d.Format.Null, unterminated: quoted}
}

var controls = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

func (d *decoder) textField(row []byte) field {
	value, i := d.unescaped[:0], 0
	for i < len(row) && row[i] != d.Format.Delimiter {
		if row[i] != '\\' {
			value, i = append(value, row[i]), i+1
			continue
		}
		if i++; i == len(row) {
			break
		}
		c, length := unescape(row[i:])
		value, i = append(value, c), i+length
	}
	d.unescaped = value
	return field{value: value, end: i, null: string(row[:i]) == d.Format.Null}
}

// unescape reads what follows a backslash.
func unescape(escaped []byte) (c byte, length int) {
	if c, length = readNumber(escaped, 8, 3); length > 0 {
		return c, length
	}
	if escaped[0] == 'x' {
		if c, length = readNumber(escaped[1:], 16, 2); length > 0 {
			return c, length + 1
		}
	}
	if control := controls[escaped[0]]; control != 0 {
		return control, 1
	}
	return escaped[0], 1
}

func readNumber(text []byte, base byte, maxDigits int) (value byte, length int) {
	for ; length < min(len(text), maxDigits); length++ {
		digit := text[length] - '0'
		if letter := text[length] | 0x20; letter >= 'a' && letter <= 'f' {
			digit = letter - 'a' + 10
		} else if digit > 9 {
			break
		}
		if digit >= base {
			break
		}
		value = value*base + digit
	}
	return value, length
}
