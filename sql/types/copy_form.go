package types

// CopyFormat is the checked options of COPY, with the defaults filled in.
type CopyFormat struct {
	CSV, Binary bool
	// MatchHeader has COPY FROM check the names in the Header.
	Header, MatchHeader bool
	Delimiter           byte
	Quote               byte
	Escape              byte
	Null                string
	// These say for each field whether the FORCE option names it. They are nil without the option.
	ForceQuote, ForceNull, ForceNotNull []bool
}

// Binary data starts with CopySignature, 32 bits of flags and the length of an extension, and ends with CopyTrailer.
const (
	CopySignature = "PGCOPY\n\xff\r\n\x00"
	CopyTrailer   = "\xff\xff"
)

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

// AppendValue is AppendField for a column of a row that is not the header.
func (f *CopyFormat) AppendValue(dst, text []byte, column, columns int) []byte {
	if f.ForceQuote != nil && f.ForceQuote[column] {
		return f.appendQuoted(dst, text)
	}
	return f.AppendField(dst, text, columns)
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
	return f.appendQuoted(dst, text)
}

func (f *CopyFormat) appendQuoted(dst, text []byte) []byte {
	dst = append(dst, f.Quote)
	for _, c := range text {
		if c == f.Quote || c == f.Escape {
			dst = append(dst, f.Escape)
		}
		dst = append(dst, c)
	}
	return append(dst, f.Quote)
}
