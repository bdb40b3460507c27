package lakehouse

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// pythonPrints runs the Python that has pyarrow, DuckDB and openpyxl, and returns its output.
func pythonPrints(t *testing.T, dir string, input []byte, args ...string) string {
	t.Helper()
	python := testserver.LakePython(t, "pyarrow", "duckdb", "openpyxl")
	command := Command(dir, python[0], append(python[1:], args...)...)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	printed, err := command.Output()
	Check(t, err)
	return string(printed)
}

// pyarrowDisagrees takes the rows of Parquet files by path, as to_json shows them, and returns what differs.
func pyarrowDisagrees(t *testing.T, rows map[string]string) string {
	t.Helper()
	input, err := json.Marshal(rows)
	Check(t, err)
	return pythonPrints(t, "", input, "testdata/parquet_compare.py")
}
