package files

import (
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/parquet"
	"github.com/freshet-db/freshet/internal/xlsx"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// decoder is a format.Decoder, or its like for another format.
type decoder interface {
	Next(*format.Piece) (bool, error)
	Position() format.Position
	Unfinished() bool
	Close()
}

// fileFormat is a FORMAT.
type fileFormat struct {
	extensions []string
	options    []string
	envelopes  []string
	// whole says that a file can be read only when it is complete, and never grows.
	whole  bool
	decode func(spec *format.Spec, c contents, from format.Position, final bool) decoder
	// data is the kind of the one column, for a format that has no fields.
	data types.Kind
	// columns is set for a format whose files describe themselves.
	columns func(input io.ReaderAt, size int64) ([]types.Column, error)
	// convert is set for a format that is read as the CSV that it writes.
	convert func(dst io.Writer, input io.ReaderAt, size int64, options xlsx.Options) error
}

func decodeText(spec *format.Spec, c contents, from format.Position, final bool) decoder {
	return format.NewDecoder(spec, c.ReaderAt, c.size, from, final)
}

func optionsOf(name string) []string {
	names, _ := format.OptionNames(name)
	return names
}

var formats = map[string]*fileFormat{
	format.CSV: {extensions: []string{".csv", ".tsv"}, options: optionsOf(format.CSV), envelopes: []string{format.Diff}, decode: decodeText},
	format.JSON: {
		extensions: []string{".json", ".jsonl", ".ndjson"}, options: optionsOf(format.JSON),
		envelopes: []string{format.Diff, format.Debezium}, decode: decodeText,
	},
	format.Text: {extensions: []string{".txt", ".log", ".md"}, options: optionsOf(format.Text), decode: decodeText, data: types.Text},
	"parquet": {
		extensions: []string{".parquet", ".parq", ".pq"}, envelopes: []string{format.Diff}, whole: true, columns: parquet.Columns,
		decode: func(spec *format.Spec, c contents, from format.Position, _ bool) decoder {
			return parquet.NewDecoder(spec, c.ReaderAt, c.size, from)
		},
	},
	"xlsx": {
		extensions: []string{".xlsx", ".xlsm"}, envelopes: []string{format.Diff}, whole: true, convert: xlsx.ToCSV, decode: decodeText,
		options: []string{"sheet", "header", "skip_rows", "null", "date_format", "time_unit", "decimal", "leading_zeros", "totals"},
	},
	format.Bytes: {decode: decodeText, data: types.Bytea},
}

func formatNames() string {
	return strings.ToUpper(strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
}

var compressedExtensions = []string{".gz", ".gzip", ".zst", ".zstd", ".bz2"}

// formatByName returns the format that a file's extension shows, or "". It looks
// past that of a compressor, and past the number or date that rotation adds.
func formatByName(path string) string {
	name := strings.ToLower(filepath.Base(path))
	if plain, compressed := withoutCompression(name); compressed {
		name = plain
	}
	extension := filepath.Ext(strings.TrimRight(name, "0123456789.-_"))
	for name, f := range formats {
		if slices.Contains(f.extensions, extension) {
			return name
		}
	}
	return ""
}

func formatOf(address string, paths []string) (string, error) {
	if found := formatByName(address); found != "" && !strings.HasSuffix(address, "/") {
		return found, nil
	}
	refusal := sqlerr.New(sqlerr.InvalidParameterValue, "cannot tell the format of %q", address).
		WithHint("Add FORMAT and one of %s, or use a glob such as '*.csv'.", formatNames())
	if len(paths) == 0 {
		if found := formatByName(address); found != "" {
			return found, nil
		}
		return "", refusal.WithDetail("There are no files yet.")
	}
	first := formatByName(paths[0])
	for _, path := range paths {
		if found := formatByName(path); found == "" {
			return "", refusal.WithDetail("The name %q does not show one.", path)
		} else if found != first {
			return "", refusal.WithDetail("%q and %q have different formats.", paths[0], path)
		}
	}
	return first, nil
}

// refusal is the decoder of a file that cannot be read: one rejection, as a tail,
// so that it goes when the file grows.
type refusal struct {
	reason string
	at     format.Position
}

func (r *refusal) Next(p *format.Piece) (bool, error) {
	if r.reason == "" {
		return false, nil
	}
	p.Rows.Reset()
	p.Lines, p.Tail = p.Lines[:0], true
	p.Rejects, r.reason = append(p.Rejects[:0], format.Reject{Line: r.at.Lines + 1, Reason: format.Printable(r.reason)}), ""
	return true, nil
}

func (r *refusal) Position() format.Position { return r.at }
func (*refusal) Unfinished() bool            { return false }
func (*refusal) Close()                      {}
