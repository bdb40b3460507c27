package dataflow

import (
	"math/bits"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// maxCountBits bounds how often a join may repeat one row. It leaves room to add
// many such counts without overflow.
const maxCountBits = 52

var errTooManyCopies = sqlerr.New(sqlerr.ProgramLimitExceeded, "a join gives more than 2^%d copies of one row", maxCountBits).
	WithHint("Check that every table in the join has a join condition.")

func multiplyCounts(a, b int64) (int64, error) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	if high != 0 || low > 1<<maxCountBits {
		return 0, errTooManyCopies
	}
	return a * b, nil
}
