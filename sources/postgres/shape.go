package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// shape is the facts about a table on which its rows depend, and whose changes are not in
// the stream. It is stored with the position, so changes are noticed after any absence.
type shape struct {
	// System tells a server, and a history of it, from all others.
	System string `json:"system"`
	// Marks may be added to, but the loss or change of one takes a snapshot. Their names are for messages.
	Marks map[string]string `json:"marks"`
	// Root is the table's object id.
	Root uint32 `json:"root"`
	// Parts has the file of each, by its object id, or 0 for one that is partitioned.
	Parts map[uint32]uint32 `json:"parts"`
	// Versions are those of the columns in use.
	Versions []string `json:"versions"`

	// least has the places of the columns in use, before which they never were.
	least []int
}

// shape takes the source's key as positions in columns.
func (r *relation) shape(system string, columns []attribute, key []int) *shape {
	s := &shape{System: system, Root: r.Parts[0].OID, Marks: map[string]string{"the table itself": fmt.Sprint(r.Parts[0].OID)}, Parts: map[uint32]uint32{}}
	if r.Publication != nil {
		s.Marks["the publication"] = r.Publication.Version
	}
	for _, p := range r.Parts {
		s.Parts[p.OID] = p.File
		if p.Joined != "" {
			s.Marks[fmt.Sprint("partition ", p.OID)] = p.Joined
		}
		if p.Listing != "" {
			s.Marks[fmt.Sprint("the publication's entry for table ", p.OID)] = p.Listing
		}
		if p.Joined != "" && r.Publication != nil && r.Publication.ViaRoot {
			// Such a publication does not tell of a partition's TRUNCATE.
			s.Marks[fmt.Sprint("the file of partition ", p.OID)] = fmt.Sprint(p.File)
		}
	}
	for _, a := range columns {
		s.Marks["column "+a.Name], s.Versions = fmt.Sprint(a.Number, a.Type, a.Modifier), append(s.Versions, a.Version)
		for id, label := range r.labelsOf(a.Type) {
			s.Marks["enum label "+id] = label
		}
	}
	var keyNames []string
	for _, i := range key {
		keyNames = append(keyNames, columns[i].Name)
	}
	// While a key is dropped, rows may share its values.
	for _, unique := range r.Keys {
		if cdc.Within(unique.Columns, keyNames) {
			s.Marks[fmt.Sprintf("key %d (%s)", unique.OID, strings.Join(unique.Columns, ", "))] = "unique"
		}
	}
	s.least = r.places(columns, false)
	return s
}

// drift returns why rows that were read under s may not be those of a later shape, or nil.
func (s *shape) drift(ctx context.Context, c *conn, r *relation, later *shape) (cause, err error) {
	changed := func(what string) error {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has changed, for the upstream table %s", what, r.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Marks)) {
		if later.Marks[name] != s.Marks[name] {
			return changed(name), nil
		}
	}
	for _, p := range r.Parts {
		switch file, known := s.Parts[p.OID]; {
		case known && file != p.File && !slices.Equal(s.Versions, later.Versions):
			// ALTER COLUMN … USING can rewrite the values and keep the type.
			return changed("a column"), nil
		case !known && !p.Born:
			if p.Kind == partitioned {
				return changed("the set of partitions"), nil
			}
			// An attached table brings its rows along.
			size, err := c.row(ctx, fmt.Sprintf("SELECT pg_relation_size(%d)", p.OID))
			if err != nil || size[0] != "0" {
				return changed("the set of partitions"), err
			}
		}
	}
	return nil, nil
}

func (s *shape) equal(other *shape) bool {
	return maps.Equal(s.Marks, other.Marks) && maps.Equal(s.Parts, other.Parts)
}

func (s *shape) isPartitioned() bool { return s.Parts[s.Root] == 0 }
