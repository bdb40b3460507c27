package sources

import "github.com/freshet-db/freshet/dataflow/batch"

// Timing is what a Change of a source with a watermark can be told of the order of its rows.
//
// Without being told, the engine moves the watermark with each commit. During a look,
// which may read its rows in any order, it waits for the end of that.
type Timing interface {
	// Read notes rows that came from a partition, before any of them is given to Rows.
	Read(partition int, rows *batch.Batch)
	// InPartitions says that the upstream has so many partitions, each read in its own
	// order, and for each whether it has rows that are yet to be read. The watermark
	// then follows the slowest, during a look too. With one partition Read is not needed.
	InPartitions(behind []bool)
	// Hold keeps the watermark where it is, because rows of any age are yet to be read.
	Hold()
	// Late returns how many rows have been rejected for their time, and why the last that is listed was.
	Late() (count int64, reason string)
}

// TimingOf returns the Timing of a change, which does nothing if its source has no watermark.
func TimingOf(change Change) Timing {
	if timed, ok := change.(interface{ Timing() Timing }); ok && timed.Timing() != nil {
		return timed.Timing()
	}
	return untimed{}
}

type untimed struct{}

func (untimed) Read(int, *batch.Batch) {}
func (untimed) InPartitions([]bool)    {}
func (untimed) Hold()                  {}
func (untimed) Late() (int64, string)  { return 0, "" }
