package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/parquet"
)

// encoder writes the rows of one file, each once whatever its diff.
type encoder interface {
	Write(rows *batch.Batch) error
	// Close writes what is held back. An appendable format may then go on.
	Close() error
}

// fileFormat is a FORMAT.
type fileFormat struct {
	// extensions begins with the one that parts in a directory get.
	extensions []string
	appendable bool
	// open begins a file, or with continued goes on with one.
	open func(c *config, out io.Writer, continued bool) encoder
	// check says why the sink's rows do not belong after those of a file.
	check func(c *config, file io.ReaderAt, size int64) error
}

var formats = map[string]*fileFormat{
	"csv": {
		extensions: []string{".csv"}, appendable: true, open: openCSV,
		check: func(c *config, file io.ReaderAt, size int64) error { return checkLines(file, size, csvHeader(c)) },
	},
	"json": {
		extensions: []string{".jsonl", ".json", ".ndjson"}, appendable: true, open: openJSON,
		check: func(c *config, file io.ReaderAt, size int64) error { return checkLines(file, size, jsonBeginning(c)) },
	},
	"parquet": {
		extensions: []string{".parquet"}, check: checkParquet,
		open: func(c *config, out io.Writer, _ bool) encoder {
			return parquet.NewWriter(out, c.written, parquet.WriterOptions{GroupBytes: c.Memory.Buffer(math.MaxInt)})
		},
	},
}

func formatByName(address string) string {
	for name, f := range formats {
		if slices.Contains(f.extensions, strings.ToLower(path.Ext(address))) {
			return name
		}
	}
	return ""
}

func checkLines(file io.ReaderAt, size int64, beginning []byte) error {
	start, last := make([]byte, min(int64(len(beginning)), size)), make([]byte, 1)
	if _, err := file.ReadAt(start, 0); err != nil {
		return err
	}
	if _, err := file.ReadAt(last, size-1); err != nil {
		return err
	}
	switch {
	case !bytes.Equal(start, beginning):
		return fmt.Errorf("it does not begin with %s", bytes.TrimSpace(beginning))
	case last[0] != '\n':
		return errors.New("its last line is unfinished")
	}
	return nil
}

// checkParquet compares a file's fields with those of an empty one of the sink's own.
func checkParquet(c *config, file io.ReaderAt, size int64) error {
	var empty bytes.Buffer
	if err := parquet.NewWriter(&empty, c.written, parquet.WriterOptions{}).Close(); err != nil {
		return err
	}
	want, err := describeParquet(bytes.NewReader(empty.Bytes()), int64(empty.Len()))
	if err != nil {
		return err
	}
	got, err := describeParquet(file, size)
	if err == nil && got != want {
		return fmt.Errorf("its columns are (%s), and the sink's are (%s)", got, want)
	}
	return err
}

func describeParquet(file io.ReaderAt, size int64) (string, error) {
	opened, err := parquet.Open(file, size)
	if err != nil {
		return "", err
	}
	var fields []string
	for _, field := range opened.Fields {
		fields = append(fields, fmt.Sprintf("%s %s", field.Name, field.Type))
	}
	return strings.Join(fields, ", "), nil
}
