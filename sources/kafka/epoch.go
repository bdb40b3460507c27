package kafka

import (
	"bytes"
	"errors"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// An epoch is committed early once it has epochBytes, or as much in edits.
const (
	epochBytes = 32 << 20
	editBytes  = 256
)

// mostCopies bounds a _diff, since each copy is an edit.
const mostCopies = 1 << 20

// epoch gathers chunks into one change.
type epoch struct {
	*source
	change sources.Change
	// editor is nil if messages only add rows.
	editor  *sources.Editor
	began   time.Time
	bytes   int
	current *batch.Batch
	// partitions is how many the topic has.
	partitions int
	// history is nil unless Debezium's events have no key.
	history *history
}

func (e *epoch) open() {
	if e.change == nil {
		e.change, e.began, e.bytes = e.host.Begin(), time.Now(), 0
	}
}

func (e *epoch) abort() {
	if e.change != nil {
		e.change.Abort()
	}
	if e.editor != nil {
		e.editor.Close()
	}
}

func (e *epoch) due() bool {
	most := e.def.Memory.Buffer(epochBytes)
	return time.Since(e.began) >= e.settings.CommitInterval || e.bytes > most || e.editor != nil && e.editor.Len() > most/editBytes
}

func (e *epoch) commit(p position) error {
	e.open()
	if e.editor != nil {
		if err := e.editor.Flush(e.change); err != nil {
			return err
		}
	}
	if e.history != nil {
		if err := e.history.putIn(e.change); err != nil {
			return err
		}
	}
	if err := p.putIn(e.change); err != nil {
		return err
	}
	change := e.change
	e.change = nil
	return change.Commit()
}

func (e *epoch) reject(r sources.Rejection) error {
	if e.settings.OnError == sources.Stop {
		return sqlerr.New(sqlerr.DataException, "%s: %s", r.Location, r.Reason).
			WithHint("To set such messages aside and go on, run ALTER SOURCE … SET (on_error = 'quarantine').")
	}
	e.change.Reject(r, 1)
	return nil
}

func (e *epoch) add(c *chunk) error {
	e.open()
	e.bytes += c.bytes
	sources.TimingOf(e.change).Read(int(c.partition), c.rows)
	for _, r := range c.rejections {
		if err := e.reject(r); err != nil {
			return err
		}
	}
	if e.editor == nil {
		return e.change.Rows(c.rows)
	}
	if e.def.Envelope == format.Debezium {
		return e.addEvents(c)
	}
	for row, diff := range c.rows.Diffs {
		var problem string
		var err error
		switch judged := len(c.origins) > 0; {
		case diff < 0 && e.settings.Unstored:
			// There are no rows to look it up in, and unread columns could make it match another.
			return sources.ErrRetraction
		case judged && len(e.def.Key) > 0:
			problem, err = e.editKeyed(c.rows, row)
		case judged:
			problem, err = e.editCopies(c.rows, row)
		case diff < 0:
			err = e.editor.Delete(c.rows, row)
		default:
			e.editor.Put(c.rows, row)
		}
		if problem != "" {
			err = e.reject(e.rejection(c.partition, c.origins[row].offset, problem, c.origins[row].record))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const notThere = "the message retracts a row that the source does not have"

// lookUp makes e.current the row that has the key of another, if there is one.
func (e *epoch) lookUp(rows *batch.Batch, row int) (found bool, _ error) {
	if e.current == nil {
		e.current = batch.New(rows.Types())
	}
	e.current.Reset()
	return e.editor.Current(e.current, rows, row)
}

// editKeyed inserts a row whose key is free, or retracts the very row that has it.
func (e *epoch) editKeyed(rows *batch.Batch, row int) (problem string, _ error) {
	found, err := e.lookUp(rows, row)
	switch diff, data := rows.Diffs[row], len(e.def.Columns); {
	case err != nil:
		return "", err
	case diff == 1 && !found:
		e.editor.Put(rows, row)
		return "", nil
	case diff > 0:
		return "another row has the same PRIMARY KEY", nil
	case diff < -1 || !found || !bytes.Equal(batch.PackRow(nil, e.current.Columns[:data], 0), batch.PackRow(nil, rows.Columns[:data], row)):
		return notThere, nil
	}
	return "", e.editor.Delete(rows, row)
}

// editCopies applies all of a row's diff, or none of it.
func (e *epoch) editCopies(rows *batch.Batch, row int) (problem string, _ error) {
	added := rows.Diffs[row]
	if max(added, -added) > mostCopies {
		return "_diff is beyond the limit of 1048576 copies of a row", nil
	}
	for deleted := range -added {
		if err := e.editor.Delete(rows, row); errors.Is(err, sources.ErrNoSuchRow) {
			problem, added = notThere, deleted
			break
		} else if err != nil {
			return "", err
		}
	}
	for range added {
		e.editor.Put(rows, row)
	}
	return problem, nil
}

// edits reports whether messages can change or remove rows.
func (c *config) edits() bool { return len(c.def.Key) > 0 || c.judgesRows() || c.lacksEventKey() }
