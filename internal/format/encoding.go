package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
)

const (
	utf8Name = "utf-8"
	utf8Mark = "\xef\xbb\xbf"
)

// encodingName returns an encoding's standard name, or "" if it is unknown.
func encodingName(given string) string {
	given = strings.NewReplacer("win1", "windows-1", "utf16", "utf-16", "latin-", "latin").Replace(strings.ToLower(given))
	encoding, err := htmlindex.Get(given)
	if err != nil {
		return ""
	}
	name, err := htmlindex.Name(encoding)
	if err != nil || name == "replacement" {
		return ""
	}
	return name
}

var byteOrderMarks = []struct{ mark, encoding string }{
	{utf8Mark, utf8Name}, {"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"},
}

var foreignFormats = []struct{ magic, name string }{
	{"\x1f\x8b", "compressed with gzip"}, {"\x28\xb5\x2f\xfd", "compressed with zstd"},
	{"PK\x03\x04", "a ZIP archive or an XLSX workbook"}, {"\xd0\xcf\x11\xe0", "an XLS workbook"},
	{"PAR1\x15", "Parquet"}, {"Obj\x01", "Avro"}, {"%PDF-", "a PDF"},
	{"\xff\xfe\x00\x00", "in UTF-32"}, {"\x00\x00\xfe\xff", "in UTF-32"},
}

// headBytes is how much of an input detectEncoding looks at.
const headBytes = 5

// detectEncoding returns the encoding that an input's first bytes show, or else
// the given one, with the length of its byte-order mark in UTF-8.
func detectEncoding(head []byte, given string) (encoding string, markLength int64, problem string) {
	for _, foreign := range foreignFormats {
		if bytes.HasPrefix(head, []byte(foreign.magic)) {
			return "", 0, "the file is " + foreign.name + ", which is not supported: save it as plain text"
		}
	}
	for _, bom := range byteOrderMarks {
		if bytes.HasPrefix(head, []byte(bom.mark)) {
			return bom.encoding, 3, ""
		}
	}
	if given == "" && len(head) >= 4 {
		switch {
		case head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
			return "utf-16le", 0, ""
		case head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
			return "utf-16be", 0, ""
		}
	}
	return given, 0, ""
}

func isTranscoded(encoding string) bool { return encoding != "" && encoding != utf8Name }

// openText returns the input as UTF-8, from an offset in that UTF-8.
func openText(input io.ReaderAt, size int64, encoding string, offset int64) (io.Reader, error) {
	if !isTranscoded(encoding) {
		return io.NewSectionReader(input, offset, size-offset), nil
	}
	from, err := htmlindex.Get(encoding)
	if err != nil {
		return nil, err
	}
	text := from.NewDecoder().Reader(io.NewSectionReader(input, 0, size))
	if _, err := io.CopyN(io.Discard, text, offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return text, nil
}

// isPlainASCII reports whether every byte is between 1 and 127.
func isPlainASCII(text []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		seen |= word | (word - ones)
	}
	for _, c := range text {
		seen |= uint64(c | (c - 1))
	}
	return seen&highs == 0
}

// fromWindows1252 converts text that is not UTF-8, if it looks Western: other
// scripts, and damaged UTF-8, show as runs or pairs that such text does not have.
func fromWindows1252(text []byte) ([]byte, bool) {
	converted := make([]byte, 0, len(text)+len(text)/4)
	run := 0
	for i, c := range text {
		if run++; c < utf8.RuneSelf {
			run = 0
		}
		r := charmap.Windows1252.DecodeByte(c)
		if _, size := utf8.DecodeRune(text[i:]); size > 1 || run > 2 || r == utf8.RuneError || c == 0xff {
			return nil, false
		}
		converted = utf8.AppendRune(converted, r)
	}
	return converted, true
}

// Printable returns text as valid UTF-8 without NUL.
func Printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}
