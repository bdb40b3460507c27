package output

import (
	"bufio"
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"

	"github.com/freshet-db/freshet/sql/types"
)

// jsonLines writes an object for each row, with values as to_json gives them.
func jsonLines(w *bufio.Writer, columns []types.Column) Layout {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	writeString := func(text string) {
		_ = encoder.Encode(text)      // A string always encodes, and a buffer always takes it.
		line.Truncate(line.Len() - 1) // Encode ends with a newline.
	}
	return rowFunc(func(cells []Cell) {
		line.WriteByte('{')
		for i, cell := range cells {
			if i > 0 {
				line.WriteByte(',')
			}
			writeString(columns[i].Name)
			line.WriteByte(':')
			if text, isString := jsonValue(cell, columns[i].Type.Kind); isString {
				writeString(text)
			} else {
				line.WriteString(text)
			}
		}
		line.WriteString("}\n")
		_, _ = line.WriteTo(w) // The writer keeps its error.
	})
}

var (
	timeOfDay  = regexp.MustCompile(` (\d)`)
	wholeHours = regexp.MustCompile(`([+-]\d\d)( BC)?$`)
)

func jsonValue(cell Cell, kind types.Kind) (text string, isString bool) {
	switch {
	case cell.Null:
		return "null", false
	case kind == types.Bool:
		return strconv.FormatBool(cell.Text == "t"), false
	case isNumber(kind):
		// NaN and the infinities are not numbers to JSON.
		return cell.Text, !json.Valid([]byte(cell.Text))
	case kind == types.Timestamp || kind == types.TimestampTZ:
		return wholeHours.ReplaceAllString(timeOfDay.ReplaceAllString(cell.Text, "T$1"), "$1:00$2"), true
	}
	return cell.Text, true
}
