package cdc

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// identity is the hash of a row's key as the upstream spells it, or without a key of all its values.
type identity [16]byte

// rejected is an upstream row that does not fit. It is stored under rejectedPrefix and its identity until
// the row changes, both to withdraw it then and because an update may not repeat all its values.
type rejected struct {
	Location string `json:"location"`
	Reason   string `json:"reason"`
	Record   string `json:"record"`
	SeenAt   int64  `json:"seen_at"`
	Values   Row    `json:"values"`
	Copies   int64  `json:"copies"`
}

const rejectedPrefix = "r"

func (id identity) key() []byte { return append([]byte(rejectedPrefix), id[:]...) }

func (r *rejected) listing() sources.Rejection {
	return sources.Rejection{Location: r.Location, Reason: r.Reason, Record: r.Record, SeenAt: r.SeenAt}
}

func (r *rejected) row() Row {
	if r == nil {
		return nil
	}
	return r.Values
}

// rejections knows which of a table's rows are rejected.
type rejections struct {
	present map[identity]bool
	// edited has those whose stored form is out of date.
	edited map[identity]*rejected
}

func (all *rejections) load(host sources.Host) error {
	all.present = map[identity]bool{}
	return host.Scan([]byte(rejectedPrefix), func(key, _ []byte) error {
		all.present[identity(key[len(rejectedPrefix):])] = true
		return nil
	})
}

// find returns nil for a row that is not rejected.
func (all *rejections) find(host sources.Host, id identity) (*rejected, error) {
	if r := all.edited[id]; r != nil || !all.present[id] {
		return r, nil
	}
	stored, err := host.Get(id.key())
	if err != nil {
		return nil, err
	}
	r := &rejected{}
	return r, json.Unmarshal(stored, r)
}

// count adds to the copies of a rejected row.
func (all *rejections) count(change sources.Change, id identity, r *rejected, diff int64) error {
	change.Reject(r.listing(), diff)
	if r.Copies += diff; r.Copies == 0 {
		delete(all.present, id)
		delete(all.edited, id)
		change.Delete(id.key())
		return nil
	}
	if all.present == nil {
		all.present = map[identity]bool{}
	}
	if all.edited == nil {
		all.edited = map[identity]*rejected{}
	}
	all.present[id], all.edited[id] = true, r
	encoded, err := json.Marshal(r)
	change.Put(id.key(), encoded)
	return err
}

func (t *Table) identify(row Row) identity {
	var spelled []byte
	for i, value := range row {
		switch key := t.Definition.Key; {
		case len(key) > 0 && !slices.Contains(key, i):
		case value.Null:
			spelled = append(spelled, 0)
		default:
			spelled = append(binary.AppendUvarint(spelled, uint64(len(value.Text))+1), value.Text...)
		}
	}
	return xxh3.Hash128(spelled).Bytes()
}

func (t *Table) reject(row Row, misfit *sqlerr.Error) error {
	location := t.Definition.Options["table"]
	if len(t.Definition.Key) > 0 {
		var key []string
		for _, i := range t.Definition.Key {
			key = append(key, t.Definition.Columns[i].Name+"="+string(row[i].Text))
		}
		location = printable(location + " (" + strings.Join(key, ", ") + ")")
	}
	if t.Settings.OnError != sources.Quarantine {
		return sqlerr.New(misfit.Code, "%s: %s", location, misfit.Message).
			WithHint("Correct the row and RESYNC the source, or SET (on_error = 'quarantine') and RESUME it.")
	}
	r := &rejected{Location: location, Reason: printable(misfit.Message), Record: t.describe(row), SeenAt: time.Now().UnixMicro()}
	if t.Settings.Unstored {
		t.change.Reject(r.listing(), 1)
		return nil
	}
	id := t.identify(row)
	twin, err := t.rejections.find(t.Host, id)
	if err != nil {
		return err
	}
	if r.Values = row.Clone(); twin != nil {
		r = twin
	}
	return t.rejections.count(t.change, id, r, 1)
}

// withdraw takes back the rejection of a row, and reports whether there was one.
func (t *Table) withdraw(old Row) (bool, error) {
	if len(t.rejections.present) == 0 {
		return false, nil
	}
	id := t.identify(old)
	r, err := t.rejections.find(t.Host, id)
	if r == nil || err != nil {
		return false, err
	}
	return true, t.rejections.count(t.change, id, r, -1)
}

func (t *Table) withdrawAll() error {
	for id := range t.rejections.present {
		r, err := t.rejections.find(t.Host, id)
		if err == nil {
			err = t.rejections.count(t.change, id, r, -r.Copies)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// describe returns a row as a JSON object of strings.
func (t *Table) describe(row Row) string {
	members := map[string]any{}
	for i, column := range t.Definition.Columns {
		if members[column.Name] = nil; !row[i].Null {
			members[column.Name] = string(row[i].Text)
		}
	}
	encoded, _ := json.Marshal(members) // Strings always can be.
	return string(encoded)
}

func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
