package output

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/types"
)

// Copy is the format of COPY TO with the given options.
func Copy(options engine.CopyFormat) Format {
	return func(w *bufio.Writer, columns []types.Column) Layout {
		encode := textEncoder(options)
		if options.CSV {
			encode = csvEncoder(options, len(columns))
		}
		fields, delimiter := make([]string, len(columns)), string(rune(options.Delimiter))
		layout := rowFunc(func(cells []Cell) {
			for i, cell := range cells {
				if fields[i] = options.Null; !cell.Null {
					fields[i] = encode(cell.Text)
				}
			}
			fmt.Fprintln(w, strings.Join(fields, delimiter))
		})
		if options.Header {
			layout(names(columns))
		}
		return layout
	}
}

func textEncoder(options engine.CopyFormat) func(string) string {
	delimiter := string(rune(options.Delimiter))
	return strings.NewReplacer(`\`, `\\`, "\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\v", `\v`, delimiter, `\`+delimiter).Replace
}

func csvEncoder(options engine.CopyFormat, columns int) func(string) string {
	quote, escape := string(rune(options.Quote)), string(rune(options.Escape))
	special := string(rune(options.Delimiter)) + quote + "\r\n"
	escaper := strings.NewReplacer(quote, escape+quote, escape, escape+escape)
	return func(text string) string {
		// Unquoted, a line of `\.` would end the data.
		if text == options.Null || strings.ContainsAny(text, special) || columns == 1 && text == `\.` {
			return quote + escaper.Replace(text) + quote
		}
		return text
	}
}
