package sqllogictest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Script is one parsed file.
type Script struct {
	Path    string
	Records []Record
}

// Kind says what a record does.
type Kind uint8

// The kinds of record.
const (
	Statement Kind = iota
	Query
	Halt
	HashThreshold
)

// Sort says how a result is ordered before it is compared.
type Sort string

// The sort modes. Both sorts compare formatted values by their bytes.
const (
	NoSort    Sort = "nosort"
	RowSort   Sort = "rowsort"
	ValueSort Sort = "valuesort"
)

// Record is one paragraph of a script.
type Record struct {
	Kind Kind
	// Line is that of the record's keyword, after any conditions.
	Line int
	// SkipIf and OnlyIf name database engines, in lower case.
	SkipIf, OnlyIf []string
	SQL            string

	// Fails is set if SQL must give an error, whose message contains Message.
	Fails   bool
	Message string

	// Types has I, R or T for each column of a query.
	Types string
	Sort  Sort
	// Label, if set, is shared by queries that must have the same result.
	Label string
	// Expected has the values of the result, or the one line of their hash.
	Expected []string

	// Threshold is the number of values above which a result is written as its
	// hash, or zero for no limit.
	Threshold int
}

// appliesTo reports whether an engine that answers to names runs the record.
func (r *Record) appliesTo(names []string) bool {
	named := func(name string) bool { return slices.Contains(names, name) }
	other := func(name string) bool { return !named(name) }
	return !slices.ContainsFunc(r.SkipIf, named) && !slices.ContainsFunc(r.OnlyIf, other)
}

// Load reads and parses a script.
func Load(path string) (*Script, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, string(text))
}

// Find returns each path that is a file, and the .slt and .test files at any
// depth of each that is a directory. A directory with none is an error.
func Find(paths ...string) ([]string, error) {
	var files []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			files = append(files, path)
			continue
		}
		before := len(files)
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (strings.HasSuffix(name, ".slt") || strings.HasSuffix(name, ".test")) {
				files = append(files, filepath.Join(path, name))
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no .slt or .test file", path)
		}
	}
	return files, nil
}
