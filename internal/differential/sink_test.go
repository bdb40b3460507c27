package differential

import (
	"encoding/csv"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
)

// compareSink checks that the diffs in a FILE sink's CSV come to the given rows.
func compareSink(path string, want bag) *mismatch {
	content, err := os.ReadFile(path)
	if err != nil {
		return mismatchf("file", "%v", err)
	}
	lines, reader, sum := strings.Split(string(content), "\n"), csv.NewReader(strings.NewReader(string(content))), bag{}
	for header := true; ; header = false {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return compareBags(sum, want, "the view")
		}
		if err != nil {
			return mismatchf("file", "%v", err)
		}
		if header {
			continue
		}
		for i, field := range fields {
			if line, column := reader.FieldPos(i); field == "" && !strings.HasPrefix(lines[line-1][column-1:], `"`) {
				fields[i] = null
			}
		}
		diff, err := strconv.ParseInt(fields[1], 10, 64)
		if err != nil {
			return mismatchf("file", "%v", err)
		}
		sum.add(rowText(fields[2:]), diff)
	}
}
