package aggregate

// Summarizer lets an Accumulator summarize a tree whose items hold packed rows.
type Summarizer struct {
	*Accumulator
	// Row returns the packed row of an item.
	Row func(item []byte) []byte
}

// AddItem adds the copies of an item's row.
func (s *Summarizer) AddItem(item []byte, count int64) { s.Add(s.Row(item), count) }
