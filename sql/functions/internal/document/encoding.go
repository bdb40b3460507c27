package document

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var (
	errBinary   = unsupported("a binary file of an unknown kind")
	errEncoding = &Unreadable{"it is not text in UTF-8, UTF-16 or Windows-1252", "If it is text, save it as UTF-8."}
)

var byteOrderMarks = []struct {
	mark     string
	encoding encoding.Encoding
}{
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

const escape = 0x1b

var (
	terminalCode       = regexp.MustCompile(`\x1b\[[\d;?]*[A-Za-z]`)
	charsetDeclaration = regexp.MustCompile(`(?i)<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w:.-]+)`)
	lineEnds           = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\f", "\n\n")
)

// encodingOf is nil for what is UTF-8 or says nothing. Valid UTF-8 outweighs a declaration, which
// stays behind when a file is converted.
func encodingOf(data []byte, isHTML bool) encoding.Encoding {
	const searched = 16 << 10
	for _, known := range byteOrderMarks {
		if bytes.HasPrefix(data, []byte(known.mark)) {
			return known.encoding
		}
	}
	if !isHTML || utf8.Valid(data) && bytes.IndexByte(data, escape) < 0 {
		return nil
	}
	match := charsetDeclaration.FindSubmatch(data[:min(len(data), searched)])
	if match == nil || bytes.HasPrefix(bytes.ToLower(match[1]), []byte("utf")) {
		return nil
	}
	declared, _ := htmlindex.Get(string(match[1]))
	return declared
}

// decode gives valid UTF-8 with no control characters but tabs and line feeds. A byte that is not part
// of UTF-8 is taken for Windows-1252, unless there are more of them than a Western language has.
func decode(data []byte, isHTML bool) (string, error) {
	if known := encodingOf(data, isHTML); known != nil {
		var err error
		if data, err = known.NewDecoder().Bytes(data); err != nil {
			return "", errEncoding
		}
	}
	if data = bytes.TrimRight(data, "\x00"); bytes.IndexByte(data, escape) >= 0 {
		data = terminalCode.ReplaceAll(data, nil)
	}
	var text strings.Builder
	text.Grow(len(data))
	controls, strays := 0, 0
	for rest := data; len(rest) > 0; {
		r, width := utf8.DecodeRune(rest)
		if r == utf8.RuneError && width == 1 {
			r, strays = charmap.Windows1252.DecodeByte(rest[0]), strays+1
		}
		switch rest = rest[width:]; {
		case r < ' ' && (r < '\t' || r > '\r' || r == '\v'):
			controls++
		case r != '\ufeff':
			text.WriteRune(r)
		}
	}
	const tolerated = 3
	switch {
	case controls > tolerated && controls == bytes.Count(data, []byte{0}) && controls*3 > len(data):
		return "", errEncoding
	case controls > tolerated && controls*20 > len(data):
		return "", errBinary
	case strays > tolerated && strays*3 > len(data):
		return "", errEncoding
	}
	return lineEnds.Replace(text.String()), nil
}
