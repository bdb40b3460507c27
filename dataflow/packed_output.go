package dataflow

import "github.com/freshet-db/freshet/dataflow/batch"

// packedOutput gathers an operator's output from packed rows.
type packedOutput struct {
	*site
	out *batch.Unpacker
	row []byte
}

func newPackedOutput(s *site) packedOutput {
	return packedOutput{site: s, out: batch.NewUnpacker(s.types, sequence(0, len(s.types)))}
}

// add outputs a packed row, or the error that it came to.
func (o *packedOutput) add(row []byte, failure error, diff int64) error {
	if failure != nil {
		return o.fail(failure, diff)
	}
	if o.out.Add(row, diff); !o.out.Full() {
		return nil
	}
	return o.emitRest()
}

// addPair outputs the columns of two packed rows side by side.
func (o *packedOutput) addPair(left, right []byte, diff int64) error {
	o.row = append(append(o.row[:0], left...), right...)
	return o.add(o.row, nil, diff)
}

// emitRest emits the rows that have been added.
func (o *packedOutput) emitRest() error {
	defer o.out.Reset()
	return o.emit(o.out.Rows())
}

func (o *packedOutput) reset() { o.out.Reset() }
