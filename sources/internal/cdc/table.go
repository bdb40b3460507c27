package cdc

import (
	"encoding/json"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Table is one source of a Group. Its errors are those of Fail and Reload.
type Table struct {
	*member
	// Stored is the committed position, or empty if there is none.
	Stored string
	// Start is where the table was when the stream began. The connector sets it from
	// Stored, unless Load does, and applies no transaction from before it.
	Start Position
	// Notes returns what the connector wants stored with the position, as JSON.
	Notes func() any

	notes json.RawMessage
	// loaded says that a snapshot was ever committed.
	loaded bool
	// change is nil until there is something to commit.
	change sources.Change
	// direct says that rows go straight to the change, since no edit can follow them.
	direct bool
	// parsed has the rows that are on their way there, or else the one in hand.
	parsed     *batch.Batch
	journal    *journal
	rejections rejections
}

// state is stored under stateKey.
type state struct {
	Version  int             `json:"version"`
	Position string          `json:"position,omitempty"`
	Notes    json.RawMessage `json:"notes,omitempty"`
}

const stateVersion = 1

var stateKey = []byte("s")

func openTable(m *member) (*Table, error) {
	t := &Table{member: m, direct: m.Settings.Unstored, parsed: batch.New(types.ColumnTypes(m.Definition.Columns)), journal: newJournal(m.Definition, m.Host)}
	stored, err := m.Host.Get(stateKey)
	if err != nil || stored == nil {
		return t, err
	}
	var s state
	if err := json.Unmarshal(stored, &s); err != nil || s.Version != stateVersion {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the stored state of source %q is not of version %d", m.Definition.Name, stateVersion).
			WithHint("Use the version of Freshet that wrote it, or a later one.")
	}
	if t.loaded, t.Stored, t.notes = true, s.Position, s.Notes; m.Resting {
		return t, nil
	}
	return t, t.rejections.load(m.Host)
}

// NeedsSnapshot reports whether the table cannot go on from a stored position.
func (t *Table) NeedsSnapshot() bool { return t.Stored == "" || t.stale != nil }

// ReadNotes decodes what Notes last gave, if anything.
func (t *Table) ReadNotes(into any) error {
	if t.notes == nil {
		return nil
	}
	return t.Fail(json.Unmarshal(t.notes, into))
}

func (t *Table) begin() sources.Change {
	if t.change == nil {
		t.change = t.Host.Begin()
	}
	return t.change
}

func (t *Table) beginSnapshot() error {
	t.begin()
	switch {
	case !t.loaded:
		t.direct = true
		return nil
	case t.Settings.Unstored:
		refusal := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the source needs a fresh snapshot, but with keep = 'none' it has no rows to compare one with").
			WithHint("Create the source and its views again.")
		if t.stale != nil {
			return refusal.WithDetail("The cause: %v.", t.stale)
		}
		return refusal
	}
	return t.Clear()
}

// flush adds all edits to the change, which is then to be committed before there are more.
func (t *Table) flush() error {
	if !t.direct {
		return t.explain(t.journal.flush(t.begin()))
	}
	defer t.parsed.Reset()
	return t.begin().Rows(t.parsed)
}

func (t *Table) save(position string) (err error) {
	if err := t.flush(); err != nil {
		return err
	}
	s := state{Version: stateVersion, Position: position}
	if t.Notes != nil {
		if s.Notes, err = json.Marshal(t.Notes()); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(s)
	t.change.Put(stateKey, encoded)
	t.change.SetPosition(position)
	return err
}

func (t *Table) committed(position string) {
	t.Stored, t.stale, t.loaded, t.change, t.direct, t.rejections.edited = position, nil, true, nil, t.Settings.Unstored, nil
}

func (t *Table) close() {
	t.journal.editor.Close()
	if t.journal.reset(); t.change != nil {
		t.change.Abort()
	}
}
