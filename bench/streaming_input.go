package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// stream is a table that both sides read from a directory of files, which are in order of time.
type stream struct {
	name string
	// columns are in SQL that both sides take, but for the type text.
	columns []string
	// format is "csv", without a header, or "json".
	format string
	files  int
	// rows generates one of the files.
	rows func(file int) (*batch.Batch, error)
	// fixed marks a small table that is there before the streams begin, and never changes.
	fixed bool
	// dir is set by generate.
	dir string
}

func (t *stream) fileName(file int) string { return fmt.Sprintf("%04d.%s", file, t.format) }

// generate writes the files, unless they are cached. The cache goes by the contents of the last.
func (t *stream) generate() error {
	last, err := t.encode(t.files - 1)
	if err != nil {
		return err
	}
	inputs, err := cacheDir("inputs")
	if err != nil {
		return err
	}
	t.dir = filepath.Join(inputs, fmt.Sprintf("%s-%d-%016x", t.name, t.files, xxh3.Hash(last)))
	if _, err := os.Stat(t.dir); err == nil {
		return nil
	}
	draft, err := os.MkdirTemp(inputs, "draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	for file := range t.files {
		contents, err := t.encode(file)
		if err == nil {
			err = os.WriteFile(filepath.Join(draft, t.fileName(file)), contents, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return os.Rename(draft, t.dir)
}

// warm reads the files, so that both sides find them in the page cache.
func (t *stream) warm() error {
	for file := range t.files {
		input, err := os.Open(filepath.Join(t.dir, t.fileName(file)))
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, input)
		if err := errors.Join(err, input.Close()); err != nil {
			return err
		}
	}
	return nil
}

// encode relies on values that need neither quotes nor escapes.
func (t *stream) encode(file int) (contents []byte, err error) {
	rows, err := t.rows(file)
	if err != nil {
		return nil, err
	}
	// around has what comes before each value, and after the last.
	around := make([]string, len(t.columns)+1)
	for i, column := range t.columns {
		if i > 0 {
			around[i] += ","
		}
		if name, kind, _ := strings.Cut(column, " "); t.format == "json" {
			if around[i] += `"` + name + `":`; kind != "bigint" {
				around[i], around[i+1] = around[i]+`"`, `"`
			}
		}
	}
	if t.format == "json" {
		around[0], around[len(t.columns)] = "{"+around[0], around[len(t.columns)]+"}"
	}
	for row := range rows.Len() {
		for i := range rows.Columns {
			contents = types.FormatText(append(contents, around[i]...), &rows.Columns[i], row, time.UTC)
		}
		contents = append(append(contents, around[len(t.columns)]...), '\n')
	}
	return contents, nil
}
