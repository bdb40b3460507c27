package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/freshet-db/freshet/engine"
)

// initMark is a file, in the data directory of this name, that exists while
// --init runs. It is touched only while an open engine holds the directory's lock.
type initMark string

func (m initMark) path() string { return filepath.Join(string(m), "INIT.unfinished") }

func (m initMark) set() error {
	if err := os.WriteFile(m.path(), nil, 0o600); err != nil {
		return err
	}
	return m.sync()
}

func (m initMark) clear() error {
	if err := os.Remove(m.path()); err != nil {
		return err
	}
	return m.sync()
}

func (m initMark) sync() error {
	dir, err := os.Open(string(m))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// check refuses a database that holds part of a script. It drops nothing, since
// freshet run may have written there since.
func (m initMark) check(e *engine.Engine) error {
	if _, err := os.Stat(m.path()); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	drops, err := dropStatements(e)
	switch {
	case err != nil:
		return err
	case len(drops) == 0:
		return m.clear()
	}
	return fmt.Errorf("an earlier --init was cut short, so the database may hold only part of its script: "+
		"remove the directory %s to run the script again, or only the file %s to keep the database as it is", string(m), m.path())
}

// openWhole opens a database, unless --init left it half made.
func openWhole(options engine.Options) (*engine.Engine, error) {
	e, err := engine.Open(options)
	if err != nil {
		return nil, err
	}
	if err := initMark(options.DataDir).check(e); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}
