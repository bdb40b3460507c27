package format

// recordsHaveSpareField reports whether the first records all end in a delimiter that
// the header lacks, as some banks' do. One alone may have a stray delimiter anywhere.
func (r *reader) recordsHaveSpareField() bool {
	const enough = 16
	t := &r.at.Table
	d := newDialect(&r.spec.Options, t.Delimiter, t.Padded)
	var record record
	spare := 0
	for data := r.data; spare < enough; {
		record.reset()
		n := d.split(&record, data, false)
		last := n == 0
		if last && r.ended {
			r.at.Provisional = true
			record.reset()
			n = d.split(&record, data, true)
		}
		switch data = data[n:]; {
		case n == 0 || record.isSpace():
		case t.endsInSpare(record.cells):
			spare++
		default:
			return false
		}
		if last {
			break
		}
	}
	return spare > 1
}

func (t *table) endsInSpare(cells []cell) bool {
	return len(cells) == t.Most+1 && len(cells[t.Most].text) == 0
}

func (r *reader) dropSpareField() {
	if t := &r.at.Table; t.Spare && t.endsInSpare(r.record.cells) {
		r.record.cells = r.record.cells[:t.Most]
	}
}
