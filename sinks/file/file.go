package file

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Connector is the FILE sink.
type Connector struct{}

var formatsByExtension = map[string]string{
	".csv": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json", ".parquet": "parquet", ".avro": "avro",
}

// Resolve implements sinks.Connector.
func (Connector) Resolve(_ context.Context, def sinks.Definition, baseDir string) (sinks.Definition, []byte, error) {
	if def.Format == "" {
		def.Format = formatsByExtension[strings.ToLower(filepath.Ext(def.Address))]
	}
	if def.Envelope == "" {
		def.Envelope = "diff"
	}
	if err := checkDefinition(def); err != nil {
		return def, nil, err
	}
	r := options.Reader{Values: def.Options}
	r.Only("a FILE sink", "commit_interval", "snapshot", "if_exists")
	ifExists := r.Choice("if_exists", "", "replace", "append")
	if r.Err != nil {
		return def, nil, r.Err
	}
	if !filepath.IsAbs(def.Address) {
		def.Address = filepath.Join(baseDir, def.Address)
	}
	var err error
	if def.Address, err = filepath.Abs(def.Address); err != nil {
		return def, nil, ioError(err)
	}
	first, err := firstMark(def, ifExists)
	return def, first.encode(), err
}

func checkDefinition(def sinks.Definition) error {
	scheme, _, remote := strings.Cut(def.Address, "://")
	switch {
	case remote:
		return sqlerr.Unsupported("a FILE sink on %s://", scheme).WithHint("Give a local path.")
	case def.Address == "" || strings.HasSuffix(def.Address, "/"):
		return sqlerr.New(sqlerr.InvalidParameterValue, "a FILE sink needs the path of a file")
	case def.Format == "":
		return sqlerr.New(sqlerr.InvalidParameterValue, "the name %q does not tell the format", def.Address).
			WithHint("Add FORMAT CSV or FORMAT JSON.")
	case encoders[def.Format] == nil:
		return sqlerr.Unsupported("FORMAT %s on a FILE sink", strings.ToUpper(def.Format)).WithHint("Use CSV or JSON.")
	case def.Envelope != "diff":
		return sqlerr.Unsupported("ENVELOPE %s on a FILE sink", strings.ToUpper(def.Envelope)).WithHint("Use ENVELOPE DIFF.")
	}
	seen := map[string]bool{"_time": true, "_diff": true}
	for _, column := range def.Columns {
		if seen[column.Name] {
			return sqlerr.New(sqlerr.DuplicateColumn, "the sink would write two columns named %q", column.Name).
				WithHint("Rename one with AS. The sink adds _time and _diff itself.")
		}
		seen[column.Name] = true
	}
	return nil
}

// firstMark returns how much of what is at the destination stays.
func firstMark(def sinks.Definition, ifExists string) (mark, error) {
	info, err := os.Stat(def.Address)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return mark{}, nil
	case err != nil:
		return mark{}, ioError(err)
	case !info.Mode().IsRegular():
		return mark{}, sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", def.Address)
	case info.Size() > 0 && ifExists == "":
		return mark{}, sqlerr.New(sqlerr.DuplicateFile, "the file %q already holds data", def.Address).
			WithHint("Add WITH (if_exists = 'replace') or WITH (if_exists = 'append'), or choose another path.")
	}
	f, err := openLocked(def.Address, os.O_RDWR)
	if err != nil {
		return mark{}, err
	}
	defer f.Close()
	if info.Size() == 0 || ifExists == "replace" {
		return mark{}, nil
	}
	if err := checkAppendable(f, info.Size(), encoders[def.Format](def)); err != nil {
		return mark{}, err
	}
	return markAt(f, info.Size())
}

func checkAppendable(f *os.File, size int64, e encoder) error {
	want := e.signature()
	start, last := make([]byte, min(int64(len(want)), size)), make([]byte, 1)
	if _, err := f.ReadAt(start, 0); err != nil {
		return ioError(err)
	}
	if _, err := f.ReadAt(last, size-1); err != nil {
		return ioError(err)
	}
	refusal := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot append to %q", f.Name()).
		WithHint("Use if_exists = 'replace', or choose another path.")
	switch {
	case !bytes.Equal(start, want):
		refusal.Message += ": it does not begin with " + string(bytes.TrimSpace(want))
	case last[0] != '\n':
		refusal.Message += ": its last line is unfinished"
	default:
		return nil
	}
	return refusal
}

func ioError(err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.New(sqlerr.IOError, "%v", err)
}
