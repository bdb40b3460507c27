package output

import (
	"bufio"

	"github.com/freshet-db/freshet/sql/types"
)

// jsonLines writes an object for each row, with values as to_json gives them.
func jsonLines(w *bufio.Writer, columns []types.Column) Layout {
	return rowFunc(func(cells []Cell) {
		line := append(w.AvailableBuffer(), '{')
		for i, cell := range cells {
			if i > 0 {
				line = append(line, ',')
			}
			if line = append(types.AppendJSON(line, types.Text, []byte(columns[i].Name)), ':'); cell.Null {
				line = append(line, "null"...)
			} else {
				line = types.AppendJSON(line, columns[i].Type.Kind, []byte(cell.Text))
			}
		}
		_, _ = w.Write(append(line, '}', '\n')) // The writer keeps its error.
	})
}
