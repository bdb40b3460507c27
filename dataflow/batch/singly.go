package batch

import "slices"

// EachSingly lends visit the rows of b, whose diffs are positive, with a row of
// its own for each copy. What is drawn for each row then differs between copies.
func (b *Batch) EachSingly(visit func(*Batch) error) error {
	if !slices.ContainsFunc(b.Diffs, func(copies int64) bool { return copies > 1 }) {
		return visit(b)
	}
	single := New(b.Types())
	for row, copies := range b.Diffs {
		for range copies {
			if single.Full() {
				if err := visit(single); err != nil {
					return err
				}
				single.Reset()
			}
			single.AppendRow(b, row, 1)
		}
	}
	return visit(single)
}
