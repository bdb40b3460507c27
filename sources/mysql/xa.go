package mysql

import (
	"errors"
	"strings"
)

// An XA transaction is logged as two: its rows when it is prepared, and later its outcome.

var errUnknownXA = errors.New("an XA transaction that was prepared before the snapshot has committed")

// cutXA takes apart a statement such as XA COMMIT X'61',X'62',1, as the server writes them.
func cutXA(sql string) (verb, xid string, isXA bool) {
	rest, isXA := strings.CutPrefix(sql, "XA ")
	verb, xid, _ = strings.Cut(rest, " ")
	return verb, xid, isXA
}

func (d *decoder) xa(verb, xid string) error {
	switch verb {
	case "START":
		d.open, d.xid = true, xid
		for _, t := range d.wanting {
			if t.Prepared == nil {
				t.Prepared = map[string][]edit{}
			}
			t.Prepared[xid] = nil
		}
	case "COMMIT", "ROLLBACK":
		return d.decide(xid, verb == "COMMIT")
	}
	return nil
}

// decide ends the transaction that has an XA transaction's outcome.
func (d *decoder) decide(xid string, commit bool) error {
	for _, t := range d.wanting {
		edits, seen := t.Prepared[xid]
		if delete(t.Prepared, xid); !commit {
			continue
		}
		if !seen && !t.Locked {
			return t.Reload(errUnknownXA)
		}
		for _, e := range edits {
			if err := t.apply(e); err != nil {
				return err
			}
		}
	}
	return d.end()
}
