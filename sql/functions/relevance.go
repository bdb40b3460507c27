package functions

import (
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// BM25 is the function as it is written. The planner puts BM25By in its place.
var BM25 = &Function{Name: "bm25", Args: kinds(types.Text, types.Text), Result: types.Float8, SeesNulls: true, Volatility: PerStatement, Kernel: func(c *Call) {
	for _, row := range c.Rows {
		c.Fail(row, sqlerr.Unsupported("bm25() outside the rows of a query").WithHint("Compute the score in a subquery, and use its column."))
	}
}}

// BM25By returns the function that scores by an index. NULL scores zero, and so sorts after every match under DESC.
func BM25By(index uint32) *Function {
	f := *BM25
	f.Kernel = func(c *Call) {
		texts, queries, scores := c.Args[0], c.Args[1], c.Out.Floats()
		for _, row := range c.Rows {
			var err error
			if scores[row] = 0; !texts.IsNull(int(row)) && !queries.IsNull(int(row)) {
				scores[row], err = c.Env.Score(index, texts.Bytes(int(row)), queries.Bytes(int(row)))
			}
			if err != nil {
				c.Fail(row, err)
			}
		}
	}
	return &f
}
