package delta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const logDirectory = "_delta_log/"

func versionPrefix(version int64) string { return fmt.Sprintf("%s%020d", logDirectory, version) }

// CommitName returns the object that holds the commit of a version.
func CommitName(version int64) string { return versionPrefix(version) + ".json" }

// Commit is the actions that made one version.
type Commit struct {
	Version int64
	Actions []Action
	Anchor  Anchor
}

// Anchor identifies the file of the log that a version was read from. While it
// is unchanged, the next commit in the log follows from that version. It goes
// when the log is cleaned, and goes or changes when the table is replaced.
type Anchor struct {
	Name string `json:"name"`
	Tag  string `json:"tag"`
}

func anchorOf(name string, info objects.Info) Anchor {
	if info.Tag != "" {
		return Anchor{name, info.Tag}
	}
	return Anchor{name, fmt.Sprintf("%d@%d", info.Size, info.Modified.UnixNano())}
}

// Holds reports whether an anchor's file is as it was.
func (t *Table) Holds(ctx context.Context, anchor Anchor) (bool, error) {
	if anchor.Name == "" {
		return false, nil
	}
	info, err := t.Store.Stat(ctx, anchor.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && anchorOf(anchor.Name, info) == anchor, storeError(err)
}

// LastAfter returns the last of the commits that follow a version without a gap, or that version.
func (t *Table) LastAfter(ctx context.Context, version int64) (int64, error) {
	for ; ; version++ {
		if _, err := t.Store.Stat(ctx, CommitName(version+1)); errors.Is(err, fs.ErrNotExist) {
			return version, nil
		} else if err != nil {
			return 0, storeError(err)
		}
	}
}

// ReadCommit fails with fs.ErrNotExist if the log does not have the version.
func (t *Table) ReadCommit(ctx context.Context, version int64) (*Commit, error) {
	commit := &Commit{Version: version}
	var err error
	commit.Anchor, err = t.readLines(ctx, CommitName(version), func(action Action) error {
		commit.Actions = append(commit.Actions, action)
		return nil
	})
	return commit, err
}

func (t *Table) readLines(ctx context.Context, name string, visit func(Action) error) (Anchor, error) {
	object, err := t.open(ctx, name)
	if err != nil {
		return Anchor{}, err
	}
	defer object.Close()
	switch err = decodeActions(io.NewSectionReader(object, 0, object.Info().Size), visit); {
	case object.Info().Size == 0 || errors.Is(err, io.ErrUnexpectedEOF):
		// Writers commit atomically, but a table may be in the middle of being copied.
		err = sqlerr.New(sqlerr.IOError, "the log file %s is cut short", t.Address(name))
	case errors.As(err, new(*fs.PathError)):
		err = storeError(err)
	case err != nil && !errors.As(err, new(*sqlerr.Error)):
		err = t.damaged(name, err)
	}
	return anchorOf(name, object.Info()), err
}

func (t *Table) damaged(name string, cause error) error {
	return sqlerr.New(sqlerr.DataCorrupted, "%s is damaged: %v", t.Address(name), cause)
}

// WriteCommit makes a version, and returns nil if another writer has made it.
// After an error, the version may have been made all the same.
func (t *Table) WriteCommit(ctx context.Context, version int64, actions []Action) (*Commit, error) {
	name := CommitName(version)
	lines, err := encodeActions(actions)
	if err != nil {
		return nil, err
	}
	err = t.Store.PutIfAbsent(ctx, name, bytes.NewReader(lines), int64(len(lines)))
	if errors.Is(err, fs.ErrExist) {
		// A request that is sent again finds its own object.
		var found []byte
		if found, err = objects.Read(ctx, t.Store, name); err == nil && !bytes.Equal(found, lines) {
			return nil, nil
		}
	}
	if err != nil {
		return nil, storeError(err)
	}
	info, err := t.Store.Stat(ctx, name)
	return &Commit{Version: version, Actions: actions, Anchor: anchorOf(name, info)}, storeError(err)
}
