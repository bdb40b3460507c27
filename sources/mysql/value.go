package mysql

import (
	"encoding/hex"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	dialect "github.com/freshet-db/freshet/sql/mysql"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// reader spells the values of one upstream column for one of a source's. Each is lent until the next.
type reader struct {
	column
	family
	// place is the column's in the table.
	place    int
	unsigned bool
	// width is the length of a BINARY, whose last zero bytes the log leaves out.
	width  int
	labels []string
	isSet  bool
	// doubtful says that a label may have lost a character: information_schema shows those of four bytes as ?.
	doubtful      bool
	logged, final []byte
}

// newReaders returns one for each of a source's columns.
func newReaders(def sources.Definition, columns []column) ([]*reader, error) {
	places, err := cdc.Match(def, def.Options["table"], namesOf(columns))
	if err != nil {
		return nil, err
	}
	readers := make([]*reader, len(places))
	for i, place := range places {
		if readers[i], err = newReader(columns[place], def.Columns[i].Type.Kind); err != nil {
			return nil, err
		}
		readers[i].place = place
	}
	return readers, nil
}

func namesOf(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

func newReader(c column, into types.Kind) (*reader, error) {
	r := &reader{column: c, family: c.family(), unsigned: c.unsigned(), isSet: c.base() == "set"}
	if length, _ := c.sizes(); c.base() == "binary" {
		r.width = int(length)
	}
	switch {
	case c.Type == "":
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the upstream column %q was defined anew", c.Name)
	case r.selected == asLabel:
		r.labels, r.doubtful = dialect.Labels(c.Type), c.Charset == "utf8mb4" && strings.Contains(c.Type, "?")
	case r.kind != types.Text && r.kind != types.Bytea:
	case into == types.Bytea:
		r.respell = func(dst, text []byte) ([]byte, error) { return hex.AppendEncode(append(dst, `\x`...), text), nil }
	case into == types.UUID && r.kind == types.Bytea:
		r.respell = func(dst, text []byte) ([]byte, error) { return hex.AppendEncode(dst, text), nil }
	case c.Charset == "latin1":
		r.respell = respellLatin1
	case charsets[c.Charset] != nil:
		decoder := charsets[c.Charset].NewDecoder()
		r.respell = func(_, text []byte) ([]byte, error) { return decoder.Bytes(text) }
	case !slices.Contains([]string{"", "utf8mb4", "utf8mb3", "utf8", "ascii"}, c.Charset):
		return nil, sqlerr.Unsupported("the character set %s of the column %q", c.Charset, c.Name).
			WithHint("Declare the column as bytea, leave it out, or convert it to utf8mb4 upstream.")
	}
	return r, nil
}

var charsets = map[string]encoding.Encoding{
	"latin2": charmap.ISO8859_2, "cp1250": charmap.Windows1250, "cp1251": charmap.Windows1251, "koi8r": charmap.KOI8R,
	"gbk": simplifiedchinese.GBK, "euckr": korean.EUCKR,
	"ucs2": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "utf16": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// respellLatin1 reads MySQL's latin1, which is Windows-1252 with its five gaps filled from ISO 8859-1.
func respellLatin1(dst, text []byte) ([]byte, error) {
	for _, b := range text {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, nil
}

func (r *reader) errDoubtful() error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a label of the column %q has a question mark, which is also how MySQL shows characters such as emoji", r.Name).
		WithHint("Run SET PERSIST binlog_row_metadata = FULL there, which puts the true labels in the log, and RESYNC the source if it exists.")
}

// fromSnapshot takes what selected gives. What cannot be respelled stays as it is, for its column to reject.
func (r *reader) fromSnapshot(text []byte) cdc.Value {
	if r.respell != nil {
		if final, err := r.respell(r.final[:0], text); err == nil {
			r.final, text = final, final
		}
	}
	return cdc.Value{Text: text}
}

// fromLog takes what the library makes of a logged value, and reports whether that is a whole value.
func (r *reader) fromLog(value any) (_ cdc.Value, whole bool) {
	text := r.logged[:0]
	switch v := value.(type) {
	case nil:
		return cdc.Value{Null: true}, true
	case string:
		text = append(text, v...)
	case []byte:
		text = append(text, v...)
	case float32:
		text = strconv.AppendFloat(text, float64(v), 'g', -1, 64)
	case float64:
		text = strconv.AppendFloat(text, v, 'g', -1, 64)
	default:
		switch number := reflect.ValueOf(value); {
		case number.CanInt():
			text, whole = r.appendInteger(text, uint64(number.Int()))
		case number.CanUint():
			text, whole = r.appendInteger(text, number.Uint())
		}
		if !whole {
			return cdc.Value{}, false
		}
	}
	for len(text) < r.width {
		text = append(text, 0)
	}
	r.logged = text
	return r.fromSnapshot(text), true
}

// appendInteger goes by the column's type for the sign, which the log need not tell.
func (r *reader) appendInteger(dst []byte, word uint64) (_ []byte, known bool) {
	switch spare := 64 - r.bits; {
	case r.isSet:
		separator := ""
		for i, label := range r.labels {
			if word>>i&1 != 0 {
				// MySQL puts no comma after an empty label that comes first.
				if dst = append(append(dst, separator...), label...); len(dst) > 0 {
					separator = ","
				}
			}
		}
		return dst, word>>len(r.labels) == 0
	case r.labels != nil:
		if word == 0 || word > uint64(len(r.labels)) {
			return dst, word == 0
		}
		return append(dst, r.labels[word-1]...), true
	case r.unsigned:
		return strconv.AppendUint(dst, word<<spare>>spare, 10), r.bits > 0
	default:
		return strconv.AppendInt(dst, int64(word)<<spare>>spare, 10), r.bits > 0
	}
}
