package types

// CopyFormat is the checked options of COPY, with the defaults filled in.
type CopyFormat struct {
	CSV       bool
	Header    bool
	Delimiter byte
	Quote     byte
	Escape    byte
	Null      string
}

// CSVWithHeader is COPY's (FORMAT csv, HEADER).
var CSVWithHeader = CopyFormat{CSV: true, Header: true, Delimiter: ',', Quote: '"', Escape: '"'}

var copyEscapes = [256]byte{'\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\v': 'v', '\\': '\\'}

// AppendField appends a value's text form as COPY TO writes it, in a row of so many columns.
func (f *CopyFormat) AppendField(dst, text []byte, columns int) []byte {
	if f.CSV {
		return f.appendCSVField(dst, text, columns)
	}
	for _, c := range text {
		switch {
		case copyEscapes[c] != 0:
			dst = append(dst, '\\', copyEscapes[c])
		case c == f.Delimiter:
			dst = append(dst, '\\', c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func (f *CopyFormat) appendCSVField(dst, text []byte, columns int) []byte {
	// Unquoted, a line of \. would end the data.
	quoted := string(text) == f.Null || columns == 1 && string(text) == `\.`
	for _, c := range text {
		quoted = quoted || c == f.Delimiter || c == f.Quote || c == '\n' || c == '\r'
	}
	if !quoted {
		return append(dst, text...)
	}
	dst = append(dst, f.Quote)
	for _, c := range text {
		if c == f.Quote || c == f.Escape {
			dst = append(dst, f.Escape)
		}
		dst = append(dst, c)
	}
	return append(dst, f.Quote)
}
