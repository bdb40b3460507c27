package cdc

import (
	"bytes"
	"errors"
	"slices"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Value is a value as PostgreSQL writes it. A snapshot and the stream must spell it alike.
type Value struct {
	Text []byte `json:"text,omitempty"`
	Null bool   `json:"null,omitempty"`
	// Absent says that the upstream left the value out: of an old row as no part of its key, or of a new one as unchanged.
	Absent bool `json:"absent,omitempty"`
}

// Row has a value for each of a source's columns. It is lent for the call that takes it.
type Row []Value

// Clone returns a copy that shares nothing with r.
func (r Row) Clone() Row {
	clone := slices.Clone(r)
	for i := range clone {
		clone[i].Text = bytes.Clone(clone[i].Text)
	}
	return clone
}

// Insert adds a row, or rejects it if a value does not fit its column.
func (t *Table) Insert(row Row) (err error) {
	t.begin()
	if misfit := t.parse(row, false); misfit != nil {
		return t.Fail(t.reject(row, misfit))
	}
	if !t.direct {
		err = t.journal.add(t.parsed, 1)
	} else if t.parsed.Full() {
		err = t.flush()
	}
	return t.Fail(err)
}

// Delete removes a row, of which it needs the key, or without a key every value.
func (t *Table) Delete(old Row) error {
	if t.direct {
		return t.refuseRetraction()
	}
	t.begin()
	if rejected, err := t.withdraw(old); rejected || err != nil {
		return t.Fail(err)
	}
	if t.parse(old, len(t.Definition.Key) > 0) != nil {
		return t.explain(sources.ErrNoSuchRow)
	}
	return t.Fail(t.journal.add(t.parsed, -1))
}

// Update replaces a row, given as for Delete. It fills in the values that are absent from the new one.
func (t *Table) Update(old, row Row) error {
	if t.direct {
		return t.refuseRetraction()
	}
	var current Row
	for i := range row {
		// Only long values are left out, so an old NULL is a placeholder.
		if row[i].Absent && !old[i].Null {
			row[i] = old[i]
		}
		if !row[i].Absent {
			continue
		}
		if current == nil {
			var err error
			if current, err = t.current(old); err != nil {
				return t.explain(err)
			}
		}
		row[i] = current[i]
	}
	if err := t.Delete(old); err != nil {
		return err
	}
	return t.Insert(row)
}

// Clear removes every row.
func (t *Table) Clear() error {
	if t.direct {
		return t.refuseRetraction()
	}
	t.begin()
	t.journal.clear()
	return t.Fail(t.withdrawAll())
}

func (t *Table) refuseRetraction() error {
	if t.Settings.Unstored {
		return t.Fail(sources.ErrRetraction)
	}
	return t.Reload(errors.New("the stream changed a table before reaching its snapshot"))
}

// current returns the row that has the key of old, whether or not it was rejected.
func (t *Table) current(old Row) (Row, error) {
	if r, err := t.rejections.find(t.Host, t.identify(old)); err != nil || r != nil {
		return r.row(), err
	}
	if t.parse(old, true) != nil {
		return nil, sources.ErrNoSuchRow
	}
	found, err := t.journal.current(t.parsed)
	if err != nil {
		return nil, err
	}
	row := make(Row, len(old))
	for i := range row {
		if row[i].Null = found.Columns[i].IsNull(0); !row[i].Null {
			row[i].Text = types.FormatText(nil, &found.Columns[i], 0, t.Definition.Zone)
		}
	}
	return row, nil
}

// explain has a snapshot mend rows that are not what the upstream takes them for.
func (t *Table) explain(err error) error {
	if errors.Is(err, sources.ErrNoSuchRow) {
		return t.Reload(err)
	}
	return t.Fail(err)
}

// parse adds a row to t.parsed, or with keyOnly its key and NULLs.
func (t *Table) parse(row Row, keyOnly bool) *sqlerr.Error {
	if !t.direct {
		t.parsed.Reset()
	}
	for i, column := range t.Definition.Columns {
		var err error
		switch vector := &t.parsed.Columns[i]; {
		case keyOnly && !slices.Contains(t.Definition.Key, i), row[i].Null && !column.NotNull:
			vector.AppendNull()
		case row[i].Null:
			err = sqlerr.New(sqlerr.NotNullViolation, "the value is NULL, but the column is NOT NULL")
		default:
			if err = types.CheckEncoding(row[i].Text); err == nil {
				err = vector.AppendText(row[i].Text, t.Definition.Zone)
			}
		}
		if err != nil {
			t.parsed.Truncate(t.parsed.Len())
			cause := sqlerr.From(err)
			return sqlerr.New(cause.Code, "column %q: %s", column.Name, cause.Message)
		}
	}
	t.parsed.Diffs = append(t.parsed.Diffs, 1)
	return nil
}
