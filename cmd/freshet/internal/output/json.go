package output

import (
	"bufio"

	"github.com/freshet-db/freshet/sql/types"
)

// jsonLines writes an object for each row, with values as to_json gives them.
type jsonLines struct{ rowFunc }

func newJSONLines(w *bufio.Writer, columns []types.Column) Layout {
	return jsonLines{func(cells []Cell) {
		line := append(w.AvailableBuffer(), '{')
		for i, cell := range cells {
			if i > 0 {
				line = append(line, ',')
			}
			if line = append(types.AppendJSONString(line, []byte(columns[i].Name)), ':'); cell.Null {
				line = append(line, "null"...)
			} else {
				line = append(line, cell.Text...)
			}
		}
		_, _ = w.Write(append(line, '}', '\n')) // The writer keeps its error.
	}}
}
