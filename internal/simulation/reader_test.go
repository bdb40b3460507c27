package simulation

import "fmt"

// reader is a transaction that stays open while its writer goes on, and must keep seeing what the writer had at its start.
type reader struct {
	*session
	sees holdings
	// fetched is what its cursor has given so far.
	fetched []string
	// stepsLeft counts the writer's.
	stepsLeft int
}

func (w *writer) keepReading(s *session) {
	if w.reader != nil {
		if w.reader.stepsLeft--; w.reader.stepsLeft == 0 {
			w.finishReading()
		}
		return
	}
	if w.random.IntN(4) != 0 {
		return
	}
	r := &reader{session: s.connect(), sees: w.has, stepsLeft: 1 + w.random.IntN(6)}
	var ok bool
	if r.fetched, ok = r.read("BEGIN; DECLARE c CURSOR FOR " + w.itemsQuery() + "; FETCH 3 c"); ok {
		w.reader = r
	} else {
		r.close()
	}
}

func (w *writer) finishReading() {
	r := w.reader
	if w.reader = nil; r == nil {
		return
	}
	defer r.close()
	rest, ok := r.read("FETCH ALL c")
	if !ok {
		return
	}
	if wrong := difference(append(r.fetched, rest...), r.sees.itemRows(nil)); wrong != "" {
		r.fail(fmt.Errorf("a cursor over %s gave %s", w.owned(), wrong))
	}
	if r.expect(w.query(), r.sees.rows()); !r.hasFailed() {
		r.checkView(totals, "")
		r.counts.add(readersChecked, 1)
	}
}

// hasFailed reports whether an error has ended the transaction.
func (r *reader) hasFailed() bool {
	_, err := r.try("SELECT")
	return err != nil
}
