package window

import (
	"encoding/binary"
	"math"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/aggregate"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var (
	errBuckets = sqlerr.New(sqlerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
	errNth     = sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
)

// answer is the output for one row.
type answer struct {
	// row is packed: the input's columns, then the calls'.
	row []byte
	err error
	// witness, if it is asked for, is all that the distant calls know of distant rows.
	witness   []byte
	witnessed bool
}

func (a *answer) note(numbers ...int64) {
	for i := 0; a.witnessed && i < len(numbers); i++ {
		a.witness = binary.AppendVarint(a.witness, numbers[i])
	}
}

func (a *answer) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

func (a *answer) appendRatio(dividend, divisor int64) {
	a.note(dividend, divisor)
	a.row = batch.PackWord(a.row, int64(math.Float64bits(float64(dividend)/float64(max(divisor, 1)))))
}

func (a *answer) appendCount(count int64) {
	a.note(count)
	a.row = batch.PackWord(a.row, count)
}

// evaluate sets a to the answer for the row at a rank.
func (p *partition) evaluate(a *answer, rank int64, witnessed bool) {
	a.row, a.witness, a.err = append(a.row[:0], p.row(rank)...), a.witness[:0], nil
	for i := range p.calls {
		c := &p.calls[i]
		switch a.witnessed = witnessed && c.distant; c.Func {
		case plan.RowNumber:
			a.appendCount(rank + 1)
		case plan.Rank:
			a.appendCount(p.peers(rank).first + 1)
		case plan.DenseRank:
			a.appendCount(p.groups.Below(p.keyAt(rank)) + 1)
		case plan.PercentRank:
			a.appendRatio(p.peers(rank).first, p.rows.Len()-1)
		case plan.CumeDist:
			a.appendRatio(p.peers(rank).end, p.rows.Len())
		case plan.Ntile:
			p.appendBucket(a, c, rank)
		case plan.Lag, plan.Lead:
			p.appendShifted(a, c, rank)
		case plan.LastValue, plan.NthValue:
			p.appendPicked(a, c, rank)
		case plan.Aggregated:
			p.appendAggregated(a, i, rank)
		case plan.Folded:
			p.appendFolded(a, i, rank)
		}
	}
}

// buckets is how ntile divides a partition. Its first row says into how many.
type buckets struct {
	count, rows int64
	null        bool
}

func (p *partition) buckets(c *call) buckets {
	if v := p.field(0, c.Args[0]); !v.IsNull(0) {
		return buckets{count: v.Words[0], rows: p.rows.Len()}
	}
	return buckets{null: true}
}

// start returns the first rank of a bucket, by its number from zero. The larger come first.
func (b buckets) start(bucket int64) int64 {
	return bucket*(b.rows/b.count) + min(bucket, b.rows%b.count)
}

func (p *partition) appendBucket(a *answer, c *call, rank int64) {
	b := p.buckets(c)
	if b.count <= 0 {
		if a.row = batch.PackNull(a.row); !b.null {
			a.fail(errBuckets)
		}
		return
	}
	size, larger := b.rows/b.count, b.rows%b.count
	bucket := rank / (size + 1)
	if bucket >= larger {
		bucket = (rank - larger) / size
	}
	a.row = batch.PackWord(a.row, bucket+1)
}

// distance returns the second argument of a call, and false for NULL.
func (p *partition) distance(c *call, rank int64) (int64, bool) {
	if c.Fixed {
		return c.Distance, true
	}
	v := p.field(rank, c.Args[1])
	return v.Words[0], !v.IsNull(0)
}

// shift returns how far after a row lies the one that lag or lead reads.
func (c *call) shift(distance int64) int64 {
	if c.Func == plan.Lag {
		return -distance
	}
	return distance
}

func (p *partition) appendShifted(a *answer, c *call, rank int64) {
	distance, known := p.distance(c, rank)
	switch other := rank + c.shift(distance); {
	case !known:
		a.row = batch.PackNull(a.row)
	case other < 0 || other >= p.rows.Len():
		a.row = append(a.row, batch.Field(p.row(rank), c.Args[2])...)
	default:
		a.row = append(a.row, batch.Field(p.row(other), c.Args[0])...)
	}
}

func (p *partition) appendPicked(a *answer, c *call, rank int64) {
	rows := p.pieces(&p.frames[c.frame], rank)
	n, start := rows.size(), len(a.row)
	if c.Func == plan.NthValue {
		var known bool
		if n, known = p.distance(c, rank); !known {
			n = 0
		} else if n <= 0 {
			a.fail(errNth)
		}
		a.note(min(rows.size(), n))
	}
	if picked := rows.at(n - 1); picked < 0 {
		a.row = batch.PackNull(a.row)
	} else {
		a.row = append(a.row, batch.Field(p.row(picked), c.Args[0])...)
	}
	if a.witnessed {
		a.witness = append(a.witness, a.row[start:]...)
	}
}

func (p *partition) appendAggregated(a *answer, i int, rank int64) {
	c := &p.calls[i]
	f, totals := &p.frames[c.frame], p.totals[c.frame][:]
	rows := p.pieces(f, rank)
	if f.Exclude == plan.ExcludeNone {
		totals = totals[:1]
	}
	for side := range totals {
		if p.slide(&totals[side], rows[2*side], f.aggregates); a.witnessed {
			a.witness = totals[side].AppendState(a.witness, c.aggregate)
		}
	}
	all := totals[0].Summarizer
	if len(totals) > 1 {
		all = p.combined
		all.Reset()
		p.rows.Fold(rows[1].first, rows[1].end, all)
		for side := range totals {
			p.summary = totals[side].AppendSummary(p.summary[:0])
			all.AddSummary(p.summary)
		}
	}
	var err error
	a.row, err = all.AppendResult(a.row, c.aggregate, &p.results[i])
	a.fail(err)
}

// folder remembers the last result of a fold, which peers often share.
type folder struct {
	*aggregate.Folder
	valid  bool
	rows   pieces
	result []byte
	err    error
}

func (p *partition) appendFolded(a *answer, i int, rank int64) {
	c, f := &p.calls[i], &p.folds[i]
	if rows := p.pieces(&p.frames[c.frame], rank); !f.valid || f.rows != rows {
		kept := string(batch.PackWord(nil, 1))
		for _, piece := range rows {
			// A failed read stays in the sequence, where the caller finds it.
			_ = p.rows.Each(piece.first, piece.end, func(item []byte, count int64) error {
				if row := order.Row(item); string(batch.Field(row, c.Args[c.Arity])) == kept {
					f.Add(row, count)
				}
				return nil
			})
		}
		f.result, f.err = f.AppendResult(f.result[:0])
		f.rows, f.valid = rows, true
	}
	a.row = append(a.row, f.result...)
	a.fail(f.err)
}
