package output

import (
	"bufio"

	"github.com/freshet-db/freshet/sql/types"
)

// Copy is the format of COPY TO with the given options.
func Copy(options types.CopyFormat) Format {
	return func(w *bufio.Writer, columns []types.Column) Layout {
		layout := rowFunc(func(cells []Cell) {
			line := w.AvailableBuffer()
			for i, cell := range cells {
				if i > 0 {
					line = append(line, options.Delimiter)
				}
				if cell.Null {
					line = append(line, options.Null...)
				} else {
					line = options.AppendValue(line, []byte(cell.Text), i, len(cells))
				}
			}
			_, _ = w.Write(append(line, '\n')) // The writer keeps its error.
		})
		if options.Header {
			forced := options.ForceQuote
			options.ForceQuote = nil
			layout(names(columns))
			options.ForceQuote = forced
		}
		return layout
	}
}
