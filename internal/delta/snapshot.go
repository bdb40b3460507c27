package delta

import (
	"context"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Snapshot is a table as of one version.
type Snapshot struct {
	table *Table
	// Version is -1 for a table that does not exist yet.
	Version  int64
	Anchor   Anchor
	Protocol Protocol
	Metadata Metadata
	// Files are by the name of their object.
	Files        map[string]*Add
	Transactions map[string]*Transaction
	// Checkpointed is the version of the last checkpoint that is known, or -1.
	Checkpointed int64
	// Tombstones are the files that were removed, by name and deletion vector.
	// Like the files' statistics, they are kept only ForWriting.
	Tombstones map[[2]string]*Remove
}

// Purpose says how much of the log a snapshot keeps.
type Purpose bool

// The purposes of a snapshot.
const (
	ForReading Purpose = false
	ForWriting Purpose = true
)

// Empty returns the snapshot before a table's first commit.
func (t *Table) Empty(purpose Purpose) *Snapshot {
	s := &Snapshot{table: t, Version: -1, Checkpointed: -1, Files: map[string]*Add{}, Transactions: map[string]*Transaction{}}
	if purpose == ForWriting {
		s.Tombstones = map[[2]string]*Remove{}
	}
	return s
}

// Snapshot replays the log up to a version, which may be Latest.
func (t *Table) Snapshot(ctx context.Context, version int64, purpose Purpose) (*Snapshot, error) {
	segment, err := t.findSegment(ctx, version)
	if err != nil {
		return nil, err
	}
	s := t.Empty(purpose)
	if segment.checkpointed >= 0 {
		if err := s.loadCheckpoint(ctx, segment); err != nil {
			return nil, err
		}
	}
	first := s.Anchor
	for s.Version < segment.version {
		commit, err := t.ReadCommit(ctx, s.Version+1)
		if err == nil {
			err = s.Apply(commit)
		}
		if err != nil {
			return nil, err
		}
		if first.Name == "" {
			first = s.Anchor
		}
	}
	// Files of two tables must not be taken for one log.
	if holds, err := t.Holds(ctx, first); err != nil {
		return nil, err
	} else if !holds {
		return nil, sqlerr.New(sqlerr.IOError, "the log of %s was replaced or cleaned while it was being read", t.Location)
	}
	if s.Protocol.Reader == 0 || s.Metadata.SchemaString == "" {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the log of %s has no protocol or no schema", t.Location)
	}
	return s, s.Protocol.checkReadable()
}

// Apply moves s on by the next commit. After an error, s is of no use.
func (s *Snapshot) Apply(commit *Commit) error {
	// The actions of a commit are in no order, and a file may go and come with another deletion vector.
	for _, removals := range []bool{true, false} {
		for _, action := range commit.Actions {
			if removals != (action.Remove != nil) {
				continue
			}
			if err := s.take(action); err != nil {
				return err
			}
		}
	}
	s.Version, s.Anchor = commit.Version, commit.Anchor
	return nil
}

func (s *Snapshot) take(action Action) error {
	if action.Protocol != nil {
		s.Protocol = *action.Protocol
	}
	if action.Metadata != nil {
		s.Metadata = *action.Metadata
	}
	if action.Transaction != nil {
		s.Transactions[action.Transaction.Application] = action.Transaction
	}
	if remove := action.Remove; remove != nil {
		name, err := s.table.Name(remove.Path)
		if err != nil {
			return err
		}
		if add := s.Files[name]; add != nil && remove.Removes(add) {
			delete(s.Files, name)
		}
		if s.Tombstones != nil {
			s.Tombstones[[2]string{name, remove.DeletionVector.ID()}] = remove
		}
	}
	if add := action.Add; add != nil {
		name, err := s.table.Name(add.Path)
		if err != nil {
			return err
		}
		if s.Files[name] = add; s.Tombstones == nil {
			add.Stats, add.Tags = "", nil
		}
		delete(s.Tombstones, [2]string{name, add.DeletionVector.ID()})
	}
	return nil
}
